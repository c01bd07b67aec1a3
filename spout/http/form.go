package http

import (
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/charset"
)

// FormatForm reads a body that is a URL-encoded form as an object of its fields.
const FormatForm topology.Format = "form"

func isForm(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(contentType), "application/x-www-form-urlencoded")
}

// formAsJSON gives each field its text, or an array if it was sent several times.
func formAsJSON(contentType string, body []byte) ([]byte, *refusal) {
	if !isForm(contentType) {
		return nil, refuse(http.StatusUnsupportedMediaType, "the spout takes a form; send Content-Type: application/x-www-form-urlencoded")
	}
	form, err := url.ParseQuery(strings.Trim(string(body), "\uFEFF\r\n"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the form cannot be read: %v; percent-encode its values", err)
	}
	var fields []named
	for name, values := range form {
		if !utf8.ValidString(name) {
			return nil, refuse(http.StatusBadRequest, "a name in the form is not UTF-8")
		}
		for i, escaped := range values {
			text, err := charset.Decode(contentType, []byte(escaped))
			if err != nil {
				return nil, refuse(http.StatusBadRequest, "the form's field %q: %v", name, err)
			}
			values[i] = string(text)
		}
		fields = append(fields, named{name, values})
	}
	return appendObject(nil, fields), nil
}
