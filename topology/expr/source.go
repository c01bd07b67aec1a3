package expr

import (
	"fmt"
	"maps"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/topology/value"
)

// sourceVariable holds the parents' events while a query runs. It is not $source,
// since a query may bind that name itself.
const sourceVariable = "$__gale_source"

// mention is a term that reads $source, .source.REF of some value, or a member of the tuple's own source.
type mention struct {
	term *gojq.Term
	// root is as in a [Reference], and rest the suffixes that follow it.
	root string
	rest []*gojq.Suffix
	// of is what the value may be.
	of holds
}

// bindSource makes a query read sourceVariable wherever it means the parents' events,
// and returns those places. The tuple itself never gets a member named source.
func bindSource(tree *gojq.Query) (references []Reference, _ error) {
	for _, m := range findMentions(tree) {
		names := leadingNames(m.rest)
		if m.of == theTuple|another {
			return nil, fmt.Errorf(`.source.%s is read from what is sometimes the tuple and sometimes not; write $source.%[1]s for a parent's event, or .["source"].%[1]s for a member`, names[0])
		}
		if m.of == ownSource {
			references = append(references, Reference{Root: m.root, Parent: names[0], Own: true})
		}
		if m.of != theTuple {
			continue
		}
		if len(names) > 0 {
			references = append(references, Reference{Root: m.root, Parent: names[0], Field: append(names, "")[1]})
		}
		bound := gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: sourceVariable}}
		if base := *m.term; base.Type != gojq.TermTypeIndex && !isVariable(&base) {
			// What gives the tuple, such as select(...), still decides how often.
			base.SuffixList = nil
			bound = gojq.Term{Type: gojq.TermTypeQuery, Query: &gojq.Query{
				Left: &gojq.Query{Term: &base}, Op: gojq.OpPipe, Right: &gojq.Query{Term: new(bound)},
			}}
		}
		bound.SuffixList = m.rest
		*m.term = bound
	}
	return references, nil
}

func isVariable(t *gojq.Term) bool { return t.Type == gojq.TermTypeFunc && t.Func.Name[0] == '$' }

// leadingNames returns the names that suffixes begin with.
func leadingNames(suffixes []*gojq.Suffix) (names []string) {
	for _, s := range suffixes {
		if s.Optional {
			continue
		}
		if s.Iter {
			break
		}
		name, fixed := fixedName(s.Index)
		if !fixed {
			break
		}
		names = append(names, name)
	}
	return names
}

// fastSource reads a parent's event where it lies, without putting the events together.
func fastSource(suffixes []*gojq.Suffix) fast {
	if len(leadingNames(suffixes)) == 0 {
		return fastPath(func(_ value.Value, scope *Scope) (value.Value, outcome) { return scope.Sources(), found }, suffixes)
	}
	at := slices.IndexFunc(suffixes, func(s *gojq.Suffix) bool { return !s.Optional })
	parent, _ := fixedName(suffixes[at].Index)
	return fastPath(func(_ value.Value, scope *Scope) (value.Value, outcome) {
		if scope.Source.IsNull() && scope.Parent == parent && parent != "" {
			return scope.sent(), found
		}
		return scope.Source.Get(parent), found
	}, suffixes[at+1:])
}

// decodeSources converts the parents' events to gojq's types, and adds to from. The
// program's input, in, is already converted, and is often the only event.
func decodeSources(scope Scope, in value.Value, decoded any, from origins) (any, error) {
	if scope.Source.IsNull() && scope.Parent != "" && scope.sent() == in {
		return map[string]any{scope.Parent: decoded}, nil
	}
	events, more, err := decode(scope.Sources())
	maps.Copy(from, more)
	return events, err
}
