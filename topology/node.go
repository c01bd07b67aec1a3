package topology

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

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
	calls string
	// file is the file that it reads or appends to; see [FileUser].
	file       string
	references []reference
	fieldUses  []expr.FieldUse
	descent    descent
	// config is its own settings if they are valid, and texts the answers of textOn so far.
	config any
	texts  map[string]*sourcedText
}

func (n *node) spout() {
	var common spoutCommon
	if !n.decodeCommon(n.Settings, &common) {
		return
	}
	n.apply(common.componentSettings)
	n.noteReferences(common)
	r, ok := resolve[SpoutConfig](n.entry, common.Type)
	if !ok {
		return
	}
	info := r.config.SpoutInfo()
	rules := SpoutRules(info)
	n.enforce(rules, common)
	n.written = r.config.Streams
	n.component.unopened = r.unopened
	n.file = fileOf(r.config)
	n.connect(common.Integration, info.Integration)
	n.noteReferences(r.config)
	if r.valid {
		n.config = r.config
		n.declare(n.withEnd(r.config.Streams()))
	}
	if server, ok := r.config.(Server); ok && r.valid {
		n.calls = server.Serves()
	}
	n.component.Spout = &SpoutPlan{
		spoutSettings: common.spoutSettings, Info: info, After: parsePort(common.After), Configure: r.configure,
		MaxPending: given(common.MaxPending, defaultOf(rules, "max_pending", 0)),
	}
	if bookmarked, ok := r.config.(Bookmarked); ok && r.valid {
		n.component.Spout.Bookmark = bookmarked.Bookmark(n.spec.Name, n.Name)
	}
	if common.MaxPending == nil {
		n.component.Spout.QuickPending = info.QuickPending
	}
}

func (n *node) bolt() {
	var common boltCommon
	if !n.decodeCommon(n.withLongSwitches(withLongInputs(n.Settings)), &common) {
		return
	}
	n.apply(common.componentSettings)
	n.noteReferences(common)
	n.subscribe(common.Inputs)
	r, ok := resolve[BoltConfig](n.entry, common.Type)
	if !ok {
		return
	}
	if r.valid {
		n.config, n.component.own = r.config, r.config.Streams()
		n.declare(n.component.own)
	}
	info := r.config.BoltInfo()
	valid, _ := n.config.(BoltConfig)
	rules := BoltRules(info, valid)
	n.enforce(rules, common)
	n.written = r.config.Streams
	n.component.unopened = r.unopened
	n.file = fileOf(r.config)
	n.connect(common.Integration, info.Integration)
	n.noteReferences(r.config)
	n.noteFieldUses(r.config, info)
	for i, check := range common.Checks {
		if check.Assigns() {
			n.failf([]string{"checks", strconv.Itoa(i)}, "has a check that assigns with =, and so always holds; compare with ==")
		}
	}
	if common.Cache != nil && info.Caches && valid != nil && Writes(valid) && !common.ReadOnly {
		n.failf([]string{"cache"}, "cannot have a cache, because it writes, and a write must not be left out; if it only reads, say read_only: true")
	}
	common.ExactlyOnce = common.ExactlyOnce && info.Transacts
	if writer, knows := valid.(Writer); common.ExactlyOnce && (common.ReadOnly || knows && !writer.Writes()) {
		n.failf([]string{"exactly_once"}, "cannot have exactly_once, because it only reads")
	}
	script, needs := n.script(common.boltSettings, info)
	common.Retry = n.retry(common.Retry)
	n.checkParameters(common.Parameters)
	if ticker, ok := n.config.(Ticker); ok {
		common.Tick = cmp.Or(common.Tick, ticker.TickEvery())
	}
	n.component.Bolt = &BoltPlan{
		boltSettings: common.boltSettings, Info: info, Configure: r.configure, Script: script,
		Timeout:     given(common.Timeout, defaultOf(rules, "timeout", time.Duration(0))),
		Concurrency: given(common.Concurrency, defaultOf(rules, "concurrency", 1)),
		BatchSize:   given(common.BatchSize, DefaultBatchSize),
	}
	n.join(common.Join)
	n.checkInputRoles(r.config)
	n.keep(common.State, r, needs)
	n.tick(common.Tick, needs)
}

// enforce reports the common settings that break a rule of the component's type.
func (n *node) enforce(rules []SettingRule, common any) {
	decoded := setting.Encode(common)
	for _, rule := range rules {
		path := strings.Split(rule.Setting, ".")
		v := decoded.Get(path...)
		number, _ := v.Int()
		broken := rule.Refused && n.asksFor(path, v) || rule.Max > 0 && number > int64(rule.Max) && n.sound(path...)
		if broken && rule.why != "" {
			n.failf(path, rule.why, n.component.Type)
			n.markFaulty(path)
		}
	}
}

// asksFor reports whether a setting, which was decoded as v, asks for anything. False, ""
// and [] do not, since that is how a file takes back what it merged in. A 0 does.
func (n *node) asksFor(path []string, v value.Value) bool {
	if v.Kind() == value.KindArray {
		return v != value.Array()
	}
	_, err := strconv.ParseFloat(strings.TrimSpace(n.Settings.Get(path...).Plain()), 64)
	return n.sound(path...) && (!v.IsNull() || err == nil)
}

// defaultOf returns the default that the rules give a setting, or else fallback.
func defaultOf[T any](rules []SettingRule, name string, fallback T) T {
	for _, rule := range rules {
		if rule.Setting == name && rule.Default != nil {
			return rule.Default.(T)
		}
	}
	return fallback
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
	c.componentSettings = common
	c.Parallelism = given(common.Parallelism, 1)
	c.DeadLetter = given(common.DeadLetter, true) || !n.sound("dead_letter")
}

// connect gives the component the integration called name, which must be of the
// type that the component needs.
func (n *node) connect(name, needed string) {
	at := []string{"integration"}
	integration, defined := n.integrations[name]
	switch {
	case !n.sound(at...) || needed == "":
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
