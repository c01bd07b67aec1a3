package http

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const (
	// A shorter text is too likely to be in a message by chance.
	shortestSecret = 6
	// A webhook's address holds its key as a path segment of this length or more.
	shortestKeySegment = 16
	excerptRunes       = 300
)

// secrets are texts that a service may echo, and that no error may show.
type secrets []string

func urlSecrets(u *url.URL) (s secrets) {
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if len(segment) >= shortestKeySegment {
			s = append(s, segment)
		}
	}
	for _, values := range u.Query() {
		s = append(s, values...)
	}
	return s
}

func (x *exchange) secrets() secrets {
	return slices.Concat(x.client.secrets, x.Secrets, x.header["Authorization"], x.header["Cookie"])
}

func (s secrets) scrub(text string) string {
	var forms []string
	for _, secret := range s {
		_, credentials, _ := strings.Cut(secret, " ") // as in "Bearer TOKEN"
		for _, form := range []string{secret, credentials} {
			if len(form) >= shortestSecret {
				forms = append(forms, form, url.QueryEscape(form), strings.ReplaceAll(form, "/", `\/`))
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		text = strings.ReplaceAll(text, form, "[secret]")
	}
	return text
}

// excerpt returns the start of text as one printable line. It scrubs before it
// cuts, because half a secret would no longer be recognised.
func (s secrets) excerpt(text string) string {
	words := strings.FieldsFunc(s.scrub(text), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > excerptRunes {
		return string(line[:excerptRunes]) + "…"
	}
	return string(line)
}
