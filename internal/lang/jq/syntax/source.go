package syntax

import (
	"fmt"

	"github.com/itchyny/gojq"
)

// SourceVariable holds the parents' events while a query runs. It is not $source,
// since a query may bind that name itself.
const SourceVariable = "$__gale_source"

// Reference is a place where a query writes out which parent's event it reads.
type Reference struct {
	// Root is ".source" or "$source". Field is "" if none is written out.
	Root, Parent, Field string
	// Own marks what only looks like one, such as .source | .name.
	Own bool
}

// mention is a term that reads $source, .source.REF of some value, or a member of the tuple's own source.
type mention struct {
	term *gojq.Term
	// root is as in a [Reference], and rest the suffixes that follow it.
	root string
	rest []*gojq.Suffix
	// of is what the value may be.
	of holds
}

// BindSource makes a query read SourceVariable wherever it means the parents' events,
// and returns those places. The tuple itself never gets a member named source.
func BindSource(tree *gojq.Query) (references []Reference, _ error) {
	for _, m := range findMentions(tree) {
		names := LeadingNames(m.rest)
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
		bound := gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: SourceVariable}}
		if base := *m.term; base.Type != gojq.TermTypeIndex && !IsVariable(&base) {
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
