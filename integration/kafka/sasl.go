package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	bearer "github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/galestream/gale/integration/oauth"
	"github.com/galestream/gale/topology/setting"
)

const oauthBearer = "OAUTHBEARER"

// SASL is a login.
type SASL struct {
	Mechanism string `gale:"mechanism" default:"PLAIN" doc:"PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, in either case."`
	Username  string `gale:"username" doc:"The user name or API key. All but OAUTHBEARER need it."`
	Password  string `gale:"password,secret" doc:"The password or API secret. All but OAUTHBEARER need it."`

	OAuth2     *oauth.Config     `gale:"oauth2" doc:"For OAUTHBEARER: where to get tokens, by the client credentials grant."`
	Extensions map[string]string `gale:"extensions" doc:"For OAUTHBEARER: further values that the broker asks for, such as Confluent Cloud's logicalCluster."`

	AllowUnencrypted bool `gale:"allow_unencrypted" doc:"Send a PLAIN password or a token to other hosts without tls. Anyone on the path can then read it."`
}

func (s SASL) name() string { return strings.ToUpper(cmp.Or(s.Mechanism, "PLAIN")) }

// Check implements [setting.Checker].
func (s SASL) Check() (problems setting.Problems) {
	switch {
	case s.name() == oauthBearer && s.OAuth2 == nil:
		problems.Addf("mechanism", "OAUTHBEARER needs oauth2, with token_url, client_id and client_secret")
	case s.name() == oauthBearer && s.Username+s.Password != "":
		problems.Addf("mechanism", "OAUTHBEARER takes no username or password; its login is under oauth2")
	case s.name() == oauthBearer:
	case !slices.Contains([]string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, s.name()):
		problems.Addf("mechanism", "must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	case s.OAuth2 != nil || len(s.Extensions) > 0:
		problems.Addf("mechanism", "must be OAUTHBEARER, for oauth2 and extensions to apply")
	case s.Username == "":
		problems.Addf("username", "is required")
	case s.Password == "":
		problems.Addf("password", "is required")
	}
	return problems
}

func (s SASL) mechanism() (sasl.Mechanism, error) {
	switch s.name() {
	case "SCRAM-SHA-256":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha512Mechanism(), nil
	case oauthBearer:
		// The brokers' authority is often a private one, and not that of the token endpoint.
		tokens, err := oauth.NewSource(*s.OAuth2, "", &tls.Config{MinVersion: tls.VersionTLS12})
		return bearer.Oauth(func(ctx context.Context) (bearer.Auth, error) {
			token, _, err := tokens.Token(ctx)
			if err != nil {
				return bearer.Auth{}, err
			}
			return bearer.Auth{Token: token.Value, Extensions: s.Extensions}, nil
		}), err
	}
	return plain.Auth{User: s.Username, Pass: s.Password}.AsMechanism(), nil
}
