package expr

import (
	"context"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Selector is a setting that holds a jq query. The zero Selector is not set, and
// has no results.
type Selector struct {
	source value.Value
	query  *query
	err    error // why a selector made in Go did not compile
}

// JQ returns a selector for a config written in Go. A bad query is reported when
// the topology is compiled, and by every evaluation.
func JQ(query string) Selector {
	q, err := compileQuery(query)
	return Selector{source: value.String(query), query: q, err: err}
}

// IsSet reports whether the setting was given.
func (s Selector) IsSet() bool { return !s.source.IsNull() }

// Test reports whether the query has a result that is neither false nor null,
// which is when jq's select would let the input through.
func (s Selector) Test(ctx context.Context, scope Scope) (bool, error) {
	if s.query == nil {
		return false, s.err
	}
	return s.query.test(ctx, scope.Fields)
}

// One returns the query's only result. No result is null, and several are an error.
func (s Selector) One(ctx context.Context, scope Scope) (value.Value, error) {
	if s.query == nil {
		return value.Null, s.err
	}
	return s.query.one(ctx, scope.Fields)
}

// Each calls yield with each result in order, and returns yield's first error as
// it is. The query may fail after some results were yielded.
func (s Selector) Each(ctx context.Context, scope Scope, yield func(value.Value) error) error {
	if s.query == nil {
		return s.err
	}
	return s.query.each(ctx, scope.Fields, yield)
}

// DecodeSetting implements [setting.Custom]. A query is code, so nothing in it
// is expanded.
func (s *Selector) DecodeSetting(v value.Value, _ setting.Expander) error {
	if v.IsNull() {
		*s = Selector{}
		return nil
	}
	code, explicit, err := explicitCode(v)
	if !explicit {
		code, err = codeOf(v)
	}
	if err != nil {
		return err
	}
	q, err := compileQuery(code)
	if err != nil {
		return err
	}
	*s = Selector{source: v, query: q}
	return nil
}

// EncodeSetting implements [setting.Custom].
func (s Selector) EncodeSetting() value.Value { return s.source }

// SettingType implements [setting.Custom].
func (Selector) SettingType() string { return "selector" }
