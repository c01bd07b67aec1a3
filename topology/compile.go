package topology

import (
	"maps"
	"regexp"
	"slices"

	"github.com/galestream/gale/topology/internal/words"
)

// Compile checks a spec against the types in a registry, and makes a plan of it.
// It reads no environment and does no I/O. Its error is [Errors], with every problem.
func Compile(spec *Spec, reg *Registry) (*Plan, error) {
	return (&compiler{spec: spec, types: reg.types}).compile()
}

type compiler struct {
	spec *Spec
	// The types come from a [Registry], or from the entries of a [Builder], by section and in the spec's order.
	types   prototypes
	entries map[string][]*built
	// adopted, unless it is nil, describes the components whose types this program may lack.
	adopted map[string]Declaration
	// editing also reports what works, but is hardly meant.
	editing bool

	errs Errors
	// integrations has nil for one whose type is unknown.
	integrations map[string]*Integration
	nodes        []*node
	// linked has the nodes with every parent before its children.
	linked []*node
	byRef  map[string]*node
	// lost has the top-level keys that seem to be there under a misspelled name.
	lost map[string]bool
}

const maxNameLength = 64

// The first character of a name is no dash, so that no command takes it for a flag.
var (
	namePattern      = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)
	referencePattern = regexp.MustCompile(`^[A-Za-z0-9_]+$`)
	notInReference   = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

const nameRule = "1 to 64 ASCII letters, digits, _ and -, and does not start with -"

func validName(name string) bool { return len(name) <= maxNameLength && namePattern.MatchString(name) }

// ValidReference reports whether a spout or bolt can have that reference.
func ValidReference(ref string) bool {
	return len(ref) <= maxNameLength && referencePattern.MatchString(ref)
}

func (c *compiler) compile() (*Plan, error) {
	c.integrations, c.byRef = map[string]*Integration{}, map[string]*node{}
	c.outline()
	for _, r := range roles {
		for i, written := range *c.spec.section(r.section) {
			e := &entry{Entry: written, role: r, compiler: c}
			if c.entries != nil {
				e.built = c.entries[r.section][i]
			}
			switch r.section {
			case keyIntegrations:
				c.integration(e)
			case keySpouts:
				c.add(e).spout()
			default:
				c.add(e).bolt()
			}
		}
	}
	plan := &Plan{Name: c.spec.Name, Spec: c.spec, Components: c.link(), Integrations: c.integrations}
	c.checkCalls(plan)
	c.checkAfter()
	c.checkFeedback()
	c.checkSize()
	if len(c.errs) == 0 { // another mistake may be why an input is missing
		c.checkMessagesAreRead()
		c.checkPreloads(plan)
		c.checkExactlyOnce(plan)
	}
	if err := c.errs.Err(); err != nil {
		return nil, err
	}
	return plan, nil
}

func (c *compiler) outline() {
	failf := func(key, format string, args ...any) {
		c.errs = append(c.errs, c.spec.errorf([]string{key}, format, args...))
	}
	keys := []string{keyName, keyVars, keyIntegrations, keySpouts, keyBolts}
	c.lost = map[string]bool{}
	for _, key := range c.spec.Unknown {
		failf(key, "unknown key %s%s", words.Quote(key), words.Hint(key, "keys", keys))
		c.lost[words.Nearest(key, keys)] = true
	}
	switch name := c.spec.Name; {
	case name == "" && !c.lost[keyName]:
		failf(keyName, "the topology needs a name")
	case name != "" && !validName(name):
		failf(keyName, "the name %s is not valid; a name is %s", words.Quote(name), nameRule)
	}
	if len(c.spec.Spouts)+len(c.spec.Bolts) == 0 && !c.lost[keySpouts] && !c.lost[keyBolts] {
		failf(keySpouts, "the topology needs at least one spout or bolt")
	}
}

// hint is words.Hint, which compares a word with every name. So that a file of
// thousands of mistakes is still refused quickly, only the first get one.
func hint[V any](c *compiler, word, what string, named map[string]V) string {
	const most = 200
	if len(c.errs) > most {
		return ""
	}
	return words.Hint(word, what, slices.Sorted(maps.Keys(named)))
}

func (c *compiler) integration(e *entry) {
	if !validName(e.Name) {
		e.failf(nil, "has a name that is not valid; a name is %s", nameRule)
	}
	if _, taken := c.integrations[e.Name]; taken {
		e.failf(nil, "is defined twice")
		return
	}
	c.integrations[e.Name] = nil
	var common typeSetting
	if !e.decodeCommon(e.Settings, &common) {
		return
	}
	if r, ok := resolve[IntegrationConfig](e, common.Type); ok {
		c.integrations[e.Name] = &Integration{Name: e.Name, Type: common.Type, Configure: r.configure}
	}
}

func (c *compiler) add(e *entry) *node {
	if !ValidReference(e.Name) {
		example := ""
		if mended := notInReference.ReplaceAllString(e.Name, "_"); mended != "" && len(mended) <= maxNameLength {
			example = ", such as " + words.Quote(mended)
		}
		e.failf(nil, "needs a reference of 1 to 64 ASCII letters, digits and _%s; a title can be any text", example)
	}
	n := &node{entry: e, component: &Component{Ref: e.Name}}
	if other, taken := c.byRef[e.Name]; taken {
		e.failf(nil, "has the same reference as a %s; each spout and bolt needs its own", other.noun)
		other.declared = false // its readers may mean either
		return n
	}
	c.byRef[e.Name] = n
	c.nodes = append(c.nodes, n)
	return n
}
