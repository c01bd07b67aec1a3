package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/galestream/gale/topology/value"
)

// source is the JSON of an object, and the members that have been read from it. It never changes,
// so an object shares it with its copies. A member that is an object or an array is then the same
// one in all of them, as JavaScript has it.
type source struct {
	text value.Part
	// fields, if set, stands in for text.
	fields Fields

	// read has the members that were asked for. Once the source is complete, it has all, in order.
	read     table
	first    [1]member // room for those, since one is often all that is read
	effort   uint8
	complete bool
}

// A few lookups cost less than a table of all members. One that can follow an index costs least.
const maxEffort, scanEffort, indexEffort = 16, 4, 2

// Fields are the members of an object that Go provides.
type Fields interface {
	Names() []string
	// Field is called when a member is first read, which may be in a later run.
	Field(name string) goja.Value
}

// find returns a member, or nil.
func (s *source) find(r *Runtime, name string) *member {
	if m := s.read.find(name); m != nil || s.complete {
		return m
	}
	if s.fields != nil {
		if !slices.Contains(s.fields.Names(), name) {
			return nil
		}
		live := s.fields.Field(name)
		m := s.add(name)
		m.live = live
		return m
	}
	if s.effort >= maxEffort {
		s.readAll(r)
		return s.read.find(name)
	}
	if s.text.Place != 0 {
		s.effort += indexEffort
	} else {
		s.effort += scanEffort
	}
	part := s.text.Member(name)
	if part.Text == "" {
		return nil
	}
	m := s.add(name)
	m.text, m.place = part.Text, part.Place
	return m
}

func (s *source) add(name string) *member {
	if s.read.members == nil {
		s.read.members = s.first[:0]
	}
	return s.read.add(name)
}

// readAll makes the source complete. A repeated name has its first place and its last value.
func (s *source) readAll(r *Runtime) {
	if s.complete {
		return
	}
	list := r.lists.take()
	if s.fields != nil {
		for _, name := range s.fields.Names() {
			list = append(list, *s.find(r, name))
		}
	} else {
		for name, part := range s.text.Members() {
			list = append(list, member{name: name, text: part.Text, place: part.Place})
		}
	}
	all := table{members: make([]member, 0, len(list))}
	for i := range list {
		m := all.find(list[i].name)
		if m == nil {
			m = all.add(list[i].name)
		}
		m.text, m.place = list[i].text, list[i].place
	}
	for _, m := range s.read.members {
		*all.find(m.name) = m
	}
	s.read, s.complete = all, true
	r.lists.giveBack(list)
}

// list appends the members in order, each name once. Those that have no text to say what they hold have a value.
func (s *source) list(r *Runtime, list []member) []member {
	if !s.complete && s.fields == nil {
		if all, ok := s.scan(list); ok {
			return all
		}
	}
	s.readAll(r)
	for i := range s.read.members {
		list = append(list, s.read.members[i].listed())
	}
	return list
}

// scan is list without a table. It reports false if a name may be repeated.
func (s *source) scan(list []member) (_ []member, ok bool) {
	var names nameFilter
	before := len(list)
	for name, part := range s.text.Members() {
		if !names.add(name) {
			clear(list[before:])
			return nil, false
		}
		list = append(list, member{name: name, text: part.Text})
		if isContainer(part.Text) {
			if m := s.read.find(name); m != nil {
				list[len(list)-1] = m.listed()
			}
		}
	}
	return list, true
}

func (s *source) untouched() bool {
	for i := range s.read.members {
		if !s.read.members[i].untouched() {
			return false
		}
	}
	return s.fields == nil
}

func isContainer(text string) bool { return text[0] == '{' || text[0] == '[' }

// value returns what a script is given for the member, or nil if that has no text either.
func (m *member) value(r *Runtime) goja.Value {
	if m.live == nil && m.text != "" {
		m.live, m.inner = r.decode(value.Part{Text: m.text, Place: m.place})
	}
	return m.live
}

// untouched reports whether the text still says what the member holds.
func (m *member) untouched() bool { return m.text != "" && (m.inner == nil || m.inner.untouched()) }

// listed returns the member with its text if that is untouched, and otherwise with its value.
func (m *member) listed() member {
	if m.untouched() {
		return member{name: m.name, text: m.text}
	}
	return member{name: m.name, live: m.live}
}

// lists keeps the slices that members are listed in. Objects nest, so several may be in use.
type lists [][]member

func (l *lists) take() (list []member) {
	if last := len(*l) - 1; last >= 0 {
		list, *l = (*l)[last], (*l)[:last]
	}
	return list
}

func (l *lists) giveBack(list []member) {
	const most, longest = 8, 1024
	if len(*l) < most && cap(list) <= longest {
		clear(list)
		*l = append(*l, list[:0])
	}
}
