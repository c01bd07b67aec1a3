package http

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/galestream/gale/integration/jsonbuf"
	"github.com/galestream/gale/topology/value"
)

// credentialEndings are how the names of credentials end, in lower case and without - and _.
var credentialEndings = []string{
	"authorization", "cookie", "password", "secret", "apikey", "functionskey", "subscriptionkey",
	"accesstoken", "apitoken", "authtoken", "gitlabtoken", "privatetoken", "refreshtoken", "secrettoken", "securitytoken", "sessiontoken",
	"jwtassertion", "hubsignature", "hubsignature256", "stripesignature",
	"slacksignature", "shopifyhmacsha256", "twiliosignature", "webhooksignature", "svixsignature",
}

// isCredential reports whether a header or a query's parameter must stay out of tuples,
// and so out of the store, dead letters and sinks. keep has the exceptions.
func isCredential(name string, keep []string) bool {
	var room [64]byte
	plain := room[:0]
	for _, c := range []byte(name) {
		if c != '-' && c != '_' {
			plain = append(plain, byte(unicode.ToLower(rune(c))))
		}
	}
	for _, ending := range credentialEndings {
		if start := len(plain) - len(ending); start >= 0 && string(plain[start:]) == ending {
			return !slices.ContainsFunc(keep, func(kept string) bool { return strings.EqualFold(kept, name) })
		}
	}
	return false
}

// envelope returns the JSON text that follows the body in each of a request's tuples.
func envelope(r *http.Request, keep []string) (string, *refusal) {
	query, no := readQuery(r)
	if no != nil {
		return "", no
	}
	headers := make([]named, 0, 16)
	if r.Host != "" {
		headers = append(headers, named{"host", []string{r.Host}}) // which the server has taken out of the others
	}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !isCredential(name, keep) {
			headers = append(headers, named{name, values})
		}
	}
	var parameters []named
	for name, values := range query {
		if isCredential(name, keep) {
			values = []string{"[secret]"}
		}
		parameters = append(parameters, named{name, values})
	}
	text := appendObject(append(make([]byte, 0, 1024), `,"headers":`...), headers)
	return string(append(appendObject(append(text, `,"query":`...), parameters), '}')), nil
}

// named is a header, or a name in a query, with its values.
type named struct {
	name   string
	values []string
}

func readQuery(r *http.Request) (url.Values, *refusal) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query cannot be read: %v; percent-encode its values", err)
	}
	for name := range query {
		if !utf8.ValidString(name) {
			return nil, refuse(http.StatusBadRequest, "a name in the query is not UTF-8")
		}
	}
	return query, nil
}

// appendObject gives each name its value, or an array if it has several. It sorts them.
func appendObject(dst []byte, all []named) []byte {
	slices.SortFunc(all, func(a, b named) int { return strings.Compare(a.name, b.name) })
	dst = append(dst, '{')
	for _, n := range all {
		dst = jsonbuf.Member(dst, n.name)
		if len(n.values) == 1 {
			dst = value.AppendTextOrBytes(dst, n.values[0])
			continue
		}
		dst = append(dst, '[')
		for _, text := range n.values {
			dst = value.AppendTextOrBytes(jsonbuf.Element(dst), text)
		}
		dst = append(dst, ']')
	}
	return append(dst, '}')
}
