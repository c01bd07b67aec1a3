package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/authoring/reference"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/secret"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/yamlfile"
)

// catalog knows which settings of a program's types are secret.
type catalog struct {
	// types has all the settings of each "section/type", the common ones included.
	types map[string]setting.Type
	// names are those of the secret settings of any type.
	names []string
}

func newCatalog(registry *topology.Registry) catalog {
	c := catalog{types: map[string]setting.Type{}, names: []string{"password", "secret", "token"}}
	if registry == nil {
		return c
	}
	for role, types := range reference.Types(registry) {
		for _, t := range types {
			all := setting.Type{Kind: setting.KindObject, Fields: slices.Concat(t.Common, t.Settings())}
			c.types[role+"s/"+t.Name], c.names = all, append(c.names, secretNames(all)...)
		}
	}
	return c
}

func secretNames(t setting.Type) (names []string) {
	if t.Elem != nil {
		return secretNames(*t.Elem)
	}
	for _, f := range t.Fields {
		names = append(names, secretNames(f.Type)...)
		if f.Secret {
			names = append(names, f.Name)
		}
	}
	return names
}

// follow returns the innermost setting on a path, which is secret if any around it is.
// Known is false if the type has no place for a scalar there.
func follow(t setting.Type, path []string) (found setting.Field, known bool) {
	for _, step := range path {
		switch {
		case t.Elem != nil:
			t = *t.Elem
		case t.Kind == setting.KindObject:
			i := slices.IndexFunc(t.Fields, func(f setting.Field) bool { return f.Name == step })
			if i < 0 {
				return found, false
			}
			secret := found.Secret
			found, t = t.Fields[i], t.Fields[i].Type
			found.Secret = found.Secret || secret
		default: // a value of any shape, or a map where text belongs
			return found, t.Kind != setting.KindString
		}
	}
	return found, t.Kind != setting.KindMap && (t.Kind != setting.KindObject || len(secretNames(t)) == 0)
}

// verdict is what must be done with a scalar.
type verdict int

const (
	shown verdict = iota
	// suspect is hidden because a mistake in the file leaves open what it is.
	suspect
	certain
)

// bare matches what holds nothing but a variable's name.
var bare = regexp.MustCompile(`^((Bearer|Basic) )?\$\{(\w+|vars\.\w+|file:[^:{}]+)(:-)?\}$|^$`)

// judge returns a verdict for each scalar.
func (c catalog) judge(scalars []yamlfile.Scalar) []verdict {
	entryOf := func(s yamlfile.Scalar) [2]string { return [2]string{s.Path[0], s.Path[1]} }
	types, doubtful := map[[2]string]setting.Type{}, map[[2]string]bool{}
	for _, s := range slices.Backward(scalars) { // a type that is overridden comes later
		if len(s.Path) == 3 && s.Path[2] == "type" {
			types[entryOf(s)] = c.types[s.Path[0]+"/"+s.Value.Plain()]
		}
	}
	for _, s := range scalars {
		if len(s.Path) > 2 && s.Path[0] == "integrations" {
			_, known := follow(types[entryOf(s)], s.Path[2:])
			doubtful[entryOf(s)] = doubtful[entryOf(s)] || !known || types[entryOf(s)].Fields == nil
		}
	}
	verdicts := make([]verdict, len(scalars))
	for i, s := range scalars {
		text := s.Value.Plain()
		switch {
		case bare.MatchString(text), len(s.Path) == 1 && s.Path[0] == "name", len(s.Path) == 3 && s.Path[2] == "type":
		case len(s.Path) > 2 && slices.Contains([]string{"integrations", "spouts", "bolts"}, s.Path[0]):
			verdicts[i] = c.judgeSetting(types[entryOf(s)], s.Path[2:], text)
			if doubtful[entryOf(s)] {
				verdicts[i] = max(verdicts[i], suspect)
			}
		default: // in a misspelled section, or indented wrongly
			verdicts[i] = suspect
		}
	}
	return verdicts
}

func (c catalog) judgeSetting(t setting.Type, path []string, text string) verdict {
	f, known := follow(t, path)
	last := path[len(path)-1]
	switch {
	case bare.MatchString(text), f.Secret && f.Name == "auth" && (len(path) == 1 && text == "none" || last == "tolerance"):
		return shown
	case f.Secret, f.URL && len(urlSecrets(text)) > 0, !strings.ContainsAny(text, " \n") && len(passwords(text)) > 0:
		return certain
	case f.Name == "headers" && len(path) == 2 && secret.IsCredential(last) && hasFixedPart(text):
		return certain
	case f.URL && len(keySegments(text)) > 0, namedSecret(path, f.Type) && isLiteral(f.Type, text):
		return certain
	case known && t.Fields != nil:
		return shown
	case len(secretNames(t)) > 0, slices.ContainsFunc(path, c.isSecretName), len(urlSecrets(text)) > 0 && strings.Contains(text, "://"):
		return suspect
	}
	return shown
}

func (c catalog) isSecretName(name string) bool {
	return slices.Contains(c.names, name) || secret.IsCredential(name) || secretName.MatchString(name)
}

var (
	// A password may have an @ or a slash that should have been escaped. But a port, and
	// then a path with an @, is none.
	login       = regexp.MustCompile(`://(?:\$\{[^{}\s]*\}|[^\s:/?#"'])*:(\S+)@`)
	portAndPath = regexp.MustCompile(`^(\d+|\$\{\w+(:-\d+)?\})[/?]`)
	// A connection string may have no scheme, or be pairs of names and values.
	looseLogin = regexp.MustCompile(`(?s)^(?:.*?://)?(?:[^:@]*:)?(.+)@`)
	parameter  = regexp.MustCompile(`(?:[?&][^=&#]*|(?i:password\s*))=([^&#]*)`)
)

// passwords returns those of the URLs in any text.
func passwords(text string) []string {
	return slices.DeleteFunc(literals(login, text), portAndPath.MatchString)
}

// urlSecrets returns the password and the query's values of a setting that is a URL.
func urlSecrets(text string) []string {
	return append(literals(looseLogin, text), literals(parameter, text)...)
}

func literals(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		if !bare.MatchString(match[1]) {
			found = append(found, match[1])
		}
	}
	return found
}

var fallback = regexp.MustCompile(`\$\{\w+:-([^{}]*)\}`)

// parts returns what is secret within a scalar that is certain.
func parts(text string) []string {
	found := slices.Concat([]string{text}, credentials(text), keySegments(text), besideTemplates(text))
	found = append(found, literals(fallback, text)...)
	if token, ok := strings.CutPrefix(text, "Bearer "); ok {
		found = append(found, token)
	}
	return found
}
