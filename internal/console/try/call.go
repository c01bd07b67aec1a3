package try

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/simulation"
)

const maxCallDepth = 16

// watcher observes the simulation of one bolt in a test of a script, and takes all of its calls.
type watcher struct {
	*run
	callees *callees
	ref     string
	// subject says that this is the bolt whose script is tried, and no callee.
	subject bool
	// chain is the bolt and its callers, and readOnly says that it was called by list or
	// mono. They change only between calls to the bolt.
	chain    []string
	readOnly bool
}

// Emitted implements [simulation.Observer]. A callee emits only the rows of an execute, which
// are withheld from its subscribers.
func (w *watcher) Emitted(port topology.Port, fields value.Value) {
	switch {
	case port.Component != w.ref:
	case w.subject:
		w.run.Emitted(port, fields)
	default:
		for _, e := range w.Spec.Bolts {
			if slices.ContainsFunc(e.Inputs(), func(in topology.WrittenInput) bool { return in.From == port }) {
				w.withhold(e.Name, fields)
			}
		}
	}
}

// Failed implements [simulation.Observer]. A callee's failure is in its response.
func (w *watcher) Failed(component string, err error) {
	if w.subject {
		w.run.Failed(component, err)
	}
}

// Calling implements [simulation.Observer].
func (w *watcher) Calling(_ string, call topology.Call) *topology.Response {
	return w.scrubResponse(w.call(call))
}

func (w *watcher) call(call topology.Call) *topology.Response {
	e := w.Spec.Callee(call.Bolt)
	chain := append(slices.Clip(w.chain), e.Name)
	switch {
	case call.Mode == topology.CallExecute && w.readOnly:
		return topology.Failed(call.Bolt, topology.ErrorBad, "a bolt that was called by list or mono cannot execute another")
	case w.Spec.IsForeign(call.Bolt):
		return w.callFleet(call, call.Bolt, call.Parameters)
	case e.Name == "":
		var refs []string
		for _, e := range w.Spec.Bolts {
			refs = append(refs, e.Name)
		}
		return topology.Failed(call.Bolt, topology.ErrorNotFound, fmt.Sprintf("%s has no bolt of that name; it has %q", w.Spec.Name, refs))
	case (slices.Contains(w.chain, e.Name) || len(w.chain) >= maxCallDepth) && !w.keepsState(e):
		return topology.Failed(call.Bolt, topology.ErrorCycle, "the calls form a cycle, or are nested too deep: "+strings.Join(chain, " -> "))
	}
	call.Bolt, call.Join, call.Executors = e.Name, false, ""
	entry, _ := w.callees.LoadOrStore(e.Name, &callee{watcher: watcher{run: w.run, callees: w.callees, ref: e.Name}})
	response, err := entry.(*callee).answer(e, call, chain)
	if w.ctx.Err() != nil {
		return topology.Failed(call.Bolt, topology.ErrorTimeout, "no answer before the test ended")
	} else if err != nil {
		return topology.Failed(call.Bolt, topology.ErrorFailed, err.Error())
	}
	return response
}

// keepsState reports whether a call to a bolt only reads its state, and so cannot close a cycle.
func (w *watcher) keepsState(e topology.Entry) bool {
	plan, err := w.isolate(e, w.Registry, topology.Declaration{})
	return err == nil && plan.Component(e.Name).Bolt.State != nil
}

// callees has the *callee of each bolt that has been called, by reference.
type callees struct{ sync.Map }

// close must follow the end of the run's context, so that no further callee starts.
func (all *callees) close() (err error) {
	for _, entry := range all.Range {
		c := entry.(*callee)
		c.mu.Lock()
		if c.sim != nil {
			err = errors.Join(err, c.sim.Close())
		}
		c.mu.Unlock()
	}
	return err
}

// callee is a bolt that has been called. Its simulation starts at its first call.
type callee struct {
	watcher
	mu  sync.Mutex
	sim *simulation.Simulation
	err error
}

func (c *callee) answer(e topology.Entry, call topology.Call, chain []string) (response *topology.Response, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chain, c.readOnly, c.err = chain, call.Mode != topology.CallExecute, cmp.Or(c.err, c.ctx.Err())
	if c.sim == nil && c.err == nil {
		c.sim, c.err = c.start(e)
	}
	if c.err == nil {
		response, c.err = c.sim.Call(c.ctx, call)
	}
	return response, c.err
}

func (c *callee) start(e topology.Entry) (*simulation.Simulation, error) {
	plan, err := c.isolate(e, c.Registry, topology.Declaration{})
	if err != nil {
		return nil, err
	}
	world, err := c.guard(plan)
	if err != nil {
		return nil, err
	}
	return simulation.Start(c.ctx, plan, c.options(world, &c.watcher))
}
