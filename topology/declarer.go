package topology

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
)

// declarer has the methods that [SpoutDeclarer] and [BoltDeclarer] share. D is one of those.
type declarer[D any] struct {
	self   *D
	shared *componentSettings
}

// Title sets the name to display.
func (d declarer[D]) Title(title string) *D {
	d.shared.Title = title
	return d.self
}

// Integration names the integration to use.
func (d declarer[D]) Integration(name string) *D {
	d.shared.Integration = name
	return d.self
}

// Parallelism sets the number of tasks.
func (d declarer[D]) Parallelism(tasks int) *D {
	d.shared.Parallelism = &tasks
	return d.self
}

// Placement adds a label that a worker must have.
func (d declarer[D]) Placement(key, value string) *D {
	if d.shared.Placement == nil {
		d.shared.Placement = map[string]string{}
	}
	d.shared.Placement[key] = value
	return d.self
}

// DeadLetter, if false, leaves failures to the readers of the error stream.
func (d declarer[D]) DeadLetter(keep bool) *D {
	d.shared.DeadLetter = &keep
	return d.self
}

// SpoutDeclarer sets the common settings of one spout. Each method is the
// setting of that name in a file.
type SpoutDeclarer struct {
	declarer[SpoutDeclarer]
	common *spoutSettings
}

// MaxPending sets the most messages that a task has in flight.
func (d *SpoutDeclarer) MaxPending(messages int) *SpoutDeclarer {
	d.common.MaxPending = &messages
	return d
}

// ID names each message's unique identity.
func (d *SpoutDeclarer) ID(id expr.Selector) *SpoutDeclarer {
	d.common.ID = id
	return d
}

// Until says when the spout ends.
func (d *SpoutDeclarer) Until(until Until) *SpoutDeclarer {
	d.common.Until = until
	return d
}

// After makes the spout start at the first event of a component, or of "ref.stream".
func (d *SpoutDeclarer) After(ref string) *SpoutDeclarer {
	d.common.After = ref
	return d
}

// BoltDeclarer sets the inputs and the common settings of one bolt. Each grouping
// method subscribes to the named streams of a component, or to its default stream.
type BoltDeclarer struct {
	declarer[BoltDeclarer]
	builder *Builder
	entry   *built
	common  *boltSettings
	// latest is the first of the inputs that the last grouping method added.
	latest int
}

// Retry sets the retry policy. Its zero fields get their defaults.
func (d *BoltDeclarer) Retry(policy RetryPolicy) *BoltDeclarer {
	d.common.Retry = policy
	return d
}

// Timeout limits one Execute. Zero lifts the limit that the type has.
func (d *BoltDeclarer) Timeout(limit time.Duration) *BoltDeclarer {
	d.common.Timeout = &limit
	return d
}

// Concurrency sets how many Execute calls one task runs at once.
func (d *BoltDeclarer) Concurrency(calls int) *BoltDeclarer {
	d.common.Concurrency = &calls
	return d
}

// RateLimit sets the most tuples a second, for all tasks together.
func (d *BoltDeclarer) RateLimit(perSecond float64) *BoltDeclarer {
	d.common.RateLimit = perSecond
	return d
}

// ExactlyOnce has the bolt write each tuple once, whatever crashes.
func (d *BoltDeclarer) ExactlyOnce() *BoltDeclarer {
	d.common.ExactlyOnce = true
	return d
}

// Checks adds conditions on each row that the bolt emits.
func (d *BoltDeclarer) Checks(checks ...expr.Selector) *BoltDeclarer {
	d.common.Checks = append(d.common.Checks, checks...)
	return d
}

// Script sets the JavaScript that transforms the bolt's rows.
func (d *BoltDeclarer) Script(source string) *BoltDeclarer {
	d.common.Script = source
	return d
}

// ScriptFile names a file with that script, which is read when the spec is made.
func (d *BoltDeclarer) ScriptFile(path string) *BoltDeclarer {
	d.common.ScriptFile = path
	return d
}

// BatchSize sets the most rows that the script's process function gets at once.
func (d *BoltDeclarer) BatchSize(rows int) *BoltDeclarer {
	d.common.BatchSize = &rows
	return d
}

// Parameter declares one parameter of a call.
func (d *BoltDeclarer) Parameter(name string, p Parameter) *BoltDeclarer {
	if d.common.Parameters == nil {
		d.common.Parameters = map[string]Parameter{}
	}
	d.common.Parameters[name] = p
	return d
}

// Response sets how execute answers: [CallList] or [CallMono].
func (d *BoltDeclarer) Response(mode CallMode) *BoltDeclarer {
	d.common.Response = mode
	return d
}

// ReadOnly lets list and mono call a bolt that looks as if it writes.
func (d *BoltDeclarer) ReadOnly() *BoltDeclarer {
	d.common.ReadOnly = true
	return d
}

// Join makes the bolt fire once every parent has a new event. A key, if it is set,
// pairs the events by value. They wait for within, or for an hour if that is zero.
func (d *BoltDeclarer) Join(key expr.Selector, within time.Duration) *BoltDeclarer {
	d.common.Join = &joinSetting{Key: key, Within: within}
	return d
}

// State gives the bolt keyed state. A value lasts for ttl after it was last set, or
// for ever if that is zero.
func (d *BoltDeclarer) State(ttl time.Duration) *BoltDeclarer {
	d.common.State = cmp.Or(d.common.State, new(stateSetting))
	d.common.State.TTL = ttl
	return d
}

// EventTime gives the bolt keyed state whose timers go by the watermark. of gives each tuple's
// time, and lag is how far out of order a partition's tuples may be.
func (d *BoltDeclarer) EventTime(of expr.Selector, lag time.Duration) *BoltDeclarer {
	d.common.State = cmp.Or(d.common.State, new(stateSetting))
	d.common.State.Time, d.common.State.Lag = of, &lag
	return d
}

// Tick sets how often each task gets a tick.
func (d *BoltDeclarer) Tick(every time.Duration) *BoltDeclarer {
	d.common.Tick = every
	return d
}

// Durable puts a stored queue on each input that the last grouping method added.
func (d *BoltDeclarer) Durable() *BoltDeclarer {
	return d.amend("Durable", func(in *inputSetting) { in.Durable = true })
}

// MaxBacklog sets the size at which the queues of those inputs make their parent wait.
func (d *BoltDeclarer) MaxBacklog(size setting.Size) *BoltDeclarer {
	return d.amend("MaxBacklog", func(in *inputSetting) { in.MaxBacklog = &size })
}

func (d *BoltDeclarer) amend(method string, change func(*inputSetting)) *BoltDeclarer {
	if len(d.common.Inputs) == 0 {
		d.builder.errs = append(d.builder.errs, Error{Message: fmt.Sprintf("bolt %q calls %s before it has an input; call it after a grouping method", d.entry.name, method)})
	}
	for i := d.latest; i < len(d.common.Inputs); i++ {
		change(&d.common.Inputs[i])
	}
	return d
}

// ShuffleGrouping subscribes with [grouping.Shuffle].
func (d *BoltDeclarer) ShuffleGrouping(from string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.Shuffle})
}

// LocalOrShuffleGrouping subscribes with [grouping.LocalOrShuffle].
func (d *BoltDeclarer) LocalOrShuffleGrouping(from string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.LocalOrShuffle})
}

// FieldsGrouping subscribes with [grouping.Fields]. The fields are dotted paths.
func (d *BoltDeclarer) FieldsGrouping(from string, fields []string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.Fields, Fields: fields})
}

// PartialKeyGrouping subscribes with [grouping.PartialKey]. The fields are dotted paths.
func (d *BoltDeclarer) PartialKeyGrouping(from string, fields []string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.PartialKey, Fields: fields})
}

// AllGrouping subscribes with [grouping.All].
func (d *BoltDeclarer) AllGrouping(from string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.All})
}

// GlobalGrouping subscribes with [grouping.Global].
func (d *BoltDeclarer) GlobalGrouping(from string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.Global})
}

// DirectGrouping subscribes with [grouping.Direct].
func (d *BoltDeclarer) DirectGrouping(from string, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.Direct})
}

// CustomGrouping subscribes with [grouping.Custom].
func (d *BoltDeclarer) CustomGrouping(from string, choose grouping.Chooser, stream ...string) *BoltDeclarer {
	return d.subscribe(from, stream, grouping.Spec{Kind: grouping.Custom, Choose: choose})
}

func (d *BoltDeclarer) subscribe(from string, streams []string, spec grouping.Spec) *BoltDeclarer {
	if len(streams) == 0 {
		streams = []string{""}
	}
	d.latest = len(d.common.Inputs)
	for _, stream := range streams {
		if spec.Kind == grouping.Direct || spec.Kind == grouping.Custom {
			d.entry.inCode[len(d.common.Inputs)] = spec
		}
		d.common.Inputs = append(d.common.Inputs, inputSetting{From: from, Stream: stream, Grouping: string(spec.Kind), Fields: slices.Clone(spec.Fields)})
	}
	return d
}
