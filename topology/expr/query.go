package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq"
	"github.com/galestream/gale/internal/lang/jq/syntax"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// query is a compiled jq query.
type query struct {
	text string
	name string // the code, as errors show it
	tree *gojq.Query
	// parents is what it writes out of the parents' events.
	parents []syntax.Reference
	program *jq.Program
}

var (
	errEmptyQuery = errors.New("the jq query is empty; . is the whole tuple")
	errNull       = errors.New(`it is null or missing, and text is needed; give a default with // ""`)
)

// maxQueryBytes bounds the stack of compiling, where each operator and comma is a level.
const maxQueryBytes = 128 << 10

func compileQuery(code string) (*query, error) {
	q := &query{text: code, name: quoteCode(code)}
	if len(code) > maxQueryBytes {
		return nil, q.failed(fmt.Errorf("it is longer than %d KiB; put a large table in a script", maxQueryBytes>>10))
	}
	tree, err := gojq.Parse(code)
	if err != nil {
		return nil, q.syntaxError(code, err)
	}
	if tree.Term == nil && tree.Op == 0 {
		return nil, errEmptyQuery
	}
	if err := syntax.Check(tree); err != nil {
		return nil, q.failed(err)
	}
	if q.parents, err = syntax.BindSource(tree); err != nil {
		return nil, q.failed(err)
	}
	if q.program, err = jq.Compile(q.name, tree); err != nil {
		return nil, q.failed(err)
	}
	q.tree = tree
	return q, nil
}

func quoteCode(code string) string {
	return "`" + limits.Cut(strings.Join(strings.Fields(code), " ")) + "`"
}

func (q *query) failed(err error) error { return fmt.Errorf("jq %s: %w", q.name, err) }

func (q *query) syntaxError(code string, err error) error {
	parse, ok := errors.AsType[*gojq.ParseError](err)
	switch {
	case strings.HasPrefix(strings.TrimSpace(code), "{{"):
		err = errors.New("this is a jq query and not a template; leave out the {{ }}")
	case ok && strings.HasPrefix(code[max(parse.Offset-1, 0):], "${"):
		err = cmp.Or(setting.CheckCode(code[max(parse.Offset-1, 0):]), err)
	case ok && parse.Token == "'":
		err = errors.New("strings in jq take double quotes")
	case ok && strings.ContainsAny(parse.Token, "“”„‘’"):
		err = errors.New(`it has curly quotes, as from a word processor; replace them with "`)
	case ok && strings.HasSuffix(code[:min(parse.Offset, len(code))], "\u00a0"):
		err = errors.New("it has a no-break space, as text from a web page may; replace it with a plain space")
	case ok && parse.Token != "":
		err = fmt.Errorf("%w at byte %d", err, parse.Offset-len(parse.Token)+1)
	}
	return q.failed(err)
}

// sources fills in the parents' events, if the query reads them.
func (q *query) sources(scope *Scope, room *jq.Sources) *jq.Sources {
	if q.program.ReadsSources() {
		*room = jq.Sources{All: scope.Source, Parent: scope.Parent, Event: scope.sent()}
	}
	return room
}

func (q *query) test(ctx context.Context, scope Scope) (bool, error) {
	return q.program.Test(ctx, scope.Fields, q.sources(&scope, new(jq.Sources)))
}

func (q *query) one(ctx context.Context, scope Scope) (value.Value, error) {
	return q.program.One(ctx, scope.Fields, q.sources(&scope, new(jq.Sources)))
}

func (q *query) each(ctx context.Context, scope Scope, yield func(value.Value) error) error {
	return q.program.Each(ctx, scope.Fields, q.sources(&scope, new(jq.Sources)), yield)
}

func (q *query) piece(ctx context.Context, scope Scope, before string, escape Escaper) (string, error) {
	v, err := q.one(ctx, scope)
	switch {
	case err != nil:
		return "", err
	case v.IsNull():
		return "", q.failed(errNull)
	case escape == nil:
		return v.Plain(), nil
	}
	text, err := escape(before, v.Plain())
	if err != nil {
		return "", q.failed(err)
	}
	return text, nil
}
