package expr

import (
	"cmp"
	"context"

	"github.com/galestream/gale/internal/lang/jq"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Selector is a setting that holds a jq query, or {js: ...}. The zero Selector is
// not set, and has no results.
type Selector struct {
	source value.Value
	code   code
	// direct is set for a query that needs only a scope's fields, and spares it the copies of that scope.
	direct *jq.Program
	err    error // why a selector made in Go did not compile
}

// JQ returns a selector for a config written in Go. A bad query is reported when
// the topology is compiled, and by every evaluation.
func JQ(query string) Selector {
	return selectorOf(value.String(query))
}

// JS is [JQ] for a JavaScript expression.
func JS(expression string) Selector {
	return selectorOf(value.Object(value.Field("js", value.String(expression))))
}

func selectorOf(source value.Value) Selector {
	s := Selector{source: source}
	s.err = s.DecodeSetting(source, nil)
	return s
}

// IsSet reports whether the setting was given.
func (s Selector) IsSet() bool { return !s.source.IsNull() }

// Test reports whether the query has a result that is neither false nor null,
// which is when jq's select would let the input through. JavaScript has its own
// idea of truth.
func (s Selector) Test(ctx context.Context, scope Scope) (bool, error) {
	if s.direct != nil {
		return s.direct.Test(ctx, scope.Fields, nil)
	} else if s.code == nil {
		return false, s.err
	}
	return s.code.test(ctx, scope)
}

// TestFields is [Selector.Test] for a simple condition, which takes about as long as making its
// scope would. If it is not sure, call Test.
func (s *Selector) TestFields(fields value.Value) (met, sure bool) {
	if s.direct != nil {
		return s.direct.TestBriefly(fields)
	}
	return false, false
}

// One returns the query's only result. No result is null, and several are an error.
func (s Selector) One(ctx context.Context, scope Scope) (value.Value, error) {
	if s.direct != nil {
		return s.direct.One(ctx, scope.Fields, nil)
	} else if s.code == nil {
		return value.Null, s.err
	}
	return s.code.one(ctx, scope)
}

// Each calls yield with each result in order, and returns yield's first error as
// it is. The query may fail after some results were yielded. In JavaScript,
// the results are the elements of an array.
func (s Selector) Each(ctx context.Context, scope Scope, yield func(value.Value) error) error {
	if s.direct != nil {
		return s.direct.Each(ctx, scope.Fields, nil, yield)
	} else if s.code == nil {
		return s.err
	}
	return s.code.each(ctx, scope, yield)
}

// DecodeSetting implements [setting.Custom]. A query is code, so nothing in it
// is expanded.
func (s *Selector) DecodeSetting(v value.Value, _ setting.Expander) error {
	if v.IsNull() {
		*s = Selector{}
		return nil
	}
	c, explicit, err := explicitCode(v)
	if !explicit {
		c, err = queryOf(v)
	}
	if err != nil {
		return err
	}
	*s = Selector{source: v, code: c}
	if q, isQuery := c.(*query); isQuery && !q.program.ReadsSources() {
		s.direct = q.program
	}
	return nil
}

// EncodeSetting implements [setting.Custom].
func (s Selector) EncodeSetting() value.Value { return s.source }

// Code is the selector as it was written, with .a and {jq: .a} as the same.
func (s Selector) Code() value.Value { return cmp.Or(s.source.Get("jq"), s.source) }

// SettingType implements [setting.Custom].
func (Selector) SettingType() string { return "selector" }

// MarshalJSON implements json.Marshaler. It gives the setting as it was written.
func (s Selector) MarshalJSON() ([]byte, error) { return s.source.MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Selector) UnmarshalJSON(data []byte) error {
	var source value.Value
	if err := source.UnmarshalJSON(data); err != nil {
		return err
	}
	return s.DecodeSetting(source, nil)
}
