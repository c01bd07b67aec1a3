package data

import (
	"math"
	"unicode/utf8"

	"github.com/galestream/gale/topology/value"
)

var indexing, iterating = NewOriginal(".[$a]"), NewOriginal(".[]")

// IsName reports whether [value.Value.Find] takes a name only for that of a member, as jq does.
func IsName(name string) bool { return name == "" || name[0] > '9' }

// Fields is .a.b.c, for names of which [IsName] is true.
func Fields(r *Run, v Value, names []string) Value {
	for i, name := range names {
		if v.form() == formRawObject && v.isIndexed() {
			v = Raw(v.part().Member(name))
			continue
		}
		// One scan follows all the names, without looking for the end of each object on the way.
		if v.tag == uint64(formRawObject) && i+1 < len(names) && r.opened.of(r, v).mayScan(r, v) {
			if found, ok := value.Trusted(v.text()).Find(names[i:]...); ok {
				return Raw(value.Part{Text: found.JSON()})
			}
		}
		if v = Field(r, v, name); v.Absent() {
			break
		}
	}
	return v
}

// Field is .name.
func Field(r *Run, v Value, name string) Value {
	switch v.form() {
	case formRawObject, formObject:
		member, _ := v.Member(r, name)
		return member
	case formNull:
		return Null
	case formLocated:
		return Index(r, v, String(name))
	}
	return r.Refuse(indexing, v, String(name))
}

// Index is .[key].
func Index(r *Run, v, key Value) Value {
	if v.form() == formLocated {
		return v.step(r, key, Index(r, v.Bare(), key))
	}
	switch kind := v.Kind(); key.Kind() {
	case value.KindString:
		name, _ := key.Text(r)
		return Field(r, v, name)
	case value.KindNull, value.KindBool:
	case value.KindNumber:
		switch at, _ := key.Whole(r); kind {
		case value.KindNull:
			return Null
		case value.KindArray:
			return element(r, v, at)
		case value.KindString:
			return character(r, v, at)
		}
	case value.KindArray:
		switch kind {
		case value.KindNull:
			return Null
		case value.KindArray:
			return Array(Occurrences(r, v.Elements(r), key.Elements(r)))
		}
	case value.KindObject:
		if part := slice(r, v, key); !part.Absent() {
			return part
		}
	}
	return r.Refuse(indexing, v, key)
}

func element(r *Run, array Value, at int) Value {
	var elements []Value
	if array.form() == formArray {
		elements = array.elements()
	} else if o := r.opened.of(r, array); o.isOpen {
		elements = o.elements
	} else if at >= 0 && o.mayScan(r, array) {
		for i, element := range value.Trusted(array.text()).Elements() {
			if i == at {
				return Raw(value.Part{Text: element.JSON()})
			}
		}
	} else {
		elements = o.open(r, array).elements
	}
	if at < 0 {
		at += len(elements)
	}
	if at < 0 || at >= len(elements) {
		return Null
	}
	return elements[at]
}

func character(r *Run, v Value, at int) Value {
	text, _ := v.Text(r)
	if at < 0 {
		at += utf8.RuneCountInString(text)
	}
	for _, c := range text {
		if at--; at == -1 {
			return String(string(c))
		}
	}
	return Null
}

// Occurrences returns the indexes at which a run of elements starts in another.
func Occurrences(r *Run, elements, wanted []Value) []Value {
	mark := r.Mark()
	for i := 0; len(wanted) > 0 && i+len(wanted) <= len(elements); i++ {
		if compareElements(r, elements[i:i+len(wanted)], wanted) == 0 {
			r.Push(Int(i))
		}
	}
	return r.Collect(mark)
}

// SliceKey returns the key that stands for [start:end] in a path.
func SliceKey(r *Run, start, end Value) Value {
	members := r.NewMembers(2)
	members[0], members[1] = Member{"end", end}, Member{"start", start}
	return Object(members)
}

func slice(r *Run, v, key Value) Value {
	switch v.Kind() {
	case value.KindNull:
		return Null
	case value.KindArray:
		elements := v.Elements(r)
		if start, end, ok := bounds(r, key, len(elements)); ok {
			return Array(elements[start:end]).ownedBy(v.owner())
		}
	case value.KindString:
		text, _ := v.Text(r)
		length := utf8.RuneCountInString(text)
		start, end, ok := bounds(r, key, length)
		switch {
		case !ok:
		case end-start == length:
			return v
		case length == len(text):
			return String(text[start:end])
		default:
			text = text[offsetOf(text, start):]
			return String(text[:offsetOf(text, end-start)])
		}
	}
	return Refused
}

// offsetOf returns where the nth character starts.
func offsetOf(text string, n int) int {
	for at := range text {
		if n--; n < 0 {
			return at
		}
	}
	return len(text)
}

// bounds reads the key of a slice of so many items. A fraction widens the slice.
func bounds(r *Run, key Value, length int) (start, end int, ok bool) {
	from, hasStart := key.Member(r, "start")
	to, hasEnd := key.Member(r, "end")
	first, startIsNumber := from.Float(r)
	last, endIsNumber := to.Float(r)
	if !hasStart || !hasEnd || !startIsNumber && !from.IsNull() || !endIsNumber && !to.IsNull() {
		return 0, 0, false
	}
	within := func(at float64, least int) int {
		if at < 0 {
			at += float64(length)
		}
		return min(max(Truncate(at), least), length)
	}
	start, end = within(math.Floor(first), 0), length
	if endIsNumber && (last <= -1 || last >= 0) {
		end = within(math.Ceil(last), start)
	}
	return start, end, true
}

// Iterate is .[]. It reports false if yield does, or if it has failed.
func Iterate(r *Run, v Value, yield func(Value) bool) bool {
	switch bare := v.Bare(); {
	case v.form() == formRawArray:
		r.SpendBytes(int(v.n))
		for _, element := range value.Trusted(v.text()).Elements() {
			if r.Spend(1); !yield(Raw(value.Part{Text: element.JSON()})) {
				return false
			}
		}
	case bare.Kind() == value.KindArray:
		for i, element := range bare.Elements(r) {
			if r.Spend(1); !yield(v.step(r, Int(i), element)) {
				return false
			}
		}
	case bare.Kind() == value.KindObject:
		for _, m := range bare.Members(r) {
			if r.Spend(1); !yield(v.step(r, String(m.Name), m.Value)) {
				return false
			}
		}
	default:
		r.Refuse(iterating, bare)
		return false
	}
	return true
}
