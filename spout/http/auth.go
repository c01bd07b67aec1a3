package http

import (
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

type scheme string

const (
	unset    scheme = ""
	none     scheme = "none"
	bearer   scheme = "bearer"
	github   scheme = "github"
	stripe   scheme = "stripe"
	slack    scheme = "slack"
	shopify  scheme = "shopify"
	twilio   scheme = "twilio"
	standard scheme = "standard"
)

// timed reports whether the scheme's signatures have a time.
func (s scheme) timed() bool { return s == stripe || s == slack || s == standard }

const defaultTolerance = 5 * time.Minute

// Auth is what a request must prove. The zero Auth asks for nothing, and is
// allowed only on loopback.
type Auth struct {
	scheme    scheme
	secret    string
	tolerance time.Duration
	url       string // at which Twilio reaches the spout, if that is given
	// problems wait for check, because package setting withholds the error of a
	// secret setting. None of them quotes what was written.
	problems setting.Problems
}

// NoAuth takes requests from anyone, on any address.
func NoAuth() Auth { return Auth{scheme: none} }

// Bearer asks for the header Authorization: Bearer token.
func Bearer(token string) Auth { return Auth{scheme: bearer, secret: token} }

// GitHub asks for the body's HMAC in X-Hub-Signature-256.
func GitHub(secret string) Auth { return Auth{scheme: github, secret: secret} }

// Stripe asks for a Stripe-Signature whose time is within tolerance of now. Zero
// means five minutes.
func Stripe(secret string, tolerance time.Duration) Auth {
	return Auth{scheme: stripe, secret: secret, tolerance: tolerance}
}

// Slack asks for an X-Slack-Signature, with a tolerance as for [Stripe].
func Slack(secret string, tolerance time.Duration) Auth {
	return Auth{scheme: slack, secret: secret, tolerance: tolerance}
}

// Standard asks for the signature of Standard Webhooks, with a tolerance as for [Stripe].
func Standard(secret string, tolerance time.Duration) Auth {
	return Auth{scheme: standard, secret: secret, tolerance: tolerance}
}

// Shopify asks for the body's HMAC in X-Shopify-Hmac-Sha256.
func Shopify(secret string) Auth { return Auth{scheme: shopify, secret: secret} }

// Twilio asks for an X-Twilio-Signature. url is the address that Twilio calls, or "" if the request shows that.
func Twilio(token, url string) Auth { return Auth{scheme: twilio, secret: token, url: url} }

// SettingType implements setting.Custom.
func (Auth) SettingType() string { return "none or map" }

// SettingSchema implements [setting.Shaped].
func (Auth) SettingSchema() value.Value {
	const secret = `"type": ["string", "number", "boolean"], "minLength": 1, "x-gale-kind": "secret"`
	return value.MustParse(`{"x-gale-kind": "auth", "anyOf": [{"const": "none"}, {
		"type": "object", "additionalProperties": false,
		"x-gale-order": ["bearer", "github", "stripe", "slack", "shopify", "twilio", "standard", "tolerance", "url"],
		"oneOf": [{"required": ["bearer"]}, {"required": ["github"]}, {"required": ["stripe"]},
			{"required": ["slack"]}, {"required": ["shopify"]}, {"required": ["twilio"]}, {"required": ["standard"]}],
		"properties": {
			"bearer": {` + secret + `, "description": "The token that the Authorization header must bear."},
			"github": {` + secret + `, "description": "The secret that signs X-Hub-Signature-256."},
			"stripe": {` + secret + `, "description": "The secret that signs Stripe-Signature."},
			"slack": {` + secret + `, "description": "The signing secret of a Slack app."},
			"shopify": {` + secret + `, "description": "The client secret of a Shopify app."},
			"twilio": {` + secret + `, "description": "The auth token of a Twilio account."},
			"standard": {` + secret + `, "description": "The secret of Standard Webhooks, which starts with whsec_."},
			"url": {"type": "string", "x-gale-kind": "url", "description": "The address that Twilio calls, if a proxy changes it."},
			"tolerance": {"type": "string", "default": "5m", "x-gale-kind": "duration", "description": "How far the time of a signature may be from now."}
		}}]}`)
}

// DecodeSetting implements setting.Custom.
func (a *Auth) DecodeSetting(v value.Value, expand setting.Expander) error {
	if text, _ := v.Text(); text == string(none) {
		*a = NoAuth()
		return nil
	}
	schemes, others := 0, 0
	for name, member := range v.Members() {
		switch s := scheme(name); s {
		case bearer, github, stripe, slack, shopify, twilio, standard:
			schemes++
			a.scheme = s
			if member.Kind() >= value.KindArray {
				a.problems.Addf("auth."+name, "must be the secret itself, as text")
			} else if !member.IsNull() {
				a.secret = member.Plain()
			}
		case "tolerance":
			if a.tolerance, _ = setting.ParseDuration(member.Plain()); a.tolerance <= 0 {
				a.problems.Addf("auth.tolerance", "must be a duration above zero, such as 5m")
			}
		case "url":
			a.url = member.Plain()
		default:
			others++
		}
	}
	if schemes != 1 || others > 0 {
		a.problems.Addf("auth", "must be one of none, {bearer: TOKEN}, and {SENDER: SECRET}, where the sender is github, stripe, slack, shopify, twilio or standard")
		return nil // with a ${VAR} met here, validation would put that problem off until it is set
	}
	var err error
	if a.secret, err = expand(a.secret); err == nil && a.url != "" {
		a.url, err = expand(a.url)
	}
	return err
}

// EncodeSetting implements setting.Custom.
func (a Auth) EncodeSetting() value.Value {
	switch a.scheme {
	case unset:
		return value.Null
	case none:
		return value.String(string(none))
	}
	v := value.Object(value.Field(string(a.scheme), value.String(a.secret)))
	if a.url != "" {
		v = v.With("url", value.String(a.url))
	}
	if a.tolerance != 0 {
		v = v.With("tolerance", value.String(a.tolerance.String()))
	}
	return v
}

func (a Auth) check() (problems setting.Problems) {
	key, keyErr := a.key()
	address, addressErr := url.Parse(a.url)
	switch {
	case len(a.problems) > 0 || a.isOpen():
		return slices.Clone(a.problems)
	case strings.TrimSpace(a.secret) == "":
		problems.Addf("auth."+string(a.scheme), "the secret is empty, which would let anyone in; set it, or say auth: none")
	case strings.TrimSpace(a.secret) != a.secret:
		problems.Addf("auth."+string(a.scheme), "the secret begins or ends with a space or a line break; remove it")
	case (keyErr != nil || len(key) == 0) && !setting.HasVariable(a.secret):
		problems.Addf("auth.standard", "the secret must be whsec_ and then base64, as the sender gives it")
	case a.tolerance != 0 && !a.scheme.timed():
		problems.Addf("auth.tolerance", "only a stripe, slack or standard signature has a time to check")
	case a.url != "" && a.scheme != twilio:
		problems.Addf("auth.url", "only a twilio signature covers the address")
	case a.url != "" && !setting.HasVariable(a.url) && (addressErr != nil || address.Host == ""):
		problems.Addf("auth.url", "must be the whole address that Twilio calls, such as https://example.com/sms")
	}
	return problems
}

func (a Auth) isOpen() bool { return a.scheme == unset || a.scheme == none }

// signs reports whether the proof is a signature of the request's body.
func (a Auth) signs() bool { return !a.isOpen() && a.scheme != bearer }

// checkHeaders refuses what it can before the body is read. The bodyCheck is nil unless the body is signed.
func (a Auth) checkHeaders(r *http.Request, now time.Time) (bodyCheck, *refusal) {
	if a.signs() {
		return a.checkSignature(r, now)
	}
	if a.scheme == bearer {
		kind, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		// Comparing hashes hides the token's length too.
		got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(a.secret))
		if !hmac.Equal(got[:], want[:]) || !strings.EqualFold(kind, "Bearer") {
			return nil, refuse(http.StatusUnauthorized, "the bearer token is missing or wrong; send Authorization: Bearer TOKEN").with("WWW-Authenticate", "Bearer")
		}
	}
	return nil, nil
}
