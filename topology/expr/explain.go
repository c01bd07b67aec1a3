package expr

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/syntax"
	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// An explanation shows at most so many parts of an expression, and results of each,
// and gives up on the parts that it has not reached in explainTime.
const (
	mostFacts   = 8
	mostResults = 10
	explainTime = 2 * time.Second
)

var errEnough = errors.New("no more results are needed")

// Explain says how the selector comes out as a condition, and what the values are
// that it looks at: "`.n >= 1` is false: .n is 0". It compiles and runs each of
// those parts, so it is for the message after a failed [Selector.Test].
func (s Selector) Explain(ctx context.Context, scope Scope) string {
	truth, err := s.Test(ctx, scope)
	if s.code == nil {
		if err != nil {
			return err.Error()
		}
		return "the condition is not set"
	}
	ctx, cancel := context.WithTimeout(ctx, explainTime)
	defer cancel()
	name, facts := s.code.explain(ctx, scope)
	verdict, separator := fmt.Sprintf("%s is %t", name, truth), ": "
	if err != nil {
		verdict, separator = err.Error(), "; "
	}
	if len(facts) == 0 {
		return verdict
	}
	return verdict + separator + strings.Join(facts, ", ")
}

// factsAbout describes the first few parts that differ. Describe gives "" for one that
// fails, which the whole expression may well have guarded against.
func factsAbout[Part any](ctx context.Context, parts []Part, text func(Part) string, describe func(Part) string) (facts []string) {
	seen := map[string]bool{}
	for _, part := range parts {
		if len(facts) == mostFacts || ctx.Err() != nil {
			break
		}
		if name := text(part); !seen[name] {
			seen[name] = true
			if description := describe(part); description != "" {
				facts = append(facts, limits.Cut(name)+" "+description)
			}
		}
	}
	return facts
}

func (q *query) explain(ctx context.Context, scope Scope) (string, []string) {
	var parts queryParts
	if tree, err := gojq.Parse(q.text); err == nil {
		parts.query(tree, "")
	}
	return q.name, factsAbout(ctx, parts, func(code string) string { return code }, func(code string) string {
		var results []string
		err := JQ(code).Each(ctx, scope, func(v value.Value) error {
			if len(results) == mostResults {
				results = append(results, "...")
				return errEnough
			}
			results = append(results, limits.Cut(v.JSON()))
			return nil
		})
		switch {
		case err != nil && !errors.Is(err, errEnough):
			return ""
		case len(results) == 0:
			return "gives nothing"
		case len(results) == 1:
			return "is " + results[0]
		}
		return "gives (" + limits.Cut(strings.Join(results, ", ")) + ")"
	})
}

// queryParts is the operands of a query's comparisons, and its paths, each as a
// query of the tuple. In its methods, lead is the stages of the pipe so far.
type queryParts []string

var comparisons = []gojq.Operator{gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe}

func (p *queryParts) add(lead, code string) {
	if code == "." && strings.HasSuffix(lead, " | ") {
		lead, code = "", strings.TrimSuffix(lead, " | ")
	}
	*p = append(*p, lead+code)
}

func (p *queryParts) query(q *gojq.Query, lead string) {
	if q == nil {
		return
	}
	for _, def := range q.FuncDefs {
		lead += def.String() + " "
	}
	switch {
	case q.Term != nil:
		p.term(q.Term, lead)
	case q.Op == gojq.OpPipe:
		p.query(q.Left, lead)
		stage := gojq.Query{Left: q.Left, Patterns: q.Patterns, Op: gojq.OpPipe, Right: &gojq.Query{}}
		p.query(q.Right, lead+strings.TrimSpace(stage.String())+" ")
	default:
		for _, operand := range []*gojq.Query{q.Left, q.Right} {
			if slices.Contains(comparisons, q.Op) && !isLiteral(operand) {
				p.add(lead, operand.String())
			}
			p.query(operand, lead)
		}
	}
}

func isLiteral(q *gojq.Query) bool {
	literal := true
	syntax.Walk(q, func(node any) {
		if t, ok := node.(*gojq.Term); ok {
			literal = literal && !slices.Contains([]gojq.TermType{
				gojq.TermTypeIdentity, gojq.TermTypeRecurse, gojq.TermTypeIndex, gojq.TermTypeFunc, gojq.TermTypeFormat,
			}, t.Type)
		}
	})
	return literal
}

func (p *queryParts) term(t *gojq.Term, lead string) {
	var within []*gojq.Query // those that see the term's input
	switch t.Type {
	case gojq.TermTypeIndex, gojq.TermTypeIdentity:
		if t.Type == gojq.TermTypeIndex || len(t.SuffixList) > 0 {
			p.add(lead, t.String())
		}
	case gojq.TermTypeFunc:
		if syntax.IsVariable(t) {
			p.add(lead, t.String())
		}
		within = p.call(t.Func, lead)
	case gojq.TermTypeQuery:
		within = append(within, t.Query)
	case gojq.TermTypeArray:
		within = append(within, t.Array.Query)
	case gojq.TermTypeTry:
		within = append(within, t.Try.Body)
	case gojq.TermTypeReduce:
		within = append(within, t.Reduce.Query)
	case gojq.TermTypeUnary:
		p.term(t.Unary.Term, lead)
	case gojq.TermTypeString:
		within = t.Str.Queries
	case gojq.TermTypeObject:
		for _, kv := range t.Object.KeyVals {
			within = append(within, kv.Val)
		}
	case gojq.TermTypeIf:
		within = append(within, t.If.Cond, t.If.Then)
		for _, elif := range t.If.Elif {
			within = append(within, elif.Cond, elif.Then)
		}
		within = append(within, t.If.Else)
	}
	for _, q := range within {
		p.query(q, lead)
	}
}

// call takes the arguments that see something else, and returns those that see the input.
func (p *queryParts) call(call *gojq.Func, lead string) []*gojq.Query {
	switch signature := syntax.SignatureOf(call); {
	case slices.Contains(syntax.OnElements, signature):
		p.query(call.Args[0], lead+".[] | ")
	case signature == "any/2" || signature == "all/2":
		p.query(&gojq.Query{Left: call.Args[0], Op: gojq.OpPipe, Right: call.Args[1]}, lead)
	case slices.Contains(onInput, call.Name):
		return call.Args
	}
	return nil
}

// onInput is the functions, of those that conditions use, whose arguments see their input.
var onInput = []string{
	"select", "first", "last", "limit", "isempty", "add", "IN", "in", "has", "inside", "contains", "index",
	"startswith", "endswith", "test", "ltrimstr", "rtrimstr", "getpath",
}

func (j *javaScript) explain(ctx context.Context, scope Scope) (string, []string) {
	chains := slices.DeleteFunc(jscode.ExpressionChains(j.text), func(c jscode.Chain) bool { return c.Root == "context" && len(c.Members) == 0 })
	return j.name, factsAbout(ctx, chains, chainText, func(c jscode.Chain) string {
		code := c.Root
		for _, member := range c.Members {
			code += "?.[" + value.String(member).JSON() + "]"
		}
		switch v, err := JS("({v: "+code+"})").One(ctx, scope); {
		case err != nil:
			return ""
		case v == value.Object():
			return "is undefined"
		default:
			return "is " + limits.Cut(v.Get("v").JSON())
		}
	})
}

var (
	identifier  = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)
	wholeNumber = regexp.MustCompile(`^\d+$`)
)

func chainText(c jscode.Chain) string {
	text := c.Root
	for _, member := range c.Members {
		switch {
		case identifier.MatchString(member):
			text += "." + member
		case wholeNumber.MatchString(member):
			text += "[" + member + "]"
		default:
			text += "[" + value.String(member).JSON() + "]"
		}
	}
	return text
}
