package http

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// The first three are their vendors' published examples. Shopify has none, so its is a test case of RFC 4231.
func TestSignaturesOfPublishedExamples(t *testing.T) {
	for name, c := range map[string]struct {
		auth, url, body string
		at              int64
		headers         []string
	}{
		"slack": {
			`{"slack":"8f742231b10e8888abcd99yyyzzz85a5"}`, "/",
			"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA" +
				"&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554" +
				"%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
			1531420618, []string{"X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503", "X-Slack-Request-Timestamp", "1531420618"},
		},
		"twilio": {
			`{"twilio":"12345"}`, "/myapp.php?foo=1&bar=2",
			"CallSid=CA1234567890ABCDE&Digits=1234&From=%2B14158675310&To=%2B18005551212&Caller=%2B14158675310",
			0, []string{"X-Twilio-Signature", "L/OH5YylLD5NRKLltdqwSvS0BnU=", "X-Forwarded-Proto", "https", "Content-Type", "application/x-www-form-urlencoded"},
		},
		"standard": {
			`{"standard":"whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}`, "/", `{"test": 2432232314}`, 1614265330,
			[]string{"Webhook-Signature", "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", "Webhook-Id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "Webhook-Timestamp", "1614265330"},
		},
		"shopify": {
			`{"shopify":"Jefe"}`, "/", "what do ya want for nothing?", 0, []string{"X-Shopify-Hmac-Sha256", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="},
		},
	} {
		auth := configOf(t, `{"auth":`+c.auth+"}").Auth
		accepts := func(body string, at int64, headers []string) bool {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, c.url, strings.NewReader(body))
			for i := 0; i < len(headers); i += 2 {
				r.Header.Set(headers[i], headers[i+1])
			}
			checkBody, refused := auth.checkSignature(r, time.Unix(at, 0))
			return refused == nil && checkBody([]byte(body)) == nil
		}
		if !accepts(c.body, c.at, c.headers) {
			t.Errorf("%s: the example is refused", name)
		}
		if accepts(c.body+"0", c.at, c.headers) || accepts(c.body, c.at, c.headers[2:]) || c.at != 0 && accepts(c.body, c.at+3600, c.headers) {
			t.Errorf("%s: another body, no signature or an old one is accepted", name)
		}
	}
}
