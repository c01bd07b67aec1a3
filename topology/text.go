package topology

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/value"
)

// TextSource is a [SpoutConfig] or a [BoltConfig] that knows which parts of its tuples are
// text whatever they spell, as the columns of a CSV file are. [Compile] refuses an expression
// downstream that takes such a part for a number or a boolean.
type TextSource interface {
	// TextAt reports whether the part at a path, such as {"body", "total"}, is text
	// in every tuple of a stream that has it.
	TextAt(stream string, path []string) (Text, bool)
}

// Text describes a part of a tuple that is text.
type Text struct {
	// TypedBy names the setting, a map from names to number, boolean or string, in which the
	// part could have been given a type. If it is empty the part is meant to be text, and so
	// an expression may also order it, and use it as a condition to see whether it is there.
	TypedBy string
	// KeptBy is set if the source withholds the part, as it may a credential, so that any use of
	// it is refused. It names the setting, a list of names, that would keep the part.
	KeptBy string
}

// Enricher is a [BoltConfig] that may emit its input with one more field, as a lookup does.
type Enricher interface {
	// Adds returns that field, or "" if the bolt emits something else.
	Adds() string
}

// sourcedText is a [Text] and the component that it comes from.
type sourcedText struct {
	Text
	from string
}

// textOn returns nil unless the part at a path is known to be text on one of the node's streams.
func (n *node) textOn(stream string, path []string) *sourcedText {
	key := pointer(append([]string{stream}, path...))
	if text, asked := n.texts[key]; asked {
		return text
	}
	if n.texts == nil {
		n.texts = map[string]*sourcedText{}
	}
	n.texts[key] = nil // which ends the search around a cycle
	n.texts[key] = n.findText(stream, path)
	return n.texts[key]
}

func (n *node) findText(stream string, path []string) *sourcedText {
	declared, bolt := n.component.Stream(stream), n.component.Bolt
	switch {
	case declared.Name == "" || stream == ErrorStream || stream == EndStream && bolt == nil || bolt != nil && bolt.Script != nil:
		return nil
	case stream == UnmatchedStream && n.component.join() != nil:
		return n.textFrom("", path)
	case stream == DefaultStream && n.pairs():
		return n.textFrom(path[0], path[1:])
	case declared.Passes:
		return n.textIn(path)
	}
	if source, ok := n.config.(TextSource); ok {
		if text, isText := source.TextAt(stream, path); isText {
			return &sourcedText{text, n.Name}
		}
	}
	if enricher, ok := n.config.(Enricher); ok && enricher.Adds() != "" && enricher.Adds() != path[0] {
		return n.textIn(path)
	}
	return nil
}

// textIn is textOn for the tuples that a bolt is given. With a join, their fields are its parents.
func (n *node) textIn(path []string) *sourcedText {
	if n.component.join() != nil {
		return n.textFrom(path[0], path[1:])
	}
	return n.textFrom("", path)
}

// textFrom is textOn for all that a bolt reads of one parent, or of all its parents if that is "".
func (n *node) textFrom(parent string, path []string) (text *sourcedText) {
	for _, in := range n.inputs {
		if parent != "" && in.From.Component != parent {
			continue
		}
		from := n.byRef[in.From.Component]
		if from == nil || len(path) == 0 {
			return nil
		}
		one := from.textOn(in.From.Stream, path)
		if one == nil {
			return nil
		}
		if text == nil || one.Text != (Text{}) {
			text = one
		}
	}
	return text
}

// checkText refuses the bolt's expressions that take text for something else.
func (n *node) checkText() {
	if !n.inputsKnown() || !n.sound("join") || n.misspells("join") {
		return
	}
	reported := map[string]bool{}
	for _, use := range n.fieldUses {
		if use.As == 0 {
			continue
		}
		path := append([]string{use.Field}, use.Members...)
		text, written := n.textIn(path), use.Root+"."+strings.Join(path, ".")
		if use.Parent != "" {
			text, written = n.textFrom(use.Parent, path), ".source."+use.Parent+written
		}
		key := pointer(append(slices.Clip(use.Path), written))
		if text == nil || reported[key] || text.allows(use.As) {
			continue
		}
		reported[key] = true
		n.failf(use.Path, "%s", text.misuse(use, words.Quote(written), path[len(path)-1]))
	}
}

// allows reports whether an expression may use the text in that way.
func (t Text) allows(as expr.Demand) bool {
	return t.KeptBy == "" && (as == expr.AsItIs || t.TypedBy == "" && (as == expr.AsCondition || as == expr.AsOrdered))
}

var plainKey = regexp.MustCompile(`^\w+$`)

// misuse says what is wrong with a use of the text, which has that name, and what to write.
func (t *sourcedText) misuse(use expr.FieldUse, written, name string) string {
	if t.KeptBy != "" {
		return fmt.Sprintf("reads %s, but %q keeps that credential out of its tuples; write %s: [%s] in %[2]q", written, t.from, t.KeptBy, name)
	}
	wrong, kind, instead := "uses %s as a number, but %q gives it as text", "number", "convert it with tonumber"
	switch {
	case use.As == expr.AsBoolean:
		wrong, kind, instead = "compares %s with a boolean, but %q gives it as text", "boolean", `compare it with text, such as "true"`
	case use.As == expr.AsCondition:
		wrong, kind, instead = `uses %s as a condition, but %q gives it as text, which is true even if it is "false" or empty`, "boolean", `compare it, as in == "true" or != ""`
	case use.As == expr.AsOrdered:
		wrong, instead = `orders %s, but %q gives it as text, in which "9" is above "10"`, "give it the type string there if it is text, such as a date"
	case use.Root != "":
		instead = "convert it with Number()"
	}
	if t.TypedBy != "" {
		if !plainKey.MatchString(name) {
			name = value.String(name).JSON()
		}
		instead = fmt.Sprintf("write %s: {%s: %s} in %q, or %s", t.TypedBy, name, kind, t.from, instead)
	}
	return fmt.Sprintf(wrong, written, t.from) + "; " + instead
}
