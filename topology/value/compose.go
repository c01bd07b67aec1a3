package value

import "strings"

// Member is one name and value of an object.
type Member struct {
	Name  string
	Value Value
}

// Field returns a [Member], for use with [Object].
func Field(name string, v Value) Member { return Member{name, v} }

// Object returns an object with the given members, in that order.
func Object(members ...Member) Value {
	size := 2
	for _, m := range members {
		size += len(m.Name) + m.Value.Size() + len(`"":,`)
	}
	room := indexBytes(len(members), size)
	data, starts := append(make([]byte, room, room+size), '{'), make([]int, 0, 16)
	for i, m := range members {
		if i > 0 {
			data = append(data, ',')
		}
		starts = append(starts, len(data)-room)
		data = append(append(AppendString(data, m.Name), ':'), m.Value.JSON()...)
	}
	return withIndex(append(data, '}'), room, starts)
}

// Array returns an array of the given elements.
func Array(elements ...Value) Value {
	size := 2
	for _, element := range elements {
		size += element.Size() + len(",")
	}
	var text strings.Builder
	text.Grow(size)
	text.WriteByte('[')
	for i, element := range elements {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(element.JSON())
	}
	text.WriteByte(']')
	return Value{raw: text.String()}
}

// With returns the object v with one member replaced, or added at the end.
func (v Value) With(name string, member Value) Value {
	if v.Kind() != KindObject {
		v = Object()
	}
	members, replaced := make([]Member, 0, 16), false
	for n, part := range v.Part().Members() {
		m := Trusted(part.Text)
		if n == name {
			m, replaced = member, true
		}
		members = append(members, Member{n, m})
	}
	if !replaced {
		members = append(members, Member{name, member})
	}
	return Object(members...)
}
