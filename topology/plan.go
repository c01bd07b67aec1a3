package topology

import (
	"slices"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
)

// Plan is a valid topology with its types resolved and its defaults filled in.
// It holds no value of a ${VAR}: those are read where a component is opened.
type Plan struct {
	Name string
	// Spec is what the plan was compiled from.
	Spec *Spec
	// Components are the spouts and then the bolts, each after all of its parents.
	Components []*Component
	// Integrations has them all by name, also those that no component names.
	Integrations map[string]*Integration
}

// Callee returns the bolt with that reference, or else that title, or nil.
func (p *Plan) Callee(name string) *Component {
	if c := p.Component(name); c != nil && c.Bolt != nil {
		return c
	}
	for _, c := range p.Components {
		if c.Bolt != nil && c.Title == name && name != "" {
			return c
		}
	}
	return nil
}

// BoltRefs returns the references of the bolts.
func (p *Plan) BoltRefs() (refs []string) {
	for _, c := range p.Components {
		if c.Bolt != nil {
			refs = append(refs, c.Ref)
		}
	}
	return refs
}

// Component returns the component with that reference, or nil.
func (p *Plan) Component(ref string) *Component {
	for _, c := range p.Components {
		if c.Ref == ref {
			return c
		}
	}
	return nil
}

// Component is one spout or bolt of a [Plan]. Exactly one of Spout and Bolt is set.
//
// It has each common setting as a field, such as Type, Title and Placement, and so do
// [SpoutPlan] and [BoltPlan]. The fields that are listed here take the place of those
// settings which compiling turns into something else.
type Component struct {
	componentSettings
	Ref         string
	Parallelism int
	// Integration is nil if the type needs none.
	Integration *Integration
	// Streams are the declared ones, with the fields of those that pass their
	// inputs filled in, and then a spout's end stream or a join's unmatched one,
	// and last the error stream.
	Streams []Stream
	// DeadLetter is false if failures go to the error stream alone.
	DeadLetter bool

	Spout *SpoutPlan
	Bolt  *BoltPlan

	unopened unopened
	// own are a bolt's streams as its type declares them.
	own []Stream
	// keeping is that of a type that is [Stateful].
	keeping *Keeping
	// origins has the answers of [Plan.Origins] by stream.
	origins map[string][]Port
}

// StartsPrograms reports whether the component's type runs other programs.
func (c *Component) StartsPrograms() bool {
	return c.Spout != nil && c.Spout.Info.StartsPrograms || c.Bolt != nil && c.Bolt.Info.StartsPrograms
}

func (c *Component) directs() bool {
	return c.Spout != nil && c.Spout.Info.Directs || c.Bolt != nil && c.Bolt.Info.Directs
}

// Stream returns the stream of that name, or else one without a name.
func (c *Component) Stream(name string) Stream {
	if i := slices.IndexFunc(c.Streams, func(s Stream) bool { return s.Name == name }); i >= 0 {
		return c.Streams[i]
	}
	return Stream{}
}

// StreamNames returns the names of its Streams.
func (c *Component) StreamNames() (names []string) {
	for _, stream := range c.Streams {
		names = append(names, stream.Name)
	}
	return names
}

// Configure decodes a config with the variables that env finds, and also returns
// the secrets in it. Its error names each variable that is not set.
type Configure[C any] func(env setting.Env) (config C, secrets []string, err error)

// Integration is one named connection of a [Plan].
type Integration struct {
	Name, Type string
	Configure  Configure[IntegrationConfig]
}

// SpoutPlan is the part of a [Component] that only spouts have.
type SpoutPlan struct {
	spoutSettings
	Info       SpoutInfo
	MaxPending int
	// QuickPending is as in [Task].
	QuickPending int
	// After, if set, is what it waits for. An empty Stream means any event.
	After     Port
	Configure Configure[SpoutConfig]
	// Bookmark is zero unless the type is [Bookmarked].
	Bookmark Bookmark
}

// BoltPlan is the part of a [Component] that only bolts have.
type BoltPlan struct {
	boltSettings
	Info   BoltInfo
	Inputs []Input
	// Timeout limits one Execute. Zero means no limit.
	Timeout time.Duration
	// Concurrency is at least 1.
	Concurrency int
	Configure   Configure[BoltConfig]
	// Script is nil if the bolt has none.
	Script    *Script
	BatchSize int
	// State and Join are nil if the bolt has none.
	State *StatePlan
	Join  *JoinPlan
}

// HasValues reports whether the bolt has state that can be read.
func (b *BoltPlan) HasValues() bool { return b.State != nil && !b.State.OnlyIDs }

// StatePlan is the keyed state of a bolt. Unless it has its own key, its inputs all
// have the fields grouping, with as many fields each, or all the global one. With a
// join, only the first input counts.
type StatePlan struct {
	// Keeping is that of the bolt's type, with the setting state on top.
	Keeping
	// Expires says that the type itself goes by event time, and so lets its values expire by it.
	Expires bool
	// Spread says that its tuples have [AnyKey].
	Spread bool
	// OnlyIDs says that it has no values, and only serves exactly_once, by remembering the tuples' ids.
	OnlyIDs bool
	// Afresh says that its spouts read their input again in a fresh run, which then
	// begins without state.
	Afresh bool
	// Signature differs for state that has other keys, another shape, or timers by another time.
	Signature string
}

// JoinPlan is the join of a bolt's inputs.
type JoinPlan struct {
	// Key, if set, pairs by value.
	Key    expr.Selector
	Within time.Duration
	// Parents are the references, in the order of the inputs, each once.
	Parents []string
	// Families has the indexes of the Parents that descend from the same messages,
	// each in one family. With a Key there is one.
	Families [][]int
	// Forks has a port for each family. Unless it is zero, the family is paired by its row there.
	Forks []Port
	// Signature differs for a join of other parents, or by another key.
	Signature string
}

// UnmatchedStream carries the events that a bolt's join found no partners for. Each gains the
// field UnmatchedParent, with the reference of its parent, unless it has a field of that name.
const UnmatchedStream, UnmatchedParent = "unmatched", "parent"

// Input is a bolt's subscription to one stream.
type Input struct {
	From     Port
	Grouping grouping.Spec
	// Durable puts a stored queue on the edge, which takes no more at MaxBacklog bytes.
	Durable    bool
	MaxBacklog int64
}

// RetryPolicy says how a bolt treats failures that may pass.
type RetryPolicy struct {
	Attempts   int           `gale:"attempts" default:"8" min:"1" doc:"How many times a tuple that might work later is run, the first included."`
	Backoff    time.Duration `gale:"backoff" default:"200ms" min:"1ms" doc:"The wait after the first failure. It doubles after each further one."`
	MaxBackoff time.Duration `gale:"max_backoff" default:"30s" min:"1ms" doc:"The longest wait between two tries."`
	MaxWait    time.Duration `gale:"max_wait" doc:"How long a tuple waits for an unavailable destination before it becomes a dead letter. Without it there is no limit."`
}
