package jq

import (
	"strings"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

// condition decides a test such as .body.kind == "bid" without a machine, which takes longer to set up
// than the test does. It is not sure if the member is missing or unusual, or if the test would fail.
type condition func(in value.Value) (met, sure bool)

// comparison returns the condition of a chain of names and a constant, or nil.
func comparison(left, right *node, wanted builtin.Relation) condition {
	names := left.names
	if names == nil || right.constant == nil {
		return nil
	}
	if number, isShort := right.constant.ShortNumber(); isShort {
		return func(in value.Value) (met, sure bool) {
			member, sure := data.Raw(value.Part{Text: in.Get(names...).JSON()}).ShortNumber()
			return sure && wanted.Has(data.CompareNumbers(nil, member, number)), sure
		}
	}
	text, isText := right.fixedText()
	if !isText || wanted != builtin.Equal && wanted != builtin.Less|builtin.Greater {
		return nil
	}
	return ofText(names, func(member string) bool { return (member == text) == (wanted == builtin.Equal) })
}

// ofText returns the condition of a chain of names that leads to text, or nil if either is nil.
func ofText(names []string, test func(string) bool) condition {
	if names == nil || test == nil {
		return nil
	}
	return func(in value.Value) (met, sure bool) {
		member := in.Get(names...).JSON()
		sure = member[0] == '"' && strings.IndexByte(member, '\\') < 0
		return sure && test(member[1:len(member)-1]), sure
	}
}

// textTest returns what a call of a built-in function asks of its input, if that is a simple test of text.
func textTest(signature string, args []*node) func(string) bool {
	has := map[string]func(s, affix string) bool{"startswith/1": strings.HasPrefix, "endswith/1": strings.HasSuffix}[signature]
	if has == nil {
		return nil
	}
	affix, isText := args[0].fixedText()
	if !isText {
		return nil
	}
	return func(s string) bool { return has(s, affix) }
}

// either returns the condition of and, or of or, or nil. A left side whose truth is decisive gives that.
func either(left, right condition, decisive bool) condition {
	if left == nil || right == nil {
		return nil
	}
	return func(in value.Value) (met, sure bool) {
		if met, sure = left(in); !sure || met == decisive {
			return met, sure
		}
		return right(in)
	}
}
