package window

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Aggregates are the computed fields of a row, in order.
type Aggregates []Aggregate

// Aggregate is one field of a row: a function of what Of gives for each tuple in the window.
type Aggregate struct {
	Name string
	// Function is a name from the reference, such as count or sum.
	Function string
	Of       expr.Selector
	Options
}

// Options are the settings that stand beside some functions.
type Options struct {
	At   *float64      `gale:"at" min:"0" max:"100" doc:"For percentile: which one, such as 50, 95 or 99.9."`
	By   expr.Selector `gale:"by" doc:"For top: what the values are ordered by. Without it, they themselves."`
	N    int           `gale:"n" min:"1" max:"10000" doc:"For top: how many values to keep. Without it, 10."`
	Ties bool          `gale:"ties" doc:"For top: also keep the values whose by equals that of the last."`
}

func isOption(name string) bool {
	return slices.ContainsFunc(setting.Describe(Options{}), func(f setting.Field) bool { return f.Name == name })
}

// options returns the options with their defaults.
func (a *Aggregate) options() aggregate.Options {
	o := aggregate.Options{N: cmp.Or(a.N, 10), Ties: a.Ties}
	if a.At != nil {
		o.At = *a.At
	}
	return o
}

// shape leaves out the name and the option at, on which nothing that is stored depends.
func (a *Aggregate) shape() string {
	shape := fmt.Sprintf("%s=%s", a.Function, a.Of.Code())
	if f, err := aggregate.Named(a.Function); err == nil && slices.Contains(f.Options, "n") {
		shape += fmt.Sprintf(" by=%s n=%d", a.By.Code(), a.options().N)
	}
	if a.Ties {
		shape += " ties"
	}
	return shape
}

// DecodeSetting implements [setting.Custom].
func (a *Aggregates) DecodeSetting(v value.Value, expand setting.Expander) error {
	if v.Kind() != value.KindObject {
		return errors.New("must be a map of names to aggregates, such as {n: {count: .}, total: {sum: .body.amount}}")
	}
	*a = nil
	var problems setting.Problems
	for name, member := range v.Members() {
		literal, nameErr := setting.Literal(name)
		one := Aggregate{Name: literal}
		own := one.decode(member, expand)
		switch {
		case nameErr != nil:
			own = setting.Problems{{Message: nameErr.Error()}}
		case name == "":
			own = setting.Problems{{Message: "an aggregate needs a name"}}
		case slices.ContainsFunc(*a, func(other Aggregate) bool { return other.Name == name }):
			own = setting.Problems{{Message: "two aggregates have this name"}}
		}
		for _, p := range own {
			problems = append(problems, setting.Problem{Path: append([]string{name}, p.Path...), Message: p.Message})
		}
		*a = append(*a, one)
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// decode reads {function: selector}, with any options beside that.
func (a *Aggregate) decode(v value.Value, expand setting.Expander) (problems setting.Problems) {
	var others []string
	for name := range v.Members() {
		if !isOption(name) {
			others = append(others, name)
		}
	}
	if len(others) != 1 {
		return setting.Problems{{Message: "must be one function with what it takes, such as {count: .}, {percentile: .body.ms, at: 95} or {top: .body.page, by: .body.views, n: 3}"}}
	}
	a.Function = others[0]
	_, err := aggregate.Named(a.Function)
	switch of := v.Get(a.Function); {
	case err != nil:
	case of.IsNull():
		err = errors.New(`needs a query, such as .body.amount, or "." for the whole tuple`)
	default:
		err = a.Of.DecodeSetting(of, expand)
	}
	if err != nil {
		return setting.Problems{{Path: others, Message: err.Error()}}
	}
	_, problems = setting.Decode(v, &a.Options, setting.Options{Others: others})
	return problems
}

// check has the rules that aggregates written in Go must keep too.
func (a Aggregates) check(ownFields []string) (problems setting.Problems) {
	tallies := 0
	for _, one := range a {
		failf := func(below []string, format string, args ...any) {
			problems = append(problems, setting.Problem{Path: append([]string{"aggregate", one.Name}, below...), Message: fmt.Sprintf(format, args...)})
		}
		f, err := aggregate.Named(one.Function)
		if err != nil {
			failf(nil, "%v", err)
			continue
		}
		if f.NewTally != nil {
			tallies++
		}
		for name := range setting.Encode(one.Options).Members() {
			if !slices.Contains(f.Options, name) {
				failf([]string{name}, "is not an option of %s; remove it", f.Name)
			}
		}
		switch {
		case slices.Contains(ownFields, one.Name):
			failf(nil, "every row has the fields %s; give the aggregate another name", listed(ownFields))
		case slices.Contains(f.Options, "at") && one.At == nil:
			failf(nil, "needs to say which %s, such as at: 95", f.Name)
		case one.At != nil && 0.5 <= *one.At && *one.At < 1:
			failf([]string{"at"}, "is a percentage, and %v looks like a fraction; write %.6g, or take the percentile %.6g of the negated values", *one.At, *one.At*100, 100-*one.At)
		case f.NewTally != nil && tallies == aggregate.MostTallies+1:
			failf(nil, "is one too many: a window takes at most %d of %s", aggregate.MostTallies, f.Name)
		}
	}
	return problems
}

func listed(names []string) string {
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// EncodeSetting implements [setting.Custom].
func (a Aggregates) EncodeSetting() value.Value {
	if len(a) == 0 {
		return value.Null
	}
	members := make([]value.Member, len(a))
	for i, one := range a {
		written := value.Object(value.Field(one.Function, one.Of.EncodeSetting()))
		for name, option := range setting.Encode(one.Options).Members() {
			written = written.With(name, option)
		}
		members[i] = value.Field(one.Name, written)
	}
	return value.Object(members...)
}

// SettingType implements [setting.Custom].
func (Aggregates) SettingType() string { return "map of aggregate" }

// SettingSchema implements [setting.Shaped]. It also says which of an aggregate's members are options, and
// which functions take each.
func (Aggregates) SettingSchema() value.Value {
	names, options := aggregate.Names(), value.Object()
	functions := listed(names)
	for _, option := range setting.Describe(Options{}) {
		takers := value.Object()
		for _, name := range aggregate.Names() {
			if f, _ := aggregate.Named(name); slices.Contains(f.Options, option.Name) {
				takers = takers.With(name, value.Bool(true))
			}
		}
		names, options = append(names, option.Name), options.With(option.Name, value.Object(
			value.Field("description", value.String(option.Doc)), value.Field("kind", value.String(option.Type.Name)), value.Field("functions", takers)))
	}
	return value.MustParse(fmt.Sprintf(`{"description": "The functions are %s.", "additionalProperties": {"propertyNames": {"enum": ["%s"]}}, "x-gale-options": %s}`,
		functions, strings.Join(names, `", "`), options))
}

// selectors gives the aggregate's selectors with their names. The function's demand is on the last.
func (a *Aggregate) selectors() (names []string, selectors []expr.Selector) {
	if a.By.IsSet() {
		return []string{a.Function, "by"}, []expr.Selector{a.Of, a.By}
	}
	return []string{a.Function}, []expr.Selector{a.Of}
}

// References returns where the aggregates read a parent's event.
func (a Aggregates) References() (references []expr.Reference) {
	for _, one := range a {
		names, selectors := one.selectors()
		for i, selector := range selectors {
			for _, r := range selector.References() {
				r.Path = append([]string{one.Name, names[i]}, r.Path...)
				references = append(references, r)
			}
		}
	}
	return references
}

// FieldUses returns the fields that the aggregates read.
func (a Aggregates) FieldUses() (uses []expr.FieldUse) {
	for _, one := range a {
		f, err := aggregate.Named(one.Function)
		names, selectors := one.selectors()
		for i, selector := range selectors {
			own := selector.FieldUses()
			if err == nil && f.Takes != 0 && i == len(selectors)-1 {
				own = append(own, selector.ResultUses(f.Takes)...)
			}
			for _, use := range own {
				use.Path = []string{one.Name, names[i]}
				uses = append(uses, use)
			}
		}
	}
	return uses
}
