package http

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// bodyCheck is what is left to check once a request's body has been read. It takes the body
// as it was sent, before any unzipping.
type bodyCheck func(body []byte) *refusal

// signature is what a request says of itself: that one of sums is the HMAC of prefix and its body.
type signature struct {
	// form describes the headers, for a request that lacks them.
	form   string
	prefix string
	sums   [][]byte
	// stamp is its time in seconds, for a scheme that has one.
	stamp string
}

func (s *signature) add(decode func(string) ([]byte, error), text string, given bool) {
	if sum, _ := decode(text); given { // one that cannot be decoded matches nothing
		s.sums = append(s.sums, sum)
	}
}

// signatureOf reads the headers of a signed request.
func (a Auth) signatureOf(header http.Header) (s signature) {
	fromBase64 := base64.StdEncoding.DecodeString
	switch a.scheme {
	case github:
		text, given := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
		s.form = "X-Hub-Signature-256: sha256=HEX"
		s.add(hex.DecodeString, text, given)
	case stripe:
		for part := range strings.SplitSeq(header.Get("Stripe-Signature"), ",") {
			name, text, _ := strings.Cut(strings.TrimSpace(part), "=")
			if s.add(hex.DecodeString, text, name == "v1"); name == "t" {
				s.stamp = text
			}
		}
		s.form, s.prefix = "Stripe-Signature: t=SECONDS,v1=HEX", s.stamp+"."
	case slack:
		text, given := strings.CutPrefix(header.Get("X-Slack-Signature"), "v0=")
		s.form, s.stamp = "X-Slack-Signature: v0=HEX and X-Slack-Request-Timestamp", header.Get("X-Slack-Request-Timestamp")
		s.prefix = "v0:" + s.stamp + ":"
		s.add(hex.DecodeString, text, given)
	case shopify:
		s.form = "X-Shopify-Hmac-Sha256: BASE64"
		s.add(fromBase64, header.Get("X-Shopify-Hmac-Sha256"), header.Get("X-Shopify-Hmac-Sha256") != "")
	case twilio:
		s.form = "X-Twilio-Signature: BASE64"
		s.add(fromBase64, header.Get("X-Twilio-Signature"), header.Get("X-Twilio-Signature") != "")
	case standard:
		get := func(name string) string { return cmp.Or(header.Get("Webhook-"+name), header.Get("Svix-"+name)) }
		s.form, s.stamp = "Webhook-Signature: v1,BASE64 with Webhook-Id and Webhook-Timestamp", get("Timestamp")
		s.prefix = get("Id") + "." + s.stamp + "."
		for part := range strings.FieldsSeq(get("Signature")) {
			text, given := strings.CutPrefix(part, "v1,")
			s.add(fromBase64, text, given)
		}
	default:
	}
	return s
}

// checkSignature refuses a request whose signature is missing or too old, and returns the check of its body.
func (a Auth) checkSignature(r *http.Request, now time.Time) (bodyCheck, *refusal) {
	s := a.signatureOf(r.Header)
	seconds, err := strconv.ParseInt(s.stamp, 10, 64)
	switch tolerance := cmp.Or(a.tolerance, defaultTolerance); {
	case len(s.sums) == 0 || a.scheme.timed() && err != nil:
		return nil, refuse(http.StatusUnauthorized, "the signature is missing; send %s", s.form)
	case a.scheme.timed() && now.Sub(time.Unix(seconds, 0)).Abs() > tolerance:
		return nil, refuse(http.StatusUnauthorized, "the signature's time is more than %v from the server's", tolerance)
	case a.scheme == twilio:
		return func(body []byte) *refusal { return a.checkTwilio(r, s, body) }, nil
	}
	return func(body []byte) *refusal {
		if key, _ := a.key(); !s.matches(sha256.New, key, body) {
			return refuse(http.StatusUnauthorized, "the signature does not match the body; check that both sides have the same secret")
		}
		return nil
	}, nil
}

// key returns the secret as the HMAC takes it.
func (a Auth) key() ([]byte, error) {
	if a.scheme == standard {
		return base64.StdEncoding.DecodeString(strings.TrimPrefix(a.secret, "whsec_"))
	}
	return []byte(a.secret), nil
}

func (s signature) matches(algorithm func() hash.Hash, key, body []byte) bool {
	mac := hmac.New(algorithm, key)
	mac.Write([]byte(s.prefix))
	mac.Write(body)
	want := mac.Sum(nil)
	return slices.ContainsFunc(s.sums, func(got []byte) bool { return hmac.Equal(got, want) })
}

// checkTwilio checks a signature of the request's URL and its form's sorted fields. Any other body
// is covered by its hash, which Twilio puts in the query.
func (a Auth) checkTwilio(r *http.Request, s signature, body []byte) *refusal {
	var fields []byte
	if sum := r.URL.Query().Get("bodySHA256"); sum != "" {
		if got := sha256.Sum256(body); sum != hex.EncodeToString(got[:]) {
			return refuse(http.StatusUnauthorized, "the body does not have the hash in bodySHA256")
		}
	} else if form, err := url.ParseQuery(string(body)); err != nil || !isForm(r.Header.Get("Content-Type")) {
		return refuse(http.StatusUnauthorized, "the signature covers only a form, or a body whose hash is in bodySHA256")
	} else {
		for _, name := range slices.Sorted(maps.Keys(form)) {
			for _, text := range slices.Sorted(slices.Values(form[name])) {
				fields = append(append(fields, name...), text...)
			}
		}
	}
	called := a.publicURL(r)
	// Twilio signs some URLs with their port, and some without.
	for _, host := range []string{called.Host, called.Hostname(), called.Hostname() + ":" + map[string]string{"https": "443", "http": "80"}[called.Scheme]} {
		signed := *called
		signed.Host = host
		if s.prefix = signed.String(); s.matches(sha1.New, []byte(a.secret), fields) {
			return nil
		}
	}
	called.RawQuery = ""
	return refuse(http.StatusUnauthorized, "the signature does not match a request to %s; check the auth token, and set auth.url if Twilio calls another address", called)
}

// publicURL returns the address that the sender has called, which a proxy may have changed. The
// headers need no trust, since the signature must match what they say.
func (a Auth) publicURL(r *http.Request) *url.URL {
	called := &url.URL{Scheme: "http", Host: cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host), Path: r.URL.Path, RawPath: r.URL.RawPath}
	if a.url != "" {
		called, _ = url.Parse(a.url) // check has passed
	} else if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		called.Scheme = "https"
	}
	called.RawQuery = r.URL.RawQuery
	return called
}
