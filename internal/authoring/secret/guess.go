package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/topology/secret"
	"github.com/galestream/gale/topology/setting"
)

// These rules find the secrets that no type declares, by a name or a shape.

// A name must end in one of these, so token_url and max_tokens are none.
const secretWords = `(?i:passw(?:or)?d|pwd|passphrase|secret|token|(?:api|access|private|secret|auth)[-_]?key|authorization|cookie|credentials?)`

var (
	secretName      = regexp.MustCompile(secretWords + `$`)
	secretParameter = regexp.MustCompile(`(?:^|[?&])[\w.-]*` + secretWords + `=((?:\$\{[^{}]*\}|[^\s&#"'{}` + "`" + `])*)`)
	secretMember    = regexp.MustCompile(`"[\w.-]*` + secretWords + `"\s*:\s*"([^"\\]+)"`)
	webPath         = regexp.MustCompile(`(?:(?i:https?)://[^\s/?#]*|(?:^|[\s"'])\$\{\w+\})(/[^\s?#"']*)`)
	urlQuery        = regexp.MustCompile(`(?:://|\$\{)[^\s?"']*(\?[^\s"']+)`)
	notSegment      = regexp.MustCompile(`\$\{(file:[^:{}]+|[\w.]+)(:-)?|[/},]`)
	notWritten      = regexp.MustCompile(`(?s)^[A-Za-z-]+ |\{\{.*?\}\}|\$\{(file:[^:{}]+|[\w.]+)(:-)?`)
	itemSeparator   = regexp.MustCompile(`[\s;,&]+`)
)

// namedSecret reports whether the path within an entry gives its value a secret's name.
// Within a free-form value, so does the name of a map around it.
func namedSecret(path []string, t setting.Type) bool {
	for t.Elem != nil {
		t = *t.Elem
	}
	if last := path[len(path)-1]; t.Name == "value" && last != "jq" && last != "js" {
		return slices.ContainsFunc(path, secretName.MatchString)
	}
	if path[0] == "streams" || path[0] == "parameters" && len(path) == 2 { // which declare names
		return false
	}
	for _, step := range slices.Backward(path) {
		if step != "default" && strings.Trim(step, "0123456789") != "" {
			return secretName.MatchString(step)
		}
	}
	return false
}

// isLiteral reports whether a text within a setting of a type is data, and not code.
func isLiteral(t setting.Type, text string) bool {
	for t.Elem != nil {
		t = *t.Elem
	}
	selects := t.Kind == setting.KindCustom && t.Name != "value" && strings.IndexAny(text, ".$([{") == 0 && !strings.HasPrefix(text, "${")
	return !selects && hasFixedPart(text) && !slices.Contains([]string{"true", "false", "null"}, text)
}

// hasFixedPart reports whether a text is no template, or one with a value written beside its holes.
func hasFixedPart(text string) bool {
	return !strings.Contains(text, "{{") || len(besideTemplates(text)) > 0
}

// besideTemplates returns the values that are written out in a template, such as the first
// in "session=k3y-k3y; user={{ .id }}". A scheme, the names and short joints are none.
func besideTemplates(text string) (found []string) {
	if !strings.Contains(text, "{{") {
		return nil
	}
	for _, item := range itemSeparator.Split(notWritten.ReplaceAllString(text, "}"), -1) {
		if _, v, _ := strings.Cut(item, "="); strings.Trim(v, "=") != "" { // base64 ends in them
			item = v
		}
		found = append(found, strings.FieldsFunc(item, func(r rune) bool { return strings.ContainsRune(`}"'`, r) })...)
	}
	return newList(found, shortestInComment)
}

// credentials returns the passwords of the URLs in any text, and the values of their
// parameters, and of JSON's members, that have a secret's name.
func credentials(text string) []string {
	found := passwords(text)
	for _, match := range secretParameter.FindAllStringSubmatch(text, -1) {
		switch v := match[1]; {
		case bare.MatchString(v), v[0] == '=', strings.HasPrefix(v, "${") && !strings.Contains(v, ":-"): // a script compares or interpolates
		case len(v) < shortestInComment: // which by itself would also be found in ordinary words
			found = append(found, strings.TrimLeft(match[0], "?&"))
		default:
			found = append(found, v)
		}
	}
	for _, v := range literals(secretMember, text) {
		if len(v) >= shortestInComment && !strings.Contains(v, "{{") {
			found = append(found, v)
		}
	}
	return found
}

// keySegments returns the segments of the web addresses in a text that may be keys.
func keySegments(text string) (found []string) {
	for _, path := range literals(webPath, text) {
		found = append(found, notSegment.Split(path, -1)...)
	}
	return slices.DeleteFunc(found, func(segment string) bool { return !secret.IsKey(segment) })
}
