package secret

import (
	"cmp"
	"slices"
	"strings"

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

// Scrub takes the secrets, and the password of any URL, out of a message.
func (l List) Scrub(text string) string {
	for _, secret := range l {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	for _, password := range passwords(text) {
		text = strings.ReplaceAll(text, ":"+password+"@", ":[secret]@")
	}
	return text
}

// ScrubEach scrubs the texts in place.
func (l List) ScrubEach(texts []string) {
	for i, text := range texts {
		texts[i] = l.Scrub(text)
	}
}

// With returns the list with further secrets.
func (l List) With(secrets []string) List {
	return newList(quotedToo(slices.Concat(l, secrets)), shortestInComment)
}

// quotedToo adds the forms in which a message or a row would have them.
func quotedToo(secrets []string) []string {
	for _, secret := range secrets {
		quoted := value.String(secret).JSON()
		secrets = append(secrets, quoted[1:len(quoted)-1], strings.TrimSpace(secret))
	}
	return secrets
}
