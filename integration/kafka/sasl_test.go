package kafka

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/testservice"
)

// The broker takes unsigned tokens, and checks their claims.
func TestOAuthBearer(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if id+r.FormValue("client_id") == "" || secret+r.FormValue("client_secret") != "open-sesame" {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		claims := fmt.Sprintf(`{"sub":"gale","scope":%q,"exp":%d}`, r.FormValue("scope"), time.Now().Add(time.Hour).Unix())
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s.%s.","token_type":"Bearer","expires_in":3600}`, encode(`{"alg":"none"}`), encode(claims))
	}))
	defer issuer.Close()
	port := testservice.Port(t)
	listener := fmt.Sprint(",SASL_PLAINTEXT://127.0.0.1:", port)
	testservice.Kafka(t, "listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s"+listener, "advertised.listeners=PLAINTEXT://%[1]s"+listener, "sasl.enabled.mechanisms=OAUTHBEARER",
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
		"listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "+
			`unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="orders";`)
	login := func(secret, scope string) error {
		return reach(t, `{"brokers":["127.0.0.1:%d"],"sasl":{"mechanism":"oauthbearer","oauth2":{"token_url":%q,"client_id":"gale","client_secret":%q,"scopes":[%q]}}}`,
			port, issuer.URL, secret, scope)
	}
	if err := login("open-sesame", "orders"); err != nil {
		t.Error(err)
	}
	if err := login("open-sesame", "other"); err == nil {
		t.Error("the broker took a token with the wrong scope")
	}
	if err := login("open-barley", "orders"); err == nil || strings.Contains(err.Error(), "barley") {
		t.Errorf("with a wrong secret, got %v", err)
	}
}
