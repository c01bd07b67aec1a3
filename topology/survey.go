package topology

import (
	"cmp"
	"errors"
	"slices"

	"github.com/galestream/gale/topology/internal/yamlfile"
	"github.com/galestream/gale/topology/setting"
)

// Survey is [Compile] for an editor. Beside the problems it gives the streams of each
// component whose type is known, by reference, as far as its settings tell them.
func Survey(spec *Spec, reg *Registry) (streams map[string][]Stream, problems Errors) {
	c := reg.compiler(spec)
	_, err := c.compile()
	problems, _ = errors.AsType[Errors](err)
	streams = map[string][]Stream{}
	var visit func(n *node) []Stream
	visit = func(n *node) []Stream {
		if n == nil || n.written == nil {
			return nil
		}
		if _, seen := streams[n.Name]; !seen {
			streams[n.Name] = n.likelyStreams() // before its parents, which a cycle leads back from
			n.passOn(streams[n.Name], visit)
		}
		return streams[n.Name]
	}
	for _, n := range c.nodes {
		visit(n)
	}
	return streams, problems
}

// likelyStreams leaves out those that no input could name.
func (n *node) likelyStreams() (likely []Stream) {
	all := n.component.Streams
	switch {
	case n.declared:
	case n.component.Spout != nil:
		all = n.withEnd(n.written())
	case n.component.join() != nil:
		all = append(slices.Clone(n.written()), Stream{Name: UnmatchedStream, Passes: true})
	default:
		all = n.written()
	}
	for _, stream := range all {
		if validName(stream.Name) && stream.Name != ErrorStream && !slices.ContainsFunc(likely, func(s Stream) bool { return s.Name == stream.Name }) {
			likely = append(likely, stream)
		}
	}
	return append(likely, errorStream())
}

// passOn gives the fields of the inputs to the streams that pass them, as read does
// where all is declared.
func (n *node) passOn(streams []Stream, streamsOf func(*node) []Stream) {
	var passed []string
	for _, in := range n.inputs {
		offered := streamsOf(n.byRef[in.From.Component])
		i := slices.IndexFunc(offered, func(s Stream) bool { return s.Name == in.From.Stream })
		if i < 0 || offered[i].Fields == nil {
			passed = nil
			break
		}
		for _, field := range offered[i].Fields {
			if !slices.Contains(passed, field) {
				passed = append(passed, field)
			}
		}
	}
	for i, stream := range streams {
		if join := n.component.join(); stream.Passes && join != nil && stream.Name != UnmatchedStream {
			streams[i].Fields = join.Parents
		} else if stream.Passes {
			streams[i].Fields = passed
		}
	}
}

// Layout says where the scalars and comments of a file's text are, for a program that
// changes some and keeps the rest byte for byte.
type Layout = yamlfile.Layout

// Scalar is one of those.
type Scalar = yamlfile.Scalar

// ReadLayout takes text with line feeds and no byte order mark. Its error is [Errors].
func ReadLayout(file, text string) (Layout, error) {
	layout, problems := yamlfile.ReadLayout(text)
	var errs Errors
	for _, p := range problems {
		errs = append(errs, Error{File: file, Line: p.Line, Column: p.Column, Message: p.Message})
	}
	return layout, errs.sorted()
}

// ValidReference reports whether a spout or bolt can have that reference.
func ValidReference(ref string) bool {
	return len(ref) <= maxNameLength && referencePattern.MatchString(ref)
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
