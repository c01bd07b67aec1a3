package http

import (
	"maps"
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
	headers := make(map[string][]string, len(r.Header)+1)
	if r.Host != "" {
		headers["host"] = []string{r.Host}
	}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !credentials[name] {
			headers[name] = values
		}
	}
	return `,"headers":` + object(headers).JSON() + `,"query":` + object(query).JSON() + "}", nil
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

// object gives each name its value, or an array if it has several.
func object(all map[string][]string) value.Value {
	members := make([]value.Member, 0, len(all))
	var values []value.Value
	for _, name := range slices.Sorted(maps.Keys(all)) {
		values = values[:0]
		for _, text := range all[name] {
			values = append(values, value.TextOrBytes([]byte(text)))
		}
		if len(values) == 1 {
			members = append(members, value.Field(name, values[0]))
		} else {
			members = append(members, value.Field(name, value.Array(values...)))
		}
	}
	return value.Object(members...)
}
