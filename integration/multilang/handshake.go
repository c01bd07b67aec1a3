package multilang

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// TickSetting is the key of conf by which a bolt asks for ticks, in seconds.
const TickSetting = "topology.tick.tuple.freq.secs"

// stormContext is where a task is in its topology, in the form that Storm gives it.
type stormContext struct {
	TaskID          int                                 `json:"taskid"`
	ComponentID     string                              `json:"componentid"`
	Tasks           map[string]string                   `json:"task->component"`
	Streams         []string                            `json:"streams"`
	OutputFields    map[string][]string                 `json:"stream->outputfields"`
	TargetGroupings map[string]map[string]stormGrouping `json:"stream->target->grouping"`
	SourceGroupings map[string]map[string]stormGrouping `json:"source->stream->grouping"`
	SourceFields    map[string]map[string][]string      `json:"source->stream->fields"`
}

type stormGrouping struct {
	Type   string   `json:"type"`
	Fields []string `json:"fields,omitzero"`
}

func groupingOf(spec grouping.Spec) stormGrouping {
	switch spec.Kind {
	case grouping.Fields, grouping.Global:
		return stormGrouping{"FIELDS", append([]string{}, spec.Fields...)}
	case grouping.PartialKey, grouping.Custom:
		return stormGrouping{Type: "CUSTOM_SERIALIZED"}
	}
	return stormGrouping{Type: strings.ToUpper(string(spec.Kind))}
}

// Handshake returns the first frame for a task's child. conf is the user's configuration, or null.
func Handshake(task *topology.Task, conf value.Value, pidDir string) []byte {
	whole := value.Object(value.Field("topology.name", value.String(task.Topology)))
	for name, member := range conf.Members() {
		whole = whole.With(name, member)
	}
	if bolt := task.Plan.Component(task.Component).Bolt; bolt != nil && bolt.Tick > 0 {
		whole = whole.With(TickSetting, Seconds(bolt))
	}
	context, _ := value.Of(contextOf(task)) // texts and numbers always encode
	return []byte(value.Object(value.Field("conf", whole), value.Field("pidDir", value.String(pidDir)), value.Field("context", context)).JSON() + End)
}

// Seconds returns the time between a bolt's ticks.
func Seconds(bolt *topology.BoltPlan) value.Value {
	return value.Trusted(strconv.FormatFloat(bolt.Tick.Seconds(), 'f', -1, 64))
}

func contextOf(task *topology.Task) stormContext {
	plan, own := task.Plan, task.Plan.Component(task.Component)
	c := stormContext{
		TaskID: plan.FirstTaskID(own.Ref) + task.Index, ComponentID: own.Ref, Streams: own.StreamNames(),
		Tasks: map[string]string{}, OutputFields: map[string][]string{}, SourceFields: map[string]map[string][]string{},
		TargetGroupings: map[string]map[string]stormGrouping{}, SourceGroupings: map[string]map[string]stormGrouping{},
	}
	for _, stream := range own.Streams {
		c.OutputFields[stream.Name] = append([]string{}, stream.Fields...)
	}
	for _, other := range plan.Components {
		for range other.Parallelism {
			c.Tasks[strconv.Itoa(len(c.Tasks)+1)] = other.Ref
		}
		for _, input := range inputsOf(other) {
			if input.From.Component == own.Ref {
				put(c.TargetGroupings, input.From.Stream, other.Ref, groupingOf(input.Grouping))
			}
		}
	}
	for _, input := range inputsOf(own) {
		from := input.From
		put(c.SourceGroupings, from.Component, from.Stream, groupingOf(input.Grouping))
		if fields := InputFields(plan, own, from); fields != nil && namesFitPython(from, fields) {
			put(c.SourceFields, from.Component, from.Stream, fields)
		}
	}
	return c
}

func inputsOf(c *topology.Component) []topology.Input {
	return cmp.Or(c.Bolt, &topology.BoltPlan{}).Inputs
}

func put[V any](table map[string]map[string]V, first, second string, v V) {
	if table[first] == nil {
		table[first] = map[string]V{}
	}
	table[first][second] = v
}

// InputFields returns the names of the values that a bolt gets from one of its inputs, or nil if that stream declares none.
func InputFields(plan *topology.Plan, bolt *topology.Component, from topology.Port) []string {
	if join := bolt.Bolt.Join; join != nil {
		return join.Parents
	}
	if parent := plan.Component(from.Component); parent != nil {
		return parent.Stream(from.Stream).Fields
	}
	return nil
}

var (
	pythonName     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	pythonKeywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except finally for
		from global if import in is lambda nonlocal not or pass raise return try while with yield`)
)

// namesFitPython reports whether pystorm can make a named tuple of a stream. It would end at the start otherwise,
// so such a stream's names are left out, and its values are found by their places.
func namesFitPython(from topology.Port, fields []string) bool {
	return pythonName.MatchString(from.Component+from.Stream) && !slices.ContainsFunc(fields, func(name string) bool {
		return !pythonName.MatchString(name) || slices.Contains(pythonKeywords, name)
	})
}
