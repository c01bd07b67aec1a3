package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/numeral"
	"github.com/galestream/gale/topology/value"
)

// convertAdvice ends the errors about a number that is held as text.
const convertAdvice = "convert it with tonumber, or give a CSV file's columns types with columns"

// These errors quote no value, since one may be a secret.
var (
	errTextAndNumber = errors.New("text cannot be ordered against a number; " + convertAdvice)
	errMisordered    = fmt.Errorf(`numbers that are text would be ordered as text, with "9" above "10"; for each, %s; for the order of text, use explode`, convertAdvice)
	errNullIsLeast   = errors.New("one side is null or missing, which jq would take for less than any value; give a default, as in (.n // 0) < 5, or test for it first, as in .n != null and .n < 5")
	errSameNumber    = errors.New("both sides are the same number, but one is text, so they would count as different; " + convertAdvice)
	errSomeText      = errors.New("some numbers are text and some are not, so equal ones would count as different; convert them all with tonumber or tostring")
	errRepeatsNumber = errors.New("* would repeat a number that is text; " + convertAdvice)
	errSplitsNumber  = errors.New("/ would split a number that is text; " + convertAdvice)
	errJoinsNumbers  = fmt.Errorf(`add would join numbers that are text; for each, %s; to join them, write join("")`, convertAdvice)
)

// Relation is the set of the results of a comparison for which an operator is true.
type Relation uint8

// The relations. Less | Equal is <=, and Less | Greater is !=.
const (
	Less Relation = 1 << iota
	Equal
	Greater
)

// Has reports whether the operator is true for an order of -1, 0 or 1.
func (wanted Relation) Has(order int) bool { return wanted>>uint(order+1)&1 != 0 }

func (wanted Relation) holds(order int) data.Value { return data.Bool(wanted.Has(order)) }

// Comparison makes an operator that compares any two values, as jq's own do.
func Comparison(wanted Relation) Func1 {
	return func(r *data.Run, a, b data.Value) data.Value { return wanted.holds(data.Compare(r, a, b)) }
}

// Ordering makes <, <=, > or >=. With a null it is false or fails: .n < 5 is meant to be true for
// a missing count of retries, but false for a missing price.
func Ordering(wanted Relation) Func1 {
	return func(r *data.Run, a, b data.Value) data.Value {
		if areNumbers(a, b) {
			return wanted.holds(data.CompareNumbers(r, a, b))
		}
		result := wanted.holds(data.Compare(r, a, b))
		if a.IsNull() || b.IsNull() {
			if result.Truthy() {
				return r.Fail(errNullIsLeast)
			}
			return result
		}
		x, _ := a.Text(r)
		y, _ := b.Text(r)
		if err := CheckOrder(a.Kind(), b.Kind(), x, y); err != nil {
			return r.Fail(err)
		}
		return result
	}
}

// CheckOrder says why the order of two values would mislead. It takes their kinds, of which neither
// is null, and their text if they are strings.
func CheckOrder(a, b value.Kind, textA, textB string) error {
	switch {
	case a == b && numeral.Misordered(textA, textB):
		return errMisordered
	case a == b:
		return nil
	case min(a, b) == value.KindNumber && max(a, b) == value.KindString:
		return errTextAndNumber
	}
	return fmt.Errorf("%s cannot be ordered against %s; compare values of one type, such as a member or the length", withArticle(a), withArticle(b))
}

func withArticle(kind value.Kind) string {
	if kind >= value.KindArray {
		return "an " + kind.String()
	}
	return "a " + kind.String()
}

// Equality makes == or !=.
func Equality(wanted Relation) Func1 {
	return func(r *data.Run, a, b data.Value) data.Value {
		switch first, second := a.Kind(), b.Kind(); {
		case first == value.KindString && second == value.KindString:
			x, _ := a.Text(r)
			y, _ := b.Text(r)
			return data.Bool((x == y) == (wanted == Equal))
		case first != second && (spells(r, a, b) || spells(r, b, a)):
			return r.Fail(errSameNumber)
		}
		return wanted.holds(data.Compare(r, a, b))
	}
}

// spells reports whether a is the number b as text.
func spells(r *data.Run, a, b data.Value) bool {
	if b.Kind() != value.KindNumber {
		return false
	}
	text, _ := a.Text(r)
	return numeral.Is(text) && numeral.Same(text, string(data.AppendScalar(r, nil, b)))
}

func resemblesNumber(r *data.Run, v data.Value) bool {
	if v.Kind() != value.KindString {
		return false
	}
	text, _ := v.Text(r)
	return numeral.Resembles(text)
}

// joinsNumbers reports whether the text among the parts is all numbers, or empty as a blank cell is.
func joinsNumbers(r *data.Run, parts []data.Value) (some bool) {
	for _, part := range parts {
		switch text, isText := part.Text(r); {
		case part.IsNull() || isText && text == "":
		case numeral.IsAddend(text):
			some = true
		default:
			return false
		}
	}
	return some
}

// keyColumn is the values that are compared with each other when an array is sorted.
type keyColumn struct {
	texts     []string
	hasNumber bool
}

// checkKeys checks the keys of a sort. Keys that are arrays, as those of sort_by are, are compared
// place by place, so each place is a column.
func checkKeys(r *data.Run, keys []data.Value, check func(keyColumn) error) error {
	var columns []keyColumn
	for i, key := range keys {
		parts := keys[i : i+1]
		if key.Kind() == value.KindArray {
			parts = key.Elements(r)
		}
		for place, part := range parts {
			if place == len(columns) {
				columns = append(columns, keyColumn{})
			}
			if c := &columns[place]; part.Kind() == value.KindNumber {
				c.hasNumber = true
			} else if text, isText := part.Text(r); isText {
				if c.texts == nil && place == 0 {
					c.texts = make([]string, 0, len(keys)-i)
				}
				c.texts = append(c.texts, text)
			}
		}
	}
	for _, column := range columns {
		if err := check(column); err != nil {
			return err
		}
	}
	return nil
}

// checkSortable lets digits alone be sorted as text, since ids and postal codes are.
func checkSortable(c keyColumn) error {
	if !c.hasNumber && !slices.ContainsFunc(c.texts, func(text string) bool { return strings.ContainsAny(text, "-.") }) {
		return nil
	}
	return checkRankable(c)
}

// checkRankable checks a column whose least or greatest value is wanted. It takes one with
// any word in it to be text, whatever numbers it also spells.
func checkRankable(c keyColumn) error {
	if c.hasNumber && len(c.texts) > 0 {
		return errTextAndNumber
	}
	if slices.ContainsFunc(c.texts, func(text string) bool { return text != "" && !numeral.Is(text) }) {
		return nil
	}
	slices.Sort(c.texts)
	for i := 1; i < len(c.texts); i++ {
		if numeral.Misordered(c.texts[i-1], c.texts[i]) {
			return errMisordered
		}
	}
	return nil
}

func checkGroupable(c keyColumn) error {
	if c.hasNumber && slices.ContainsFunc(c.texts, numeral.Is) {
		return errSomeText
	}
	return nil
}
