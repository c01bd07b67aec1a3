package rpc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/stateview"
	"github.com/galestream/gale/topology"
)

const maxCallDepth = 16

// refused is a call's failure of a kind that no bolt's error gives.
type refused struct {
	kind topology.ErrorType
	error
}

func bad(format string, args ...any) error {
	return refused{topology.ErrorBad, fmt.Errorf(format, args...)}
}

// admit says why a call must not run.
func (ce *callee) admit(request *call.Request, mode topology.CallMode) error {
	c := ce.bolt
	executes := request.Mode == topology.CallExecute
	chain := slices.Clip(request.Chain)
	cycle := func(format string, args ...any) error {
		return refused{topology.ErrorCycle, fmt.Errorf("%s: %s", fmt.Sprintf(format, args...), strings.Join(append(chain, c.Qualified()), " -> "))}
	}
	switch {
	case mode != topology.CallList && mode != topology.CallMono:
		return bad("the mode %q is not execute, list or mono", mode)
	case request.RowLimit < 0 || request.RowLimit > topology.MaxRowLimit:
		return bad("the row limit must be a whole number from 1 to %d", topology.MaxRowLimit)
	case request.BatchSize < 0 || request.BatchSize > topology.MaxRowLimit:
		return bad("the batch size must be a whole number from 1 to %d", topology.MaxRowLimit)
	case c.Bolt.ExactlyOnce && !c.Bolt.HasValues():
		return bad("it has exactly_once, so only its inputs can run it; send it a tuple, or call a bolt without that setting")
	case ce.state != nil: // a read runs nothing, so it can neither write nor close a cycle
		return ce.state.admit(request)
	case request.Browse != nil:
		return refused{topology.ErrorBad, stateview.ErrNoState}
	case slices.Contains(request.Chain, c.Qualified()):
		return cycle("the calls form a cycle")
	case len(request.Chain) >= maxCallDepth:
		return cycle("the calls are nested more than %d deep", maxCallDepth)
	case executes && request.ReadOnly:
		return bad("a bolt that was called by list or mono cannot execute another")
	case !executes && c.Writes():
		return bad("it writes, so only execute may call it; if it does not, give it read_only: true")
	}
	var earlier []string
	for ref := range strings.FieldsSeq(request.Executors) {
		if len(chain) > 0 { // they are in the topology of the first caller
			name, _, _ := strings.Cut(chain[0], "/")
			earlier = append(earlier, name+"/"+ref)
		}
	}
	chain = append(earlier, chain...)
	for _, link := range chain {
		name, ref, _ := strings.Cut(link, "/")
		if caller := ce.task.Routes.Graph.Node(ref); executes && name == c.Run.Topology && caller != nil && caller != c.Node && caller.DescendsFrom(c.Node) {
			return cycle("the rows would come back to %q, of which it is an ancestor", ref)
		}
	}
	return nil
}
