package http

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/galestream/gale/topology/value"
)

// The grammar of RFC 8288. Commas and semicolons may be in a target or in quotes,
// so splitting at them would cut a link short.
const parameterPattern = `\s*;\s*([^\s;,="]*)(?:\s*=\s*("(?:\\.|[^"\\])*"|[^\s;,]*))?`

var (
	linkParameter = regexp.MustCompile(parameterPattern)
	link          = regexp.MustCompile(`<([^>]*)>((?:` + parameterPattern + `)*)`)
)

// links returns the first target of each relation in the Link headers.
func links(header http.Header) value.Value {
	var members []value.Member
	seen := map[string]bool{}
	for _, found := range link.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		for _, relation := range relations(found[2]) {
			if !seen[relation] {
				seen[relation] = true
				members = append(members, value.Field(relation, value.String(found[1])))
			}
		}
	}
	return value.Object(members...)
}

func relations(parameters string) []string {
	for _, p := range linkParameter.FindAllStringSubmatch(parameters, -1) {
		if strings.EqualFold(p[1], "rel") {
			return strings.Fields(strings.ToLower(strings.Trim(p[2], `"'`)))
		}
	}
	return nil
}
