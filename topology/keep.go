package topology

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/value"
)

// keep gives a bolt its state, if its settings, its type or its script ask for any.
func (n *node) keep(written *stateSetting, r resolved[BoltConfig], script scriptNeeds) {
	stateful, always := r.config.(Stateful)
	var at []string
	var keeps string // how a message begins
	state := new(StatePlan)
	switch {
	case always && !r.valid:
		return
	case always:
		at, keeps = []string{"type"}, "keeps state"
	case written != nil:
		at, keeps = []string{"state"}, "keeps state"
	case script.state != "":
		at, keeps = script.at, "uses "+script.state
	case n.component.Bolt.ExactlyOnce:
		at, keeps = []string{"exactly_once"}, "remembers its tuples' ids for exactly_once"
		state.OnlyIDs, state.Keeping = true, Keeping{Keyless: AnyKey, Private: true}
	default:
		return
	}
	if n.Settings.Get("state") == value.Bool(false) {
		n.failf([]string{"state"}, "has state: false, but %s", keeps)
	}
	if n.component.Bolt.Info.Async {
		n.failf(at, "%s, which a bolt of type %s cannot; put a script bolt or a window after it", keeps, n.component.Type)
		return
	}
	if always {
		n.component.keeping = new(stateful.Keeps())
		state.Keeping = *n.component.keeping
		state.Expires, state.Private = state.Time != nil, state.Private || state.Time != nil
	}
	n.component.Bolt.State = state
	switch {
	case state.Private && script.state != "":
		n.failf(script.at, "cannot use %s, because a bolt of type %s keeps its own state; put a script bolt after it", script.state, n.component.Type)
	case state.Private && script.onTimer && n.component.Bolt.Info.Timers:
		n.failf(script.at, "cannot define onTimer, because a bolt of type %s takes its own timers; processRow gets the rows that come of them", n.component.Type)
	}
	n.applyState(given(written, stateSetting{}))

	signature := []value.Member{value.Field("shape", value.String(state.Shape)), n.stateKey(at, keeps)}
	if state.Time != nil && !state.Expires {
		signature = append(signature, value.Field("timers", value.String("by event time")))
	}
	if n.component.Bolt.Info.Pairs {
		signature = append(signature, value.Field("inputs", value.String(strings.Join(slices.Sorted(slices.Values(PairFields(n.ports()))), ", "))))
	}
	state.Signature = value.Object(signature...).JSON()
}

// applyState adds the setting state to what the bolt's type keeps.
func (n *node) applyState(written stateSetting) {
	state := n.component.Bolt.State
	state.TTL = cmp.Or(state.TTL, written.TTL)
	switch {
	case !n.sound("state", "time"):
	case written.Time.IsSet():
		state.Time = &EventTime{Of: written.Time, Lag: given(written.Lag, 10*time.Second), Idle: cmp.Or(written.Idle, time.Minute)}
	case written.Lag != nil || written.Idle != 0:
		n.failf([]string{"state"}, "has a lag or an idle in its state, but no time for them to apply to")
	}
}

// stateKey settles how the bolt's tuples get their keys, and returns that part of the signature.
// keeps begins a message about the setting at a path.
func (n *node) stateKey(at []string, keeps string) value.Member {
	state := n.component.Bolt.State
	grouped := slices.ContainsFunc(n.inputs, func(in input) bool {
		return in.Grouping.Kind != grouping.Shuffle && in.Grouping.Kind != grouping.LocalOrShuffle
	})
	switch {
	case len(n.inputs) == 0:
		if n.inputsKnown() {
			n.failf(at, "%s, but has no inputs to take its keys from; a call has no key", keeps)
		}
		return value.Member{}
	case state.OwnKey:
		n.checkOwnKey()
	case grouped || state.Keyless == NeedsKey && !state.RefusesNull:
		return n.groupedKey(keeps)
	case state.Keyless == NeedsKey:
		n.failf(nil, "needs a key, such as key: .body.customer, or fields on each of its inputs")
	}
	if !state.OwnKey {
		state.OwnKey, state.Spread = true, state.Keyless == AnyKey
	}
	return value.Field("key", state.Key.Code())
}

// checkOwnKey refuses the groupings that mean more than a choice of any one task.
func (n *node) checkOwnKey() {
	for _, in := range n.inputs {
		if kind := in.Grouping.Kind; n.component.join() == nil && (kind == grouping.All || kind == grouping.Direct || kind == grouping.Custom) {
			n.failf(in.at("grouping"), "cannot have the %s grouping, because a bolt of type %s sends each tuple to the task that has its key; leave it out", kind, n.component.Type)
		}
	}
}

// groupedKey checks that the inputs' groupings send each key to one task, and returns
// the key's part of the signature.
func (n *node) groupedKey(keeps string) value.Member {
	inputs, which := n.inputs, "each input"
	if n.component.join() != nil {
		inputs, which = inputs[:1], "the first input of its join"
	}
	var first *input // of those that could give a key
	for i, in := range inputs {
		switch g := in.Grouping; {
		case g.Kind == "" || n.component.join() != nil && in.index > 0: // reported
		case g.Kind != grouping.Fields && g.Kind != grouping.Global:
			n.failf(in.at("grouping"), "%s, but reads %q with the %s grouping, which does not keep a key on one task; give %s fields, such as fields: [body.customer], or grouping: global", keeps, in.From.Component, g.Kind, which)
		case first == nil:
			first = &inputs[i]
		case g.Kind != first.Grouping.Kind:
			n.failf(in.at("grouping"), "%s, but reads %q with the %s grouping and %q with the %s one; its inputs must all have the same", keeps, in.From.Component, g.Kind, first.From.Component, first.Grouping.Kind)
		case len(g.Fields) != len(first.Grouping.Fields):
			n.failf(in.at("fields"), "%s, but groups %q by %d and %q by %d fields, so their keys could never be equal; give each input as many", keeps, in.From.Component, len(g.Fields), first.From.Component, len(first.Grouping.Fields))
		}
	}
	var paths []value.Value // none under the global grouping
	for _, path := range inputs[0].Grouping.Fields {
		paths = append(paths, value.String(path))
	}
	return value.Field("fields", value.Array(paths...))
}

// byEventTime reports whether the component is a bolt with a watermark.
func (c *Component) byEventTime() bool {
	return c.Bolt != nil && c.Bolt.State != nil && c.Bolt.State.Time != nil
}

// makesMessages reports whether the bolt emits tuples that descend from none of its inputs alone.
func (c *Component) makesMessages() bool {
	return c.byEventTime() || c.Bolt != nil && c.Bolt.State != nil && c.Bolt.State.Defers
}

const tickByEventTime = "cannot have a tick, because a bolt of type %s goes by event time, and a tick by the clock; put a script bolt after it"

// tick makes sure that a tick has something to call, and a tick function a tick.
func (n *node) tick(every time.Duration, script scriptNeeds) {
	bolt, at := n.component.Bolt, []string{"tick"}
	switch {
	case !n.sound(at...):
	case n.component.byEventTime() && script.ticks:
		n.failf(script.at, tickByEventTime, bolt.Info.Type)
	case n.component.byEventTime() && every > 0:
		n.failf(at, tickByEventTime, bolt.Info.Type)
	case every == 0 && script.ticks && !n.misspells("tick"):
		n.failf(script.at, "has a script that defines tick, which would never run; say how often, such as tick: 10s")
	case every == 0 || script.unknown || script.mayTick || bolt.Info.Ticks:
	case bolt.Script != nil:
		n.failf(at, "has a tick, but its script does not define tick(context)")
	default:
		n.failf(at, "has a tick, but a bolt of type %s does nothing with one; a tick calls tick(context) in a script", bolt.Info.Type)
	}
}
