package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// input is an [Input] while it is compiled.
type input struct {
	Input
	index int
}

func (in input) at(below ...string) []string {
	return append([]string{"inputs", strconv.Itoa(in.index)}, below...)
}

// WrittenInput is an input as far as it can be read, before it is checked.
type WrittenInput struct {
	From    Port
	Fields  []string
	Durable bool
}

// Inputs returns a bolt's, in the short form or the long.
func (e Entry) Inputs() (inputs []WrittenInput) {
	for _, written := range withLongInputs(e.Settings).Get("inputs").Elements() {
		var in inputSetting
		_, _ = setting.Decode(written, &in, setting.Options{}) // Compile reports the problems
		inputs = append(inputs, WrittenInput{Port{in.From, cmp.Or(in.Stream, DefaultStream)}, in.Fields, in.Durable})
	}
	return inputs
}

// withLongInputs rewrites each short input, "route.large", as {from: route,
// stream: large}, and a lone one as a list.
func withLongInputs(settings value.Value) value.Value {
	inputs := settings.Get("inputs")
	if inputs.IsNull() || inputs.Kind() == value.KindObject {
		return settings
	}
	if inputs.Kind() != value.KindArray {
		inputs = value.Array(inputs)
	}
	var long []value.Value
	for _, in := range inputs.Elements() {
		if in.Kind() == value.KindString || in.Kind() == value.KindNumber {
			from, stream, _ := strings.Cut(in.Plain(), ".")
			in = value.Object(value.Field("from", value.String(from)), value.Field("stream", value.String(stream)))
		}
		long = append(long, in)
	}
	return settings.With("inputs", value.Array(long...))
}

// withLongSwitches rewrites join and state: true as {}, and false as nothing.
func (n *node) withLongSwitches(settings value.Value) value.Value {
	for _, name := range []string{"join", "state"} {
		switch written := settings.Get(name); {
		case written == value.Bool(true):
			settings = settings.With(name, value.Object())
		case written == value.Bool(false):
			settings = settings.With(name, value.Null)
		case !written.IsNull() && written.Kind() != value.KindObject:
			n.report(setting.Problems{{Path: []string{name}, Message: "must be true, false or a map of settings"}})
			settings = settings.With(name, value.Null)
		}
	}
	return settings
}

// subscribe checks what can be said of a bolt's inputs without its parents.
func (n *node) subscribe(inputs []inputSetting) {
	seen := map[Port]bool{}
	for i, written := range inputs {
		in := input{index: i}
		in.From = Port{written.From, cmp.Or(written.Stream, DefaultStream)}
		if !n.sound(in.at()...) {
			continue
		}
		if seen[in.From] {
			n.failf(in.at(), "reads stream %s of %s twice", words.Quote(in.From.Stream), words.Quote(in.From.Component))
			continue
		}
		seen[in.From] = true
		if n.built != nil {
			in.Grouping = n.built.inCode[i]
		}
		if in.Grouping.Kind == "" {
			in.Grouping = n.grouping(in, written)
		} else if in.Grouping.Kind == grouping.Custom && in.Grouping.Choose == nil {
			n.failf(in.at(), "has a custom grouping with no function")
		}
		if in.Durable = written.Durable; in.Durable {
			in.MaxBacklog = int64(given(written.MaxBacklog, DefaultMaxBacklog))
		}
		switch {
		case written.MaxBacklog != nil && !in.Durable:
			n.failf(in.at("max_backlog"), "has a max_backlog on an input that keeps no backlog; add durable: true")
		case in.Durable && in.Grouping.Kind == grouping.Direct:
			n.failf(in.at("durable"), "cannot have a durable input with the direct grouping, because the task that a tuple names may be gone when it leaves the queue")
		}
		n.inputs = append(n.inputs, in)
	}
}

var groupingsInFiles = []string{
	string(grouping.Shuffle), string(grouping.LocalOrShuffle), string(grouping.Fields),
	string(grouping.PartialKey), string(grouping.All), string(grouping.Global), string(grouping.Direct),
}

// grouping returns an input's grouping, or the zero Spec if it is wrong.
func (n *node) grouping(in input, written inputSetting) grouping.Spec {
	kind := grouping.Kind(written.Grouping)
	if kind == "" && written.Fields != nil {
		kind = grouping.Fields
	}
	kind = cmp.Or(kind, grouping.Shuffle)
	switch keyed := kind == grouping.Fields || kind == grouping.PartialKey; {
	case kind == grouping.Custom:
		n.failf(in.at("grouping"), "has the %s grouping, which only a Go program can choose", kind)
	case !slices.Contains(groupingsInFiles, string(kind)):
		n.failf(in.at("grouping"), "has the unknown grouping %s%s", words.Quote(string(kind)), words.Hint(string(kind), "groupings", groupingsInFiles))
	case keyed && len(written.Fields) == 0:
		n.failf(in.at("grouping"), "needs fields for its %s grouping, such as [body.customer]", kind)
	case !keyed && len(written.Fields) > 0:
		n.failf(in.at("fields"), "has fields with the %s grouping; only the fields and partial_key groupings use them", kind)
	default:
		return grouping.Spec{Kind: kind, Fields: written.Fields}
	}
	return grouping.Spec{}
}

// checkKey checks a grouping's paths against the fields of the stream, nil for any.
// A wrong path would be null in every tuple, and send them all to one task.
func (n *node) checkKey(in input, fields []string) {
	for i, path := range in.Grouping.Fields {
		at := in.at("fields", strconv.Itoa(i))
		parts := strings.Split(path, ".")
		switch {
		case slices.Contains(parts, "") || strings.ContainsAny(path, "[]|,\""):
			n.failf(at, "groups by %s, which is not a dotted path such as body.customer or body.items.0", words.Quote(path))
		case fields != nil && !slices.Contains(fields, parts[0]):
			suggestion := ""
			if nearest := words.Nearest(parts[0], fields); nearest != "" {
				suggestion = fmt.Sprintf("; did you mean %q?", nearest+path[len(parts[0]):])
			} else if slices.Contains(fields, "body") {
				suggestion = fmt.Sprintf("; did you mean %q?", "body."+path)
			}
			n.failf(at, "groups by %s, but stream %q of %q has %s%s", words.Quote(path), in.From.Stream, in.From.Component, fieldList(fields), suggestion)
		}
	}
}

func fieldList(fields []string) string {
	switch len(fields) {
	case 0:
		return "no fields"
	case 1:
		return "only the field " + words.Quote(fields[0])
	}
	return "the fields " + words.List(fields, "and")
}
