package topology

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/internal/words"
)

// Compile checks a spec against the types in a registry, and makes a plan of it.
// It reads no environment and does no I/O. Its error is [Errors], with every problem.
func Compile(spec *Spec, reg *Registry) (*Plan, error) {
	return reg.compiler(spec).compile()
}

func (r *Registry) compiler(spec *Spec) *compiler {
	return &compiler{
		spec:             spec,
		spoutTypes:       catalog[SpoutConfig]{byType: r.spouts},
		boltTypes:        catalog[BoltConfig]{byType: r.bolts},
		integrationTypes: catalog[IntegrationConfig]{byType: r.integrations},
	}
}

type compiler struct {
	spec             *Spec
	spoutTypes       catalog[SpoutConfig]
	boltTypes        catalog[BoltConfig]
	integrationTypes catalog[IntegrationConfig]
	// inCode has the groupings that only a Builder can choose.
	inCode map[inputKey]grouping.Spec

	errs Errors
	// integrations has nil for one whose type is unknown.
	integrations map[string]*Integration
	nodes        []*node
	byRef        map[string]*node
	// lost has the top-level keys that seem to be there under a misspelled name.
	lost map[string]bool
}

// node is a [Component] while it is compiled.
type node struct {
	*entry
	component *Component
	// declared is false if a problem leaves its streams unknown.
	declared bool
	// written gives the streams as far as its own settings could be read. It is nil without a type.
	written func() []Stream
	inputs  []input
	// bundles says that its script has the function process.
	bundles bool
	// calls is the bolt that a spout serves.
	calls      string
	references []reference
	descent    descent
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

func (c *compiler) compile() (*Plan, error) {
	c.integrations, c.byRef = map[string]*Integration{}, map[string]*node{}
	c.outline()
	for i, e := range c.spec.Integrations {
		c.integration(&entry{Entry: e, role: integrationRole, compiler: c, index: i})
	}
	for i, e := range c.spec.Spouts {
		c.add(&entry{Entry: e, role: spoutRole, compiler: c, index: i}).spout()
	}
	for i, e := range c.spec.Bolts {
		c.add(&entry{Entry: e, role: boltRole, compiler: c, index: i}).bolt()
	}
	plan := &Plan{Name: c.spec.Name, Spec: c.spec, Components: c.link(), Integrations: c.integrations}
	c.checkCalls(plan)
	c.checkAfter()
	if err := c.errs.sorted(); err != nil {
		return nil, err
	}
	return plan, nil
}

func (c *compiler) outline() {
	failf := func(key, format string, args ...any) {
		c.errs = append(c.errs, c.spec.errorf([]string{key}, format, args...))
	}
	keys := []string{keyName, keyIntegrations, keySpouts, keyBolts}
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
	if r, ok := resolve(e, c.integrationTypes, common.Type); ok {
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

func (n *node) spout() {
	var common spoutSettings
	if !n.decodeCommon(n.Settings, &common) {
		return
	}
	n.apply(common.componentSettings)
	n.noteReferences(common)
	r, ok := resolve(n.entry, n.spoutTypes, common.Type)
	if !ok {
		return
	}
	info := r.config.SpoutInfo()
	n.written = r.config.Streams
	n.component.unopened = r.unopened
	n.connect(common.Integration, info.Integration)
	n.noteReferences(r.config)
	if info.Single && n.component.Parallelism > 1 {
		n.failf([]string{"parallelism"}, "cannot have a parallelism above 1, because a spout of type %s reads its source alone", info.Type)
	}
	if r.valid {
		n.declare(n.withEnd(r.config.Streams()))
	}
	if common.Until.CaughtUp && !info.CatchesUp {
		n.failf([]string{"until", "caught_up"}, "cannot end when caught up, because a spout of type %s has no backlog to catch up with", info.Type)
	}
	if server, ok := r.config.(Server); ok && r.valid {
		n.calls = server.Serves()
	}
	n.component.Spout = &SpoutPlan{
		Info: info, ID: common.ID, Until: common.Until, After: parsePort(common.After), Configure: r.configure,
		MaxPending: given(common.MaxPending, cmp.Or(info.MaxPending, DefaultMaxPending)),
	}
	if common.MaxPending == nil {
		n.component.Spout.QuickPending = info.QuickPending
	}
}

func (n *node) bolt() {
	var common boltSettings
	if !n.decodeCommon(n.withLongSwitches(withLongInputs(n.Settings)), &common) {
		return
	}
	n.apply(common.componentSettings)
	n.noteReferences(common)
	n.subscribe(common.Inputs)
	r, ok := resolve(n.entry, n.boltTypes, common.Type)
	if !ok {
		return
	}
	info := r.config.BoltInfo()
	n.written = r.config.Streams
	n.component.unopened = r.unopened
	n.connect(common.Integration, info.Integration)
	n.noteReferences(r.config)
	for _, name := range []string{"concurrency", "rate_limit"} {
		if info.Concurrency == 0 && n.has(name) && n.sound(name) {
			n.failf([]string{name}, "cannot have %s, which is for bolts that wait on a service; one of type %s scales with parallelism", name, info.Type)
		}
	}
	if r.valid {
		n.component.own = r.config.Streams()
		n.declare(n.component.own)
	}
	if len(common.Checks) > 0 && n.declared && len(n.component.Streams) == 1 {
		n.failf([]string{"checks"}, "cannot have checks, because a bolt of type %s emits nothing; put them on the bolt before it", info.Type)
	}
	script, needs := n.script(common, info)
	n.component.Bolt = &BoltPlan{
		Checks: common.Checks,
		Info:   info, Retry: n.retry(common.Retry), RateLimit: common.RateLimit, Configure: r.configure,
		Timeout:     given(common.Timeout, info.Timeout),
		Concurrency: given(common.Concurrency, max(info.Concurrency, 1)),
		Script:      script, BatchSize: given(common.BatchSize, DefaultBatchSize),
		Parameters: n.parameters(common.Parameters), Response: CallMode(common.Response), ReadOnly: common.ReadOnly,
	}
	n.join(common.Join)
	n.keep(common.State, r, needs)
	n.tick(common.Tick, needs)
}

func given[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}

// retry keeps the backoff within its cap. Where only one of the two is written,
// the other's default gives way.
func (n *node) retry(policy RetryPolicy) RetryPolicy {
	written := n.Settings.Get("retry")
	switch {
	case policy.Backoff <= policy.MaxBackoff || !n.sound("retry"):
	case written.Get("max_backoff").IsNull():
		policy.MaxBackoff = policy.Backoff
	case written.Get("backoff").IsNull():
		policy.Backoff = policy.MaxBackoff
	default:
		n.failf([]string{"retry", "max_backoff"}, "has a retry.max_backoff that is less than its retry.backoff")
	}
	return policy
}

func (n *node) apply(common componentSettings) {
	c := n.component
	c.Type, c.Title, c.Placement = common.Type, common.Title, common.Placement
	c.Parallelism = given(common.Parallelism, 1)
	c.DeadLetter = given(common.DeadLetter, true) || !n.sound("dead_letter")
}

// connect gives the component the integration called name, which must be of the
// type that the component needs.
func (n *node) connect(name, needed string) {
	at := []string{"integration"}
	integration, defined := n.integrations[name]
	switch {
	case !n.sound(at...):
	case needed == "" && name != "":
		n.failf(at, "names an integration, but the type %s uses none", n.component.Type)
	case needed == "":
	case name == "":
		if !n.misspells("integration") {
			n.failf(nil, "needs an integration of type %s%s", needed, n.offer(needed))
		}
	case !defined:
		if !n.lost[keyIntegrations] {
			n.failf(at, "uses the unknown integration %s%s", words.Quote(name), hint(n.compiler, name, "integrations", n.integrations))
		}
	case integration != nil && integration.Type != needed:
		n.failf(at, "needs an integration of type %s, but %q is of type %s%s", needed, name, integration.Type, n.offer(needed))
	default:
		n.component.Integration = integration
	}
}

// offer ends a message with the integrations of a type.
func (c *compiler) offer(typeName string) string {
	var names []string
	for name, integration := range c.integrations {
		if integration != nil && integration.Type == typeName {
			names = append(names, name)
		}
	}
	if names == nil {
		return "; define one under integrations, and name it in the setting integration"
	}
	slices.Sort(names)
	return "; set integration to " + words.List(names, "or")
}

// declare checks the streams of a config, and adds the error stream.
func (n *node) declare(streams []Stream) {
	n.declared = true
	seen := map[string]bool{}
	for _, stream := range streams {
		switch {
		case stream.Name == ErrorStream:
			n.failf(nil, "declares the stream %q, which is reserved for its failures; choose another name", ErrorStream)
		case !validName(stream.Name):
			n.failf(nil, "declares the stream %s; a stream's name is %s", words.Quote(stream.Name), nameRule)
		case seen[stream.Name]:
			n.failf(nil, "declares the stream %q twice", stream.Name)
		}
		seen[stream.Name] = true
	}
	n.component.Streams = append(slices.Clone(streams), errorStream())
}

func errorStream() Stream {
	return Stream{Name: ErrorStream, Fields: []string{"tuple", "component", "reason"}}
}
