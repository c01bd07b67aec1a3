package email

import (
	"errors"
	"html"
	"net/url"
	"regexp"
	"strings"
)

// markup escapes the pieces of one HTML text for where each lands. html/template
// would do that too, but it removes the author's comments, and mail for Outlook
// depends on conditional ones.
type markup struct {
	// from is where the scan resumes: all before it is complete tags and text.
	from int
}

var (
	// codeElement is a style or a script element with its content.
	codeElement = regexp.MustCompile(`(?is)^(<style\b.*?</style\s*>|<script\b.*?</script\s*>)`)
	codeTag     = regexp.MustCompile(`(?i)^<(style|script)\b`)
	tagStart    = regexp.MustCompile(`<(/?[A-Za-z]|/?$)`)
	// tagBody runs to the tag's >, or else to a quote that is still open, or the end.
	tagBody       = regexp.MustCompile(`^([^>=]|=\s*"[^"]*"|=\s*'[^']*'|=\s*[^\s>"'][^\s>]*|=\s*>)*`)
	attributeName = regexp.MustCompile(`([^\s"'/]+)\s*$`)
	openValue     = regexp.MustCompile(`^=\s*["']`)

	plainWord  = regexp.MustCompile(`^[\w#%.,+-]+$`)
	plainWords = regexp.MustCompile(`^[\w#%.,+ -]*$`)
	linkStart  = regexp.MustCompile(`(?i)^(https?://|mailto:|tel:)`)
)

func (m *markup) escape(before, piece string) (string, error) {
	for {
		found := tagStart.FindStringIndex(before[m.from:])
		if found == nil {
			m.from = len(before)
			return html.EscapeString(piece), nil
		}
		m.from += found[0]
		tag := before[m.from:]
		if codeTag.MatchString(tag) {
			element := codeElement.FindString(tag)
			if element == "" {
				return inCode(piece)
			}
			m.from += len(element)
			continue
		}
		body := tagBody.FindString(tag)
		switch rest := tag[len(body):]; {
		case strings.HasPrefix(rest, ">"), strings.HasSuffix(body, ">"):
			m.from += len(body)
		case openValue.MatchString(rest):
			return inAttribute(strings.ToLower(strings.TrimSpace(attributeName.FindString(body))), rest[len(openValue.FindString(rest)):], piece)
		case plainWord.MatchString(piece):
			return piece, nil
		default:
			return "", errors.New("inside a tag and outside quotes it must be one plain word; put the attribute's value in quotes")
		}
	}
}

func inCode(piece string) (string, error) {
	if !plainWords.MatchString(piece) {
		return "", errors.New("in a style or a script it may have only letters, digits, spaces and # % . , + - _")
	}
	return piece, nil
}

// inAttribute escapes a piece of a quoted value, of which before is the start.
func inAttribute(name, before, piece string) (string, error) {
	switch name {
	case "href", "src", "action", "formaction", "background", "poster":
		switch {
		case strings.TrimSpace(before) == "":
			if !linkStart.MatchString(piece) {
				return "", errors.New("as a link it must be an http, https, mailto or tel URL")
			}
		case strings.ContainsAny(html.UnescapeString(before), "?#"):
			piece = strings.ReplaceAll(url.QueryEscape(piece), "+", "%20")
		default:
			piece = url.PathEscape(piece)
		}
	case "style", "srcdoc":
		return inCode(piece)
	}
	if strings.HasPrefix(name, "on") {
		return inCode(piece)
	}
	return html.EscapeString(piece), nil
}
