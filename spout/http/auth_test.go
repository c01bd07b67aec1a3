package http

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

var now = time.Unix(1_800_000_000, 0)

func sign(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func TestBearer(t *testing.T) {
	s := prepare(t).open(`{"auth":{"bearer":"s3cret"}}`)
	for _, wrong := range []string{"", "Bearer", "Bearer s3cre", "Bearer s3crets", "Basic s3cret", "s3cret"} {
		a := s.post("0", "Authorization", wrong)
		expect(t, a, 401, "bearer token")
		equal(t, a.header.Get("WWW-Authenticate"), "Bearer")
	}
	expect(t, s.post("1", "Authorization", "Bearer s3cret"), 202, "1")
	expect(t, s.post("2", "Authorization", "bearer s3cret", "Origin", "https://app.example"), 202, "1")
	equal(t, s.bodies(), []string{"1", "2"})
}

func TestGitHubSignature(t *testing.T) {
	const name = "X-Hub-Signature-256"
	s := prepare(t).open(`{"auth":{"github":"s3cret"}}`)
	expect(t, s.post("0"), 401, "missing")
	for _, wrong := range []string{"", "zz", sign("other", "0"), sign("s3cret", "1"), sign("s3cret", "0")[:62]} {
		expect(t, s.post("0", name, "sha256="+wrong), 401, "does not match")
	}
	for _, body := range []string{"1", "\uFEFF2\r\n"} {
		expect(t, s.post(body, name, "sha256="+sign("s3cret", body)), 202, "1")
	}
	zipped := zip(t, "3")
	expect(t, s.post(zipped, name, "sha256="+sign("s3cret", zipped), "Content-Encoding", "gzip"), 202, "1")
	equal(t, s.bodies(), []string{"1", "2", "3"})
}

func TestStripeSignature(t *testing.T) {
	const name = "Stripe-Signature"
	signed := func(body string, offset time.Duration) string {
		seconds := now.Add(offset).Unix()
		return fmt.Sprintf("t=%d,v1=%s,v1=%s,v0=00", seconds, sign("retired", "x"), sign("whsec_1", fmt.Sprint(seconds, ".", body)))
	}
	s := prepare(t).open(`{"auth":{"stripe":"whsec_1"}}`)
	expect(t, s.post("0"), 401, "missing")
	expect(t, s.post("0", name, strings.ReplaceAll(signed("0", 0), "v1", "v0")), 401, "missing")
	expect(t, s.post("0", name, signed("1", 0)), 401, "does not match")
	expect(t, s.post("0", name, signed("0", -time.Hour)+fmt.Sprint(",t=", now.Unix())), 401, "does not match")
	expect(t, s.post("0", name, signed("0", -301*time.Second)), 401, "5m0s")
	expect(t, s.post("0", name, signed("0", 301*time.Second)), 401, "5m0s")
	expect(t, s.post("1", name, signed("1", -300*time.Second)), 202, "1")
	equal(t, s.bodies(), []string{"1"})

	patient := prepare(t).open(`{"auth":{"stripe":"whsec_1","tolerance":"2h"}}`)
	expect(t, patient.post("1", name, signed("1", -time.Hour)), 202, "1")
}

func TestSettings(t *testing.T) {
	env := func(name string) (string, bool) {
		text, ok := map[string]string{"EMPTY": "", "TOKEN": "s3cret", "LINE": "s3cret\n", "ANY": ":80"}[name]
		return text, ok
	}
	for settings, want := range map[string]string{
		`{}`:                             "",
		`{"listen":"[::1]:0"}`:           "",
		`{"listen":"localhost:80"}`:      "",
		`{"listen":":80","auth":"none"}`: "",
		`{"listen":":80","auth":{"github":"${TOKEN}"}}`: "",

		`{"listen":"0.0.0.0:80"}`:                         "needs auth",
		`{"listen":"${ANY}"}`:                             "needs auth",
		`{"listen":"localhost.example:80"}`:               "needs auth",
		`{"listen":8080}`:                                 "not a host and a port",
		`{"listen":"localhost:99999"}`:                    "not a host and a port",
		`{"path":"events"}`:                               "not a path",
		`{"tls":{"cert":"c.pem"}}`:                        "tls.key",
		`{"auth":{"bearer":"${EMPTY}"}}`:                  "secret is empty",
		`{"auth":{"github":null}}`:                        "secret is empty",
		`{"auth":{"bearer":"${LINE}"}}`:                   "line break",
		`{"auth":{"bearer":"${UNSET}"}}`:                  "UNSET",
		`{"auth":{"bearer":{"token":"s3cret"}}}`:          "as text",
		`{"auth":{}}`:                                     "must be one of",
		`{"auth":"s3cret"}`:                               "must be one of",
		`{"auth":{"bearer":"s3cret","github":"s3cret"}}`:  "must be one of",
		`{"auth":{"stripe":"s3cret","window":"1m"}}`:      "must be one of",
		`{"auth":{"stripe":"s3cret","tolerance":"soon"}}`: "must be a duration",
		`{"auth":{"bearer":"s3cret","tolerance":"1m"}}`:   "only a stripe",
	} {
		_, problems := setting.Decode(value.MustParse(settings), &Config{}, setting.Options{Env: env})
		if got := problems.Error(); !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "s3cret") {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}

	secrets, _ := setting.Decode(value.MustParse(`{"auth":{"bearer":"${TOKEN}"}}`), &Config{}, setting.Options{Env: env})
	equal(t, secrets, []string{"s3cret"})
	_, problems := setting.Decode(value.MustParse(`{"listen":"${ADDR}","auth":{"bearer":"${TOKEN}"}}`), &Config{}, setting.Options{})
	equal(t, problems.Error(), "")
}

func TestAuthFromGo(t *testing.T) {
	for _, auth := range []Auth{{}, NoAuth(), Bearer("a"), GitHub("b"), Stripe("c", time.Minute)} {
		config := Config{Auth: auth}
		_, problems := setting.Decode(value.Object(), &config, setting.Options{})
		equal(t, problems.Error(), "")
		equal(t, fmt.Sprint(config.Auth), fmt.Sprint(auth))
	}
	_, err := Config{Listen: "127.0.0.1:0", Path: "/", Auth: Bearer("")}.Open(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "secret is empty") {
		t.Errorf("an empty token gave %v", err)
	}
}
