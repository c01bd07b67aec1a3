package syntax

import (
	"slices"

	"github.com/itchyny/gojq"
)

// holds is the set of things that a value in a query may be. A tuple with members
// added, changed or removed is still the tuple.
type holds uint8

const (
	theTuple holds = 1 << iota
	another
	// ownSource marks another that is the tuple's own field, read as .source alone.
	ownSource
	// asPath marks an input that is used for its place, as on the left of an
	// assignment. A parent's event has no place in the tuple.
	asPath
)

// flow follows the tuple through a query, to tell where .source.REF is read of it.
// A function is followed once for all of its callers, again and again until nothing
// more is learned.
type flow struct {
	mentions []*mention
	byTerm   map[*gojq.Term]*mention
	// symbols are by the node that declares them, and a name.
	symbols map[declaration]*symbol
	learned bool
}

type declaration struct {
	node any
	name string
}

// symbol is a function, a parameter or a variable, with all its inputs and results.
type symbol struct {
	in, out holds
	def     *gojq.FuncDef
}

// names is the symbols in reach, innermost first.
type names struct {
	name   string
	arity  int
	symbol *symbol
	outer  *names
}

func (n *names) find(name string, arity int) *symbol {
	for ; n != nil; n = n.outer {
		if n.name == name && n.arity == arity {
			return n.symbol
		}
	}
	return nil
}

func findMentions(tree *gojq.Query) []*mention {
	f := flow{byTerm: map[*gojq.Term]*mention{}, symbols: map[declaration]*symbol{}, learned: true}
	for f.learned {
		f.learned = false
		f.query(tree, theTuple, nil)
	}
	return f.mentions
}

func (f *flow) symbol(node any, name string) *symbol {
	key := declaration{node, name}
	if f.symbols[key] == nil {
		f.symbols[key] = &symbol{}
	}
	return f.symbols[key]
}

func (f *flow) learn(known *holds, more holds) {
	f.learned = f.learned || *known|more != *known
	*known |= more
}

// query returns what the results of q, which may be nil, are for an input.
func (f *flow) query(q *gojq.Query, in holds, env *names) holds {
	if q == nil {
		return 0
	}
	for _, def := range q.FuncDefs {
		env = f.define(def, env)
	}
	if q.Term != nil {
		return f.term(q.Term, in, env)
	}
	plain := in &^ asPath
	switch q.Op {
	case gojq.OpPipe:
		if len(q.Patterns) > 0 {
			return f.query(q.Right, in, f.bind(q.Patterns, f.query(q.Left, plain, env), env))
		}
		return f.query(q.Right, f.query(q.Left, in, env)|in&asPath, env)
	case gojq.OpComma, gojq.OpAlt:
		return f.query(q.Left, in, env) | f.query(q.Right, in, env)
	case gojq.OpAdd, gojq.OpMul:
		if (f.query(q.Left, plain, env)|f.query(q.Right, plain, env))&theTuple != 0 && !setsSource(q.Right) && !setsSource(q.Left) {
			return theTuple
		}
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		if old := f.query(q.Left, in|asPath, env); q.Op == gojq.OpModify {
			f.query(q.Right, old&^asPath, env)
		} else {
			f.query(q.Right, plain, env)
		}
		if !setsSource(q.Left) {
			return in
		}
	default:
		f.query(q.Left, plain, env)
		f.query(q.Right, plain, env)
	}
	return another
}

// setsSource reports whether a path leads into a member named source, or an object
// has one. What follows then reads that member.
func setsSource(q *gojq.Query) bool {
	switch t := q.Term; {
	case t == nil:
		return false
	case t.Type == gojq.TermTypeIndex:
		return t.Index.Name == "source"
	case t.Type == gojq.TermTypeObject:
		return slices.ContainsFunc(t.Object.KeyVals, func(kv *gojq.ObjectKeyVal) bool {
			return kv.Key == "source" || kv.KeyString != nil && kv.KeyString.Str == "source"
		})
	}
	return false
}

func (f *flow) define(def *gojq.FuncDef, env *names) *names {
	self := f.symbol(def, "")
	self.def = def
	env = &names{def.Name, len(def.Args), self, env}
	inner := env
	for _, arg := range def.Args {
		inner = &names{arg, 0, f.symbol(def, arg), inner}
	}
	f.learn(&self.out, f.query(def.Body, self.in, inner))
	return env
}

// bind declares the variables of patterns. Only one that takes the whole value can be the tuple.
func (f *flow) bind(patterns []*gojq.Pattern, whole holds, env *names) *names {
	declare := func(node any, name string, is holds) {
		if name != "" && name[0] == '$' {
			env = &names{name, 0, f.symbol(node, name), env}
			f.learn(&env.symbol.out, is)
		}
	}
	Walk(patterns, func(node any) {
		switch node := node.(type) {
		case *gojq.Pattern:
			if slices.Contains(patterns, node) {
				declare(node, node.Name, whole)
			} else {
				declare(node, node.Name, another)
			}
		case *gojq.PatternObject:
			f.query(node.KeyQuery, another, env)
			f.text(node.KeyString, another, env)
			declare(node, node.Key, another)
		}
	})
	return env
}

func (f *flow) term(t *gojq.Term, in holds, env *names) holds {
	out, suffixes, plain := in, t.SuffixList, in&^asPath
	if t.Type == gojq.TermTypeIndex {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	} else {
		out = f.atom(t, in, env)
	}
	fromSource := in&asPath == 0 && len(suffixes) > 0 && suffixes[0].Index != nil && suffixes[0].Index.Name == "source"
	switch {
	case IsVariable(t) && t.Func.Name == "$source" && env.find("$source", 0) == nil:
		f.mention(t, "$source", suffixes, theTuple)
	case fromSource && len(LeadingNames(suffixes)) > 1:
		f.mention(t, ".source", suffixes[1:], out&(theTuple|another))
	case fromSource && len(suffixes) == 1 && out&theTuple != 0:
		return another | ownSource
	case out&ownSource != 0 && len(LeadingNames(suffixes)) > 0:
		f.mention(t, ".source", suffixes, ownSource)
	}
	for _, s := range suffixes {
		if !s.Optional {
			out = another
		}
		if x := s.Index; x != nil {
			f.text(x.Str, plain, env)
			f.query(x.Start, plain, env)
			f.query(x.End, plain, env)
		}
	}
	return out
}

func (f *flow) mention(t *gojq.Term, root string, rest []*gojq.Suffix, of holds) {
	if f.byTerm[t] == nil {
		f.byTerm[t] = &mention{term: t, root: root, rest: rest}
		f.mentions = append(f.mentions, f.byTerm[t])
	}
	f.byTerm[t].of |= of
}

func (f *flow) text(s *gojq.String, in holds, env *names) {
	if s != nil {
		for _, part := range s.Queries {
			f.query(part, in, env)
		}
	}
}

func (f *flow) atom(t *gojq.Term, in holds, env *names) holds {
	plain := in &^ asPath
	switch t.Type {
	case gojq.TermTypeIdentity:
		return in
	case gojq.TermTypeRecurse:
		return in | another
	case gojq.TermTypeBreak:
		return 0
	case gojq.TermTypeQuery:
		return f.query(t.Query, in, env)
	case gojq.TermTypeLabel:
		return f.query(t.Label.Body, in, env)
	case gojq.TermTypeTry:
		return f.query(t.Try.Body, in, env) | f.query(t.Try.Catch, another, env)
	case gojq.TermTypeFunc:
		return f.call(t.Func, in, env)
	case gojq.TermTypeIf:
		return f.branches(t.If, in, env)
	case gojq.TermTypeReduce:
		r := t.Reduce
		return f.loop(&gojq.Foreach{Query: r.Query, Patterns: r.Patterns, Start: r.Start, Update: r.Update}, f.symbol(r, ""), plain, env)
	case gojq.TermTypeForeach:
		return f.loop(t.Foreach, f.symbol(t.Foreach, ""), plain, env)
	case gojq.TermTypeUnary:
		f.term(t.Unary.Term, plain, env)
	case gojq.TermTypeString, gojq.TermTypeFormat:
		f.text(t.Str, plain, env)
	case gojq.TermTypeArray:
		f.query(t.Array.Query, plain, env)
	case gojq.TermTypeObject:
		for _, kv := range t.Object.KeyVals {
			if kv.Key == "$source" && kv.Val == nil { // spelled out, so that there is a term to bind
				kv.Key, kv.Val = "source", &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: "$source"}}}
			}
			f.text(kv.KeyString, plain, env)
			f.query(kv.KeyQuery, plain, env)
			f.query(kv.Val, plain, env)
		}
	}
	return another
}

func (f *flow) branches(e *gojq.If, in holds, env *names) (out holds) {
	for _, branch := range append([]*gojq.IfElif{{Cond: e.Cond, Then: e.Then}}, e.Elif...) {
		f.query(branch.Cond, in&^asPath, env)
		out |= f.query(branch.Then, in, env)
	}
	if e.Else == nil {
		return out | in
	}
	return out | f.query(e.Else, in, env)
}

func (f *flow) loop(l *gojq.Foreach, state *symbol, in holds, env *names) holds {
	inner := f.bind(l.Patterns, f.query(l.Query, in, env), env)
	f.learn(&state.out, f.query(l.Start, in, env))
	f.learn(&state.out, f.query(l.Update, state.out, inner))
	if l.Extract == nil {
		return state.out
	}
	return f.query(l.Extract, state.out, inner)
}
