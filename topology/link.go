package topology

import (
	"slices"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/internal/words"
)

// link checks each input against its parent, and returns the components with
// every parent before its children, and otherwise in written order.
func (c *compiler) link() []*Component {
	var ordered []*Component
	var trail []*node // from a child up through the parents being visited
	done := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if done[n] {
			return
		}
		trail = append(trail, n)
		for _, in := range n.inputs {
			parent := c.byRef[in.From.Component]
			if i := slices.Index(trail, parent); i >= 0 {
				n.refuseCycle(in, trail[i:])
			} else if parent != nil {
				visit(parent)
			}
		}
		trail = trail[:len(trail)-1]
		n.read()
		n.trace()
		done[n] = true
		ordered, c.linked = append(ordered, n.component), append(c.linked, n)
	}
	for _, n := range c.nodes {
		visit(n)
	}
	c.checkFailuresAreRead()
	return ordered
}

// refuseCycle names a cycle in the direction of its tuples. In trail each bolt
// reads the next, and the last, n, reads the first.
func (n *node) refuseCycle(in input, trail []*node) {
	const most = 16
	refs := []string{trail[0].Name}
	for _, member := range slices.Backward(trail) {
		if len(refs) == most {
			refs = append(refs, "...", trail[0].Name)
			break
		}
		refs = append(refs, member.Name)
	}
	n.failf(in.at(), "closes the cycle %s; tuples must flow one way", strings.Join(refs, " -> "))
}

// read checks the inputs of a bolt whose parents are done.
func (n *node) read() {
	parents := parentFields{}
	for _, in := range n.inputs {
		n.checkInput(in)
		parents.add(in.From.Component, n.fieldsOf(in))
		n.checkKey(in, n.fieldsOf(in))
		if n.component.Bolt != nil {
			n.component.Bolt.Inputs = append(n.component.Bolt.Inputs, in.Input)
		}
	}
	n.checkReferences(parents)
	n.checkFieldUses(n.inputFields())
	n.checkText()
	n.passOn()
}

// fieldsOf returns the fields of the stream that an input reads: nil if it has any, or is not known.
func (n *node) fieldsOf(in input) []string {
	if parent := n.byRef[in.From.Component]; parent != nil && parent.declared {
		return parent.component.Stream(in.From.Stream).Fields
	}
	return nil
}

// inputFields is fieldsOf for all inputs together.
func (n *node) inputFields() []string {
	if len(n.inputs) == 0 || !n.sound("inputs") {
		return nil
	}
	all := []string{}
	for _, in := range n.inputs {
		if n.fieldsOf(in) == nil {
			return nil
		}
		all = withFields(all, n.fieldsOf(in))
	}
	return all
}

// passOn gives the fields of the bolt's input to the streams that pass it on. With a join, those are its parents.
func (n *node) passOn() {
	for i, stream := range n.component.Streams {
		switch join := n.component.join(); {
		case stream.Name == DefaultStream && n.pairs():
			n.component.Streams[i].Fields = PairFields(n.ports())
		case !stream.Passes:
		case join != nil && stream.Name == UnmatchedStream && n.inputFields() != nil:
			n.component.Streams[i].Fields = withFields(n.inputFields(), []string{UnmatchedParent})
		case join != nil && stream.Name != UnmatchedStream && n.sound("inputs"):
			n.component.Streams[i].Fields = join.Parents
		default:
			n.component.Streams[i].Fields = n.inputFields()
		}
	}
}

// pairs reports whether the bolt's default stream is known to have a field for each input.
func (n *node) pairs() bool {
	bolt := n.component.Bolt
	return bolt != nil && bolt.Info.Pairs && bolt.Script == nil && len(n.inputs) == 2
}

// withFields appends those of more that fields lacks.
func withFields(fields, more []string) []string {
	for _, field := range more {
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// checkInput refuses an input whose stream does not exist.
func (n *node) checkInput(in input) {
	from, name := in.From.Component, in.From.Stream
	parent := n.byRef[from]
	if parent == nil {
		switch ref, stream, dotted := strings.Cut(from, "."); {
		case dotted && n.byRef[ref] != nil:
			n.failf(in.at("from"), "reads %s; in the long form write from: %s, stream: %s", words.Quote(from), ref, stream)
		case !n.lost[keySpouts]:
			n.failf(in.at("from"), "reads %s, which is no spout or bolt%s", words.Quote(from), hint(n.compiler, from, "references", n.byRef))
		}
		return
	}
	if in.Grouping.Kind == grouping.Direct && n.built == nil && parent.declared && !parent.component.directs() {
		n.failf(in.at("grouping"), "has the direct grouping, but %q is of type %s, which names no task; a shell component or a Go program can", from, parent.component.Type)
	}
	names := parent.component.StreamNames()
	if !parent.declared || slices.Contains(names, name) {
		return
	}
	declared := names[:len(names)-1]
	if parent.component.Spout != nil {
		declared = declared[:len(declared)-1] // without the end stream
	}
	switch {
	case name == EndStream:
		n.failf(in.at("stream"), "reads stream %q of the bolt %q, but only spouts have an end; read that of a spout before it", name, from)
	case name == UnmatchedStream && parent.component.Bolt != nil:
		if parent.sound("join") && !parent.misspells("join") {
			n.failf(in.at("stream"), "reads stream %q of %q, which has no join", name, from)
		}
	case len(declared) == 0 && parent.component.Spout != nil:
		n.failf(in.at("stream"), "reads %q, which emits no messages; it has only the streams %q and %q", from, EndStream, ErrorStream)
	case len(declared) == 0:
		n.failf(in.at("stream"), "reads %q, which emits nothing but its failures, on the stream %q", from, ErrorStream)
	case name == DefaultStream:
		n.failf(in.at("stream"), "reads %q, which has no default stream; name one of its streams: %s", from, words.List(declared, "or"))
	default:
		n.failf(in.at("stream"), "reads stream %s of %q, which declares %s%s", words.Quote(name), from, words.List(declared, "and"), words.Suggest(name, names))
	}
}

// readOn returns the components of which some bolt reads such a stream.
func (c *compiler) readOn(such func(stream string) bool) map[string]bool {
	read := map[string]bool{}
	for _, n := range c.nodes {
		for _, in := range n.inputs {
			if such(in.From.Stream) {
				read[in.From.Component] = true
			}
		}
	}
	return read
}

// checkFailuresAreRead refuses a component whose failures would go nowhere.
func (c *compiler) checkFailuresAreRead() {
	read := c.readOn(func(stream string) bool { return stream == ErrorStream })
	for _, n := range c.nodes {
		if n.has("dead_letter") && !n.component.DeadLetter && !read[n.Name] {
			n.failf([]string{"dead_letter"}, "has dead_letter: false, but no bolt reads %s.%s, so its failures would be lost", n.Name, ErrorStream)
		}
	}
}

// checkMessagesAreRead refuses a spout that would empty its source for nobody.
func (c *compiler) checkMessagesAreRead() {
	read := c.readOn(func(stream string) bool { return stream != ErrorStream })
	for _, n := range c.nodes {
		if spout := n.component.Spout; spout != nil && spout.Info.Consumes && n.calls == "" && !read[n.Name] {
			n.failf(nil, "is in no bolt's inputs, so its messages would be lost; to drop them on purpose, give them to a bolt of type discard")
		}
	}
}
