package builtin

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

func contains(r *data.Run, in, part data.Value) data.Value {
	if in.Kind() != part.Kind() || in.Truthy() != part.Truthy() {
		return data.Refused
	}
	return data.Bool(holds(r, in, part))
}

func holds(r *data.Run, whole, part data.Value) bool {
	if r.Spend(1); whole.Kind() != part.Kind() {
		return false
	}
	r.Descend(3)
	defer r.Ascend(3)
	switch whole.Kind() {
	case value.KindString:
		text, _ := whole.Text(r)
		wanted, _ := part.Text(r)
		return strings.Contains(text, wanted)
	case value.KindArray:
		elements := whole.Elements(r)
		return !slices.ContainsFunc(part.Elements(r), func(wanted data.Value) bool {
			return !slices.ContainsFunc(elements, func(element data.Value) bool { return holds(r, element, wanted) })
		})
	case value.KindObject:
		return !slices.ContainsFunc(part.Members(r), func(wanted data.Member) bool {
			member, found := whole.Member(r, wanted.Name)
			return !found || !holds(r, member, wanted.Value)
		})
	}
	return data.Compare(r, whole, part) == 0
}

func indices(r *data.Run, in, part data.Value) data.Value {
	switch {
	case in.IsNull():
		return data.Null
	case in.Kind() == value.KindArray && part.Kind() == value.KindArray:
		return data.Array(data.Occurrences(r, in.Elements(r), part.Elements(r)))
	case in.Kind() == value.KindArray:
		return data.Array(data.Occurrences(r, in.Elements(r), []data.Value{part}))
	}
	text, wanted, ok := texts(r, in, part)
	if !ok {
		return data.Refused
	}
	mark, characters, isASCII := r.Mark(), 0, utf8.RuneCountInString(text) == len(text)
	for from := 0; wanted != ""; from = 1 { // occurrences may overlap
		at := strings.Index(text[from:], wanted)
		if at < 0 {
			break
		}
		if at += from; isASCII {
			characters += at
		} else {
			characters += utf8.RuneCountInString(text[:at])
		}
		text = text[at:]
		r.SpendBytes(len(wanted))
		r.Push(data.Int(characters))
	}
	return data.Array(r.Collect(mark))
}

func firstIndex(r *data.Run, in, part data.Value) data.Value { return oneIndex(r, in, part, 0) }
func lastIndex(r *data.Run, in, part data.Value) data.Value  { return oneIndex(r, in, part, -1) }

func oneIndex(r *data.Run, in, part data.Value, which int) data.Value {
	all := indices(r, in, part)
	if all.Absent() {
		return all
	}
	return data.Index(r, all, data.Int(which))
}
