package topology

import (
	"slices"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/value"
)

// join returns nil for a spout, and for a bolt that has none.
func (c *Component) join() *JoinPlan {
	if c.Bolt == nil {
		return nil
	}
	return c.Bolt.Join
}

// join checks a bolt's join, and adds the stream of its unmatched events.
func (n *node) join(written *joinSetting) {
	if written == nil {
		return
	}
	join := &JoinPlan{Key: written.Key, Within: written.Within}
	n.component.Bolt.Join = join
	seen := map[string]bool{}
	for _, in := range n.inputs {
		if parent := in.From.Component; !seen[parent] {
			seen[parent], join.Parents = true, append(join.Parents, parent)
		}
		switch kind := in.Grouping.Kind; kind {
		case "", grouping.Shuffle, grouping.Fields, grouping.Global:
		default:
			n.failf(in.at("grouping"), "cannot have the %s grouping with a join, which brings the events together itself; leave it out, or use fields or global to route the joined tuples", kind)
		}
	}
	switch at := []string{"join"}; {
	case !n.inputsKnown():
	case len(join.Parents) == 0:
		n.failf(at, "has a join but no inputs; a join needs two parents or more")
	case len(join.Parents) == 1 && len(n.inputs) > 1:
		n.failf(at, "has a join, but reads only %q, whose streams count as one parent; put a bolt on one of them, and join with that", join.Parents[0])
	case len(join.Parents) == 1:
		n.failf(at, "has a join, but reads only %q; a join needs two parents or more", join.Parents[0])
	}
	switch streams := n.component.Streams; {
	case !n.declared:
	case slices.ContainsFunc(streams, func(s Stream) bool { return s.Name == UnmatchedStream }):
		n.failf([]string{"join"}, "declares the stream %q, which its join has already, for the events without partners; choose another name", UnmatchedStream)
	default:
		n.component.Streams = slices.Insert(streams, len(streams)-1, Stream{Name: UnmatchedStream, Passes: true})
	}
}

// inputsKnown reports whether n.inputs is all that the bolt was meant to read.
func (n *node) inputsKnown() bool { return n.sound("inputs") && !n.misspells("inputs") }

// relate fills in the families and the signature, given where each parent's events
// take their Origin.ID from.
func (j *JoinPlan) relate(roots map[string][]Port) {
	// Each parent leads to an earlier one of its family, and the first to itself.
	leads := make([]int, len(j.Parents))
	head := func(i int) int {
		for leads[i] != i {
			leads[i] = leads[leads[i]]
			i = leads[i]
		}
		return i
	}
	firstWith := map[Port]int{}
	for i, parent := range j.Parents {
		if j.Key.IsSet() {
			break
		}
		leads[i] = i
		for _, root := range roots[parent] {
			if other, shared := firstWith[root]; shared {
				a, b := head(i), head(other)
				leads[max(a, b)] = min(a, b)
			} else {
				firstWith[root] = i
			}
		}
	}
	places := map[int]int{} // of each head's family
	for i := range j.Parents {
		if head(i) == i {
			places[i], j.Families = len(j.Families), append(j.Families, nil)
		}
		family := &j.Families[places[head(i)]]
		*family = append(*family, i)
	}

	var families []string
	for _, family := range j.Families {
		var refs []string
		for _, i := range family {
			refs = append(refs, j.Parents[i])
		}
		slices.Sort(refs)
		families = append(families, strings.Join(refs, "+"))
	}
	slices.Sort(families)
	j.Signature = value.Object(value.Field("parents", value.String(strings.Join(families, ", "))), value.Field("key", j.Key.Code())).JSON()
}
