package data

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/galestream/gale/topology/value"
)

// Elements returns the elements of an array, and nil for any other kind. The caller must not change them.
func (v Value) Elements(r *Run) []Value {
	switch v.form() {
	case formArray:
		r.Spend(int(v.n >> 2))
		return v.elements()
	case formRawArray:
		return r.opened.of(r, v).open(r, v).elements
	}
	return nil
}

// Members returns the members of an object as [SortMembers] leaves them, and nil for any other kind.
// The caller must not change them.
func (v Value) Members(r *Run) []Member {
	switch v.form() {
	case formObject:
		r.Spend(int(v.n >> 2))
		return v.members()
	case formRawObject:
		return r.opened.of(r, v).open(r, v).sortedMembers()
	}
	return nil
}

// Values returns what .[] gives, and false if v is neither an array nor an object.
func (v Value) Values(r *Run) ([]Value, bool) {
	if v.Kind() != value.KindObject {
		return v.Elements(r), v.Kind() == value.KindArray
	}
	members := v.Members(r)
	values := r.NewValues(len(members))
	for i := range members {
		values[i] = members[i].Value
	}
	return values, true
}

// Member returns the member of an object, and whether it is there.
func (v Value) Member(r *Run, name string) (Value, bool) {
	if v.form() == formObject {
		return find(v.members(), name)
	}
	if !v.isIndexed() {
		if o := r.opened.of(r, v); !o.mayScan(r, v) {
			if o.open(r, v); len(o.members) > fewMembers {
				o.sortedMembers()
			}
			return find(o.members, name)
		}
	}
	member := v.part().Member(name)
	return Raw(member), member.Text != ""
}

// isIndexed reports whether a raw object has an index that is short enough to be searched each time.
func (v Value) isIndexed() bool {
	const mostSteps = 128
	return v.extra() != 0 && (v.n <= largeText || v.part().Width() <= mostSteps)
}

// ExpectLookups says that several members of v are about to be looked up.
func (v Value) ExpectLookups(r *Run) {
	if v.tag == uint64(formRawObject) && v.n <= largeText {
		r.opened.of(r, v).visits = mostScans
	}
}

// fewMembers is how many are searched one by one, in which case they need not be sorted.
const fewMembers = 24

func find(members []Member, name string) (Value, bool) {
	if len(members) > fewMembers {
		if at, found := search(members, name); found {
			return members[at].Value, true
		}
		return Null, false
	}
	for i := len(members) - 1; i >= 0; i-- {
		if other := members[i].Name; len(other) == len(name) && (name == "" || other[0] == name[0] && other == name) {
			return members[i].Value, true
		}
	}
	return Null, false
}

func search(sorted []Member, name string) (at int, found bool) {
	for end := len(sorted); at < end; {
		if middle := (at + end) / 2; before(sorted[middle].Name, name) {
			at = middle + 1
		} else {
			end = middle
		}
	}
	return at, at < len(sorted) && sorted[at].Name == name
}

// before is a < b, without a call for the many names that differ at once.
func before(a, b string) bool {
	if a != "" && b != "" && a[0] != b[0] {
		return a[0] < b[0]
	}
	return a < b
}

// SortMembers sorts members by name in place, and keeps the last of those with one name.
func SortMembers(members []Member) []Member {
	if len(members) > fewMembers {
		return sortMany(members)
	}
	kept := 0
	for _, m := range members {
		at := kept
		for at > 0 && before(m.Name, members[at-1].Name) {
			at--
		}
		if at > 0 && members[at-1].Name == m.Name {
			members[at-1] = m
			continue
		}
		copy(members[at+1:kept+1], members[at:kept])
		members[at], kept = m, kept+1
	}
	return members[:kept]
}

// sortMany sorts the members' places, which is several times as quick as a stable sort of the members.
func sortMany(members []Member) []Member {
	written, places := slices.Clone(members), make([]int32, len(members))
	for i := range places {
		places[i] = int32(i)
	}
	slices.SortFunc(places, func(a, b int32) int {
		if order := strings.Compare(written[a].Name, written[b].Name); order != 0 {
			return order
		}
		return int(b - a)
	})
	members = members[:0]
	for i, place := range places {
		if i == 0 || written[place].Name != members[len(members)-1].Name {
			members = append(members, written[place])
		}
	}
	return members
}

// opened is what a run knows of a raw array or object.
type opened struct {
	text             unsafe.Pointer
	visits           int32
	isOpen, isSorted bool
	elements         []Value
	members          []Member
}

// openedCache spares a query that comes back to a raw array or object from scanning it each time.
// It may forget a small one, but never a large one, so a loop over its indexes takes linear time.
type openedCache struct {
	small [16]opened
	inUse bool
	large map[unsafe.Pointer]*opened
}

const largeText = 4096

// of returns the cache's entry for v. It is valid until the next call.
func (c *openedCache) of(r *Run, v Value) *opened {
	r.used = true
	if v.n > largeText {
		return c.ofLarge(v)
	}
	o := &c.small[uint64(uintptr(v.p))*0x9e3779b97f4a7c15>>60]
	if o.text != v.p {
		*o, c.inUse = opened{text: v.p}, true
	}
	return o
}

func (c *openedCache) ofLarge(v Value) *opened {
	o := c.large[v.p]
	if o == nil {
		if o = new(opened); c.large == nil {
			c.large = map[unsafe.Pointer]*opened{}
		}
		c.large[v.p] = o
	}
	return o
}

func (c *openedCache) reset() {
	if c.inUse {
		for i := range c.small {
			if c.small[i].text != nil {
				c.small[i] = opened{}
			}
		}
	}
	c.inUse, c.large = false, nil
}

// mostScans is how many scans take less time than noting where all the members or elements are.
const mostScans = 2

// mayScan reports whether a lookup should scan v, and if so accounts for that.
func (o *opened) mayScan(r *Run, v Value) bool {
	if o.isOpen || o.visits == mostScans {
		return false
	}
	o.visits++
	r.SpendBytes(int(v.n))
	return true
}

// open notes where the elements or members of v are, unless that has been done.
func (o *opened) open(r *Run, v Value) *opened {
	if o.isOpen {
		r.Spend(len(o.elements)>>6 + len(o.members)>>6)
		return o
	}
	r.SpendBytes(int(v.n))
	if o.isOpen = true; v.form() == formRawArray {
		mark := r.Mark()
		for _, element := range value.Trusted(v.text()).Elements() {
			r.Push(Raw(value.Part{Text: element.JSON()}))
		}
		o.elements = r.Collect(mark)
		return o
	}
	members := r.members.rest()
	for name, member := range v.part().Members() {
		members = append(members, Member{name, Raw(member)})
	}
	r.Spend(len(members))
	o.members = r.members.keep(members)
	return o
}

func (o *opened) sortedMembers() []Member {
	if !o.isSorted {
		o.members, o.isSorted = SortMembers(o.members), true
	}
	return o.members
}
