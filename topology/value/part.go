package value

import (
	"iter"
	"math"
	"slices"
	"unsafe"
)

// Part is a value that remembers its place in the index of the message that it is from. So a
// lookup in a part of a tuple's fields is as quick as one from their top.
type Part struct {
	// Text is the value's JSON, or "" for a member that is missing.
	Text string
	// Place is zero if there is no index. It must be used only with the Text that it came with.
	Place uint32
}

// The Place of an object within a message is how far its entry lies before its text. aroundMessage
// is the Place of the fields themselves, which have no entry unless they are a built object.
const aroundMessage, builtObject = 1, entryBytes

// Part returns v with its index, if it has one.
func (v Value) Part() Part {
	if !math.Signbit(v.mark) {
		return Part{Text: v.JSON()}
	}
	if offset, _, _ := v.entry(1); offset == 0 {
		return Part{v.raw, builtObject}
	}
	return Part{v.raw, aroundMessage}
}

// Value returns p, which must not be missing, as a value. That has an index only if p is the whole of one that had.
func (p Part) Value() Value {
	if p.Place == aroundMessage || p.Place == builtObject {
		return Value{p.Text, math.Copysign(0, -1)}
	}
	return Trusted(p.Text)
}

// entries returns a value whose first entry is that of p, and the message that p is in, up to p's end.
func (p Part) entries() (index Value, message string, within int) {
	text := unsafe.Pointer(unsafe.StringData(p.Text))
	index.raw = unsafe.String((*byte)(unsafe.Add(text, entryBytes-int(p.Place))), 1)
	_, end, within := index.entry(1)
	return index, unsafe.String((*byte)(unsafe.Add(text, len(p.Text)-end)), end), within
}

// partOf returns the text of v's nth entry as a part.
func (v Value) partOf(n int, text string) Part {
	if _, _, within := v.entry(n); within == 0 {
		return Part{Text: text}
	}
	return Part{text, uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))-uintptr(unsafe.Pointer(unsafe.StringData(v.raw)))) + uint32(n*entryBytes)}
}

// Width bounds the number of steps that [Part.Member] takes.
func (p Part) Width() int {
	switch p.Place {
	case 0:
		return len(p.Text)
	case aroundMessage:
		return 1
	}
	_, _, within := p.entries()
	return within
}

// Member returns the last member of that name in p, which must be an object.
func (p Part) Member(name string) Part {
	if p.Place > aroundMessage {
		index, message, within := p.entries()
		n, start := index.member(message, 2, 1+within, name)
		if n == 0 {
			return Part{}
		}
		_, end, _ := index.entry(n)
		return index.partOf(n, message[start:end])
	}
	if p.Place == aroundMessage {
		index := Value{raw: p.Text}
		offset, size, _ := index.entry(1)
		if offset == len(`{"":`)+len(name) && plainlyNames(p.Text, 1, name) { // as in {"body":
			return index.partOf(1, p.Text[offset:offset+size])
		}
		for other, member := range p.Members() { // no name is there twice
			if other == name {
				return member
			}
		}
		return Part{}
	}
	text, _ := scan(p.Text, 0, []string{name})
	return Part{Text: text}
}

// Members is [Value.Members] for p, which must be an object.
func (p Part) Members() iter.Seq2[string, Part] {
	return func(yield func(string, Part) bool) {
		if p.Place > aroundMessage {
			p.indexedMembers(yield)
		} else {
			p.scannedMembers(yield)
		}
	}
}

func (p Part) indexedMembers(yield func(string, Part) bool) {
	index, message, within := p.entries()
	lastFirst := make([]int32, 0, 32)
	for n := 2; n <= 1+within; {
		_, _, inner := index.entry(n)
		lastFirst, n = append(lastFirst, int32(n)), n+1+inner
	}
	for _, n := range slices.Backward(lastFirst) {
		at, end, _ := index.entry(int(n))
		name, after := nameAt(message, at)
		if !yield(name, index.partOf(int(n), message[nextToken(message, after):end])) {
			return
		}
	}
}

func (p Part) scannedMembers(yield func(string, Part) bool) {
	s, index, offset, size := p.Text, Value{raw: p.Text}, 0, 0
	if p.Place == aroundMessage {
		offset, size, _ = index.entry(1)
	}
	for i := nextToken(s, 1); s[i] == '"'; {
		name, after := nameAt(s, i)
		var member Part
		if i = nextToken(s, after); i == offset {
			member = index.partOf(1, s[i:i+size])
		} else {
			member.Text = s[i:valueEnd(s, i)]
		}
		if !yield(name, member) {
			return
		}
		i = nextToken(s, i+len(member.Text))
	}
}

// nameAt returns the name that starts at s[open], and where it ends.
func nameAt(s string, open int) (name string, end int) {
	for end = open + 1; s[end] != '"'; end++ {
		if s[end] == '\\' {
			end = stringEnd(s, open)
			return unquote(s[open:end]), end
		}
	}
	return s[open+1 : end], end + 1
}
