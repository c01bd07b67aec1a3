package http

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/galestream/gale/topology/value"
)

// credentials are the headers that stay out of tuples, and so out of the store,
// dead letters and sinks.
var credentials = map[string]bool{
	"authorization": true, "proxy-authorization": true, "cookie": true,
	"x-hub-signature": true, "x-hub-signature-256": true, "stripe-signature": true,
	"api-key": true, "x-api-key": true, "x-auth-token": true, "x-access-token": true,
	"x-amz-security-token": true, "x-gitlab-token": true, "x-forwarded-access-token": true,
}

// envelope returns the JSON text that follows the body in each of a request's tuples.
func envelope(r *http.Request) (string, *refusal) {
	query, no := readQuery(r)
	if no != nil {
		return "", no
	}
	headers := make([]named, 0, 16)
	if r.Host != "" {
		headers = append(headers, named{"host", []string{r.Host}}) // which the server has taken out of the others
	}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !credentials[name] {
			headers = append(headers, named{name, values})
		}
	}
	var parameters []named
	for name, values := range query {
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
	for i, n := range all {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = n.appendValues(append(value.AppendString(dst, n.name), ':'))
	}
	return append(dst, '}')
}

func (n named) appendValues(dst []byte) []byte {
	if len(n.values) == 1 {
		return value.AppendTextOrBytes(dst, n.values[0])
	}
	values := make([]value.Value, len(n.values))
	for i, text := range n.values {
		values[i] = value.TextOrBytes([]byte(text))
	}
	return append(dst, value.Array(values...).JSON()...)
}
