package topology

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
)

// This file has the common settings, which Gale applies around a type's own. The tagged
// fields of the structs are the settings, and [SpoutRules] and [BoltRules] say how they
// apply to each type. Validation, the reference and the JSON Schema all follow from these.
//
// To add a setting, give it a field here, a rule if it differs by type, and a method in
// declarer.go. A [Plan] embeds the structs, so the engine can read the field at once. For
// the same reason the settings cannot hold a ${VAR}.

type typeSetting struct {
	Type string `gale:"type" doc:"The name of its type. Required."`
}

type componentSettings struct {
	typeSetting
	Title       string            `gale:"title" doc:"A name to display, which may have spaces."`
	Integration string            `gale:"integration" doc:"The name of the integration to use. Required by the types that use one, and refused by the others."`
	Parallelism *int              `gale:"parallelism" default:"1" min:"1" max:"1024" doc:"How many tasks run it."`
	Placement   map[string]string `gale:"placement" doc:"The labels that a worker must have to run it. gale run ignores them."`
	DeadLetter  *bool             `gale:"dead_letter" default:"true" doc:"Whether a permanent failure is kept as a dead letter. If false, it goes to the error stream alone, which a bolt must then read."`
}

type spoutSettings struct {
	MaxPending *int          `gale:"max_pending" min:"1" doc:"The most messages that a task has in flight, and so the most that a crash repeats. The default depends on the type."`
	ID         expr.Selector `gale:"id" doc:"Gives each message's unique identity, where its source has none. A message that comes again then has the same tuple id, and state counts it once. Other bolts still get it: to drop repeats, use a dedupe bolt."`
	Until      Until         `gale:"until" doc:"When it ends. The first condition that is met counts. Without any, it ends with its source."`
	After      string        `gale:"after" doc:"A component, or a stream such as orders.end, at whose first event it starts."`
}

type boltSettings struct {
	Inputs      []inputSetting `gale:"inputs" doc:"The streams that it reads. Without any, it runs only when called. Each is a map, or in short a reference with an optional stream, such as route.large."`
	Retry       RetryPolicy    `gale:"retry" doc:"How failures that may pass are treated."`
	Timeout     *time.Duration `gale:"timeout" doc:"The limit on one try, or 0 for none. The default depends on the type."`
	Concurrency *int           `gale:"concurrency" min:"1" max:"10000" doc:"How many tries one task runs at once. Only for types that do I/O, each of which has its own default."`
	RateLimit   float64        `gale:"rate_limit" min:"0" doc:"The most tuples a second, for all tasks together. Only for types that do I/O. Without it there is no limit."`
	Cache       *CacheSetting  `gale:"cache" doc:"Uses an answer again for an equal request. Only for an sql or http bolt that reads."`
	ExactlyOnce bool           `gale:"exactly_once" doc:"Writes each tuple once, whatever crashes. Only for an sql bolt that writes and a kafka bolt."`

	Checks     []expr.Selector      `gale:"checks" doc:"Conditions on each row that it emits. A row that fails one becomes a dead letter."`
	Script     string               `gale:"script,code" doc:"JavaScript that transforms the rows that the bolt produces."`
	ScriptFile string               `gale:"script_file" doc:"A file with that script, which may be TypeScript. A submit packs it with all that it imports, so workers need no copy."`
	BatchSize  *int                 `gale:"batch_size" default:"1000" min:"1" max:"100000" doc:"The most rows that the script's process function gets at once."`
	Parameters map[string]Parameter `gale:"parameters" doc:"What a call may give, by name. Without it, anything."`
	Response   CallMode             `gale:"response" default:"list" enum:"list,mono" doc:"Whether execute and a REST call answer with all rows, or with the first."`
	ReadOnly   bool                 `gale:"read_only" doc:"Says that a bolt which looks as if it writes does not, so that list and mono may call it."`

	Join  *joinSetting  `gale:"join" doc:"Fires the bolt once every parent has a new event, where it would otherwise merge its inputs. In short, true."`
	State *stateSetting `gale:"state" doc:"Gives the bolt state for each key of its inputs' fields grouping. In short, true. A script that uses context.state or context.timers implies it."`
	Tick  time.Duration `gale:"tick" min:"10ms" doc:"How often each task calls the tick function of the bolt's script, or sends a tick to its child process."`
}

type spoutCommon struct {
	componentSettings
	spoutSettings
}

type boltCommon struct {
	componentSettings
	boltSettings
}

type joinSetting struct {
	Key    expr.Selector `gale:"key" doc:"Pairs the events for which it gives the same value. Without it, those that descend from one message are paired, and others in order."`
	Within time.Duration `gale:"within" default:"1h" min:"1ms" doc:"How long an event waits for its partners before it goes to the stream unmatched. It stands still in an outage, and is not event time: for those, see the bolts delay and match."`
}

type stateSetting struct {
	TTL time.Duration `gale:"ttl" min:"1ms" doc:"How long a value lasts after it was last set. Without it, for ever."`

	Time expr.Selector  `gale:"time" doc:"A tuple's event time, as epoch milliseconds or ISO 8601 with an offset. With it, timers go by the watermark instead of the clock."`
	Lag  *time.Duration `gale:"lag" doc:"With time, how far out of order a partition's tuples may be. The default is 10s."`
	Idle time.Duration  `gale:"idle" min:"1ms" doc:"With time, how long a partition must be caught up and quiet before timers fire without it. The default is 1m."`
}

type inputSetting struct {
	From     string   `gale:"from,required" doc:"The reference of the spout or bolt to read."`
	Stream   string   `gale:"stream" doc:"Which of its streams. Without it, the one named default."`
	Grouping string   `gale:"grouping" doc:"Which tasks get a tuple: shuffle, local_or_shuffle, fields, partial_key, all, global, or direct after a shell component. Without it, fields if fields are given, and otherwise shuffle."`
	Fields   []string `gale:"fields" doc:"The dotted paths that make the key, for the fields and partial_key groupings."`

	Durable    bool          `gale:"durable" doc:"Puts a stored queue on this edge, so that the parent and its other readers go on while this bolt cannot."`
	MaxBacklog *setting.Size `gale:"max_backlog" min:"1" doc:"The size at which that queue makes the parent wait. The default is 1GiB."`
}

// codeSettings are the common settings that hold code, in which ${ is no variable.
var codeSettings = []string{"/id", "/script", "/checks", "/join/key", "/state/time"}

// DefaultMaxBacklog is the max_backlog, in bytes, of a durable input that names none.
const DefaultMaxBacklog = 1 << 30

// DefaultMaxPending is the max_pending of a spout whose type names no default.
const DefaultMaxPending = 1000

// CommonSettings describes the settings that Gale itself applies: those of every
// spout and bolt, those of spouts alone, and those of bolts alone.
func CommonSettings() (all, spouts, bolts []setting.Field) {
	return setting.Describe(componentSettings{}), setting.Describe(spoutSettings{}), setting.Describe(boltSettings{})
}

// SettingRule says how one common setting differs for a type. A setting without a rule
// applies as its tags say.
type SettingRule struct {
	// Setting is a dotted path, such as until.caught_up.
	Setting string
	// Refused says that the type cannot have the setting.
	Refused bool
	// Default, unless it is nil, is the type's own, and so is Max, unless it is zero.
	Default any
	Max     int
	// Note is a sentence for the type's reference page, or empty.
	Note string

	// when says whether the rule holds for the type.
	when bool
	// why is the error for a component that breaks the rule, with %s for its type. It is
	// empty if a wider check reports that.
	why string
}

// SpoutRules returns the rules for a type of spout.
func SpoutRules(info SpoutInfo) []SettingRule {
	pending := cmp.Or(info.MaxPending, DefaultMaxPending)
	return holding(info.Integration, []SettingRule{
		{Setting: "max_pending", when: true, Default: pending, Note: fmt.Sprintf("`max_pending` defaults to %d.", pending)},
		{Setting: "max_pending", when: info.QuickPending > 0, Note: fmt.Sprintf("Unless it is set, it rises to as much as %d while messages finish quickly.", info.QuickPending)},
		{Setting: "parallelism", when: info.Single, Max: 1, Note: "`parallelism` cannot be above 1.",
			why: "cannot have a parallelism above 1, because a spout of type %s reads its source alone"},
		{Setting: "until.caught_up", when: !info.CatchesUp, Refused: true, why: "cannot end when caught up, because a spout of type %s has no backlog to catch up with"},
	})
}

// BoltRules returns the rules for a type of bolt. Some depend on the bolt's own settings,
// and are left out if config is nil.
func BoltRules(info BoltInfo, config BoltConfig) []SettingRule {
	var keeping Keeping
	stateful, keeps := config.(Stateful)
	if keeps {
		keeping = stateful.Keeps()
	}
	waits, sink, byEventTime := info.Concurrency > 0, config != nil && len(config.Streams()) == 0, keeping.Time != nil
	const noService = ", which is for bolts that wait on a service; one of type %s scales with parallelism"
	const noRows = "cannot have a script, because a bolt of type %s produces no rows; put a script bolt before it"
	return holding(info.Integration, []SettingRule{
		{Setting: "concurrency", when: waits, Default: info.Concurrency, Note: fmt.Sprintf("`concurrency` defaults to %d.", info.Concurrency)},
		{Setting: "concurrency", when: info.Async, Refused: true, Note: "`concurrency` and `state` do not apply.",
			why: "cannot have concurrency, because a bolt of type %s has many tuples under way already; it scales with parallelism"},
		{Setting: "concurrency", when: !waits && !info.Async, Refused: true, why: "cannot have concurrency" + noService, Note: "`concurrency` and `rate_limit` do not apply."},
		{Setting: "rate_limit", when: !waits && !info.Async, Refused: true, why: "cannot have rate_limit" + noService},
		{Setting: "cache", when: !info.Caches, Refused: true, why: "cannot have a cache, because a bolt of type %s looks nothing up"},
		{Setting: "exactly_once", when: !info.Transacts, Refused: true, why: "cannot have exactly_once, because a bolt of type %s has no transaction to put its tuples' ids in"},
		{Setting: "timeout", when: info.Timeout > 0, Default: info.Timeout, Note: fmt.Sprintf("`timeout` defaults to %v.", info.Timeout)},
		{Setting: "checks", when: sink, Refused: true, why: "cannot have checks, because a bolt of type %s emits nothing; put them on the bolt before it"},
		{Setting: "script", when: sink, Refused: true, why: noRows},
		{Setting: "script_file", when: sink, Refused: true, why: noRows},
		{Setting: "tick", when: byEventTime, Refused: true, why: tickByEventTime},
		{Setting: "tick", when: sink && !info.Ticks, Refused: true}, // node.tick refuses it for every bolt without a script
		{Setting: "state.ttl", when: byEventTime, Refused: true, why: "cannot have a ttl, because a bolt of type %s lets its state expire by event time"},
		{Setting: "state.ttl", when: keeping.TTL > 0 || keeping.Defers, Refused: true, why: "cannot have a ttl, because the settings of type %s say how long it keeps state"},
		{Setting: "state.time", when: keeps, Refused: true, why: "cannot have state.time, which is for the timers of a script; the settings of type %s say how it goes by time"},
	})
}

// holding returns those of a table's rules that hold, after the one that spouts and bolts share.
func holding(integration string, table []SettingRule) []SettingRule {
	shared := SettingRule{Setting: "integration", when: integration == "", Refused: true, why: "names an integration, but the type %s uses none"}
	return slices.DeleteFunc(slices.Insert(table, 0, shared), func(r SettingRule) bool { return !r.when })
}

// role is one of the three things that an entry can be.
type role struct {
	noun, section string
	// common are the names of the settings that are not the type's own.
	common []string
	// typeOf returns the name of a config's type.
	typeOf func(config any) string
}

var (
	integrationRole = role{"integration", keyIntegrations, settingNames(typeSetting{}), func(c any) string { return c.(IntegrationConfig).IntegrationInfo().Type }}
	spoutRole       = role{"spout", keySpouts, settingNames(spoutCommon{}), func(c any) string { return c.(SpoutConfig).SpoutInfo().Type }}
	boltRole        = role{"bolt", keyBolts, settingNames(boltCommon{}), func(c any) string { return c.(BoltConfig).BoltInfo().Type }}
	roles           = []role{integrationRole, spoutRole, boltRole}
)

func settingNames(config any) []string {
	var names []string
	for _, f := range setting.Describe(config) {
		names = append(names, f.Name)
	}
	return names
}

// admits says why a config cannot serve as the prototype of a type.
func (r role) admits(prototype any) error {
	if r.typeOf(prototype) == "" {
		return fmt.Errorf("the %s config %T has no type name in its info", r.noun, prototype)
	}
	if reflect.Indirect(reflect.ValueOf(prototype)).Kind() != reflect.Struct {
		return fmt.Errorf("the %s config %T is not a struct or a pointer to one", r.noun, prototype)
	}
	for _, own := range settingNames(prototype) {
		if slices.Contains(r.common, own) {
			return fmt.Errorf("the %s config %T has the setting %q, which every %[1]s has already", r.noun, prototype, own)
		}
	}
	return nil
}
