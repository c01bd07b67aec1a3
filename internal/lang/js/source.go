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
	text value.Value
	// fields, if set, stands in for text.
	fields Fields
	// outer is set if text is the member of that name of an object with an index, or of one within that.
	outer *source
	name  string

	// read has the members that were asked for. Once the source is complete, it has all, in order.
	read     table
	first    [1]member // room for those, since one is often all that is read
	effort   uint8
	complete bool
}

// A few lookups cost less than a table of all members. One that can follow an index costs least.
const maxEffort, scanEffort, indexEffort = 16, 4, 1

// Fields are the members of an object that Go provides.
type Fields interface {
	Names() []string
	// Field is called when a member is first read, which may be in a later run.
	Field(name string) goja.Value
}

func (s *source) indexed() bool { return s.outer != nil || s.text.HasIndex() }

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
		m := s.add(name, "")
		m.live = live
		return m
	}
	if s.effort >= maxEffort {
		s.readAll(r)
		return s.read.find(name)
	}
	if text, ok := s.lookup(name); ok {
		return s.add(name, text.JSON())
	}
	return nil
}

// lookup starts at the top of a row that has an index, since a part of the row has none.
func (s *source) lookup(name string) (value.Value, bool) {
	if !s.indexed() {
		s.effort += scanEffort
		return s.text.Find(name)
	}
	s.effort += indexEffort
	var room [6]string
	path := append(room[:0], name)
	for ; s.outer != nil; s = s.outer {
		path = append(path, s.name)
	}
	slices.Reverse(path)
	return s.text.Find(path...)
}

func (s *source) add(name, text string) *member {
	if s.read.members == nil {
		s.read.members = s.first[:0]
	}
	m := s.read.add(name)
	m.text = text
	return m
}

// value returns what a script is given for one of the source's members.
func (s *source) value(r *Runtime, m *member) goja.Value {
	if m.live == nil {
		m.live, m.inner = r.decode(value.Trusted(m.text))
		if o, ok := m.inner.(*object); ok && s.indexed() {
			o.source.outer, o.source.name = s, m.name
		}
	}
	return m.live
}

// readAll makes the source complete. A repeated name has its first place and its last value.
func (s *source) readAll(r *Runtime) {
	if s.complete {
		return
	}
	list := r.lists.take()
	for name, text := range s.text.Members() {
		list = append(list, member{name: name, text: text.JSON()})
	}
	if s.fields != nil {
		for _, name := range s.fields.Names() {
			list = append(list, *s.find(r, name))
		}
	}
	all := table{members: make([]member, 0, len(list))}
	for i := range list {
		m := all.find(list[i].name)
		if m == nil {
			m = all.add(list[i].name)
		}
		m.text = list[i].text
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
	for name, text := range s.text.Members() {
		if !names.add(name) {
			clear(list[before:])
			return nil, false
		}
		list = append(list, member{name: name, text: text.JSON()})
		if text.Kind() >= value.KindArray {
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
