package data

import (
	"cmp"
	"strings"

	"github.com/galestream/gale/topology/value"
)

// Compare orders any two values as jq does: by their kinds, and then by their content.
func Compare(r *Run, a, b Value) int {
	kind := a.Kind()
	if kind != b.Kind() {
		return cmp.Compare(kind, b.Kind())
	}
	switch kind {
	case value.KindNumber:
		return CompareNumbers(r, a, b)
	case value.KindString:
		x, _ := a.Text(r)
		y, _ := b.Text(r)
		return strings.Compare(x, y)
	case value.KindArray:
		return compareElements(r, a.Elements(r), b.Elements(r))
	case value.KindObject:
		return compareMembers(r, a.Members(r), b.Members(r))
	}
	return cmp.Compare(a.form(), b.form())
}

// CompareNumbers compares integers exactly, and as floats if either is one. NaN is less than any
// number, even itself.
func CompareNumbers(r *Run, a, b Value) int {
	switch a, b = a.Parsed(r), b.Parsed(r); {
	case a.form() == formInt && b.form() == formInt:
		return cmp.Compare(a.n, b.n)
	case !a.IsFloat() && !b.IsFloat():
		return a.Big(r).Cmp(b.Big(r))
	}
	x, _ := a.Float(r)
	y, _ := b.Float(r)
	if x != x {
		return -1
	}
	return cmp.Compare(x, y)
}

func compareElements(r *Run, a, b []Value) (order int) {
	r.Descend(2)
	for i := 0; order == 0 && i < min(len(a), len(b)); i++ {
		order = Compare(r, a[i], b[i])
	}
	r.Ascend(2)
	return cmp.Or(order, cmp.Compare(len(a), len(b)))
}

// compareMembers compares all the names before any value.
func compareMembers(r *Run, a, b []Member) (order int) {
	for i := 0; order == 0 && i < min(len(a), len(b)); i++ {
		order = strings.Compare(a[i].Name, b[i].Name)
	}
	order = cmp.Or(order, cmp.Compare(len(a), len(b)))
	r.Descend(2)
	for i := 0; order == 0 && i < len(a); i++ {
		order = Compare(r, a[i].Value, b[i].Value)
	}
	r.Ascend(2)
	return order
}
