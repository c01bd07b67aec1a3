package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/galestream/gale/topology/value"
)

// List is secrets, the longest first, so that no part of one is replaced before it.
type List []string

func newList(texts []string, shortest int) List {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return len(text) < shortest })
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(texts)
}

func (l List) within(text string) []string {
	return slices.DeleteFunc(slices.Clone(l), func(secret string) bool { return !strings.Contains(text, secret) })
}

// Scrub takes the secrets, also in base64, and any URL's password or Basic login out of a message.
func (l List) Scrub(text string) string {
	for _, secret := range l {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	for _, password := range passwords(text) {
		text = strings.ReplaceAll(text, ":"+password+"@", ":[secret]@")
	}
	return encoded.ReplaceAllStringFunc(text, func(match string) string {
		token, basic := strings.CutPrefix(match, "Basic ")
		plain, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(token, "=")) // what is no base64 has no secret
		isLogin := basic && utf8.Valid(plain) && bytes.ContainsRune(plain, ':')
		if isLogin || slices.ContainsFunc(l, func(secret string) bool { return bytes.Contains(plain, []byte(secret)) }) {
			return strings.TrimSuffix(match, token) + "[secret]"
		}
		return match
	})
}

var encoded = regexp.MustCompile(`(Basic )?[A-Za-z0-9+/]{8,}=*|Basic [A-Za-z0-9+/]{3,}=*`)

// Forms returns a variable's value, and the parts of it that are secret by themselves,
// in each way that a service may echo them.
func Forms(text string) List { return List{}.With(parts(text)) }

// ScrubEach scrubs the texts in place.
func (l List) ScrubEach(texts []string) {
	for i, text := range texts {
		texts[i] = l.Scrub(text)
	}
}

// With returns the list with further secrets.
func (l List) With(secrets []string) List {
	return newList(slices.Concat(l, quotedToo(newList(secrets, shortestInComment))), shortestInComment)
}

// quotedToo adds the forms in which a message or a row would have them.
func quotedToo(secrets []string) []string {
	for _, secret := range secrets {
		quoted := value.String(secret).JSON()
		forHTML, _ := json.Marshal(secret) // a text always encodes
		secrets = append(secrets, quoted[1:len(quoted)-1], string(forHTML[1:len(forHTML)-1]), strings.TrimSpace(secret),
			strings.ReplaceAll(secret, "/", `\/`), url.QueryEscape(secret), url.PathEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"))
	}
	return secrets
}
