package testcase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/simulation"
)

// Outcome is what happened in a case.
type Outcome struct {
	whole seen
	// steps and responses have an element for each step. What the end of input brings is in no step.
	steps       []seen
	responses   []*topology.Response
	deadLetters []simulation.Letter
}

// Run plays a case that [Case.Validate] accepts, and pays no heed to what it expects. It
// returns an error if the case cannot be played to its end. log may be nil.
func Run(ctx context.Context, plan *topology.Plan, c *Case, log *zap.Logger) (outcome *Outcome, err error) {
	start, err := isotime.Instant(cmp.Or(c.Start, defaultStart))
	if err != nil {
		return nil, err
	}
	all, err := configure(plan, c.Variables)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := newWorld(plan, c, stop)
	w.standIn(all.Bolts)
	p := player{sources: map[string]*source{}}
	for _, entry := range plan.Spec.Spouts {
		p.sources[entry.Name] = newSource(plan, entry, c.Variables)
	}
	outcome = &Outcome{}
	err = simulation.Run(ctx, plan, simulation.Options{World: all, Start: start, Observer: w, Log: log}, func(sim *simulation.Simulation) (err error) {
		p.sim = sim
		steps := c.steps()
		if _, err := p.play(ctx, p.opening(steps), nil); err != nil {
			return err
		}
		told := 0 // the events that earlier steps have
		for i, step := range steps {
			response, err := p.play(ctx, step, steps[i+1:])
			if err != nil {
				return err
			}
			all := w.soFar()
			outcome.steps, outcome.responses = append(outcome.steps, all[told:]), append(outcome.responses, response)
			told = len(all)
		}
		if c.End == nil || *c.End {
			if err := sim.End(ctx); err != nil {
				return err
			}
		}
		outcome.whole = w.soFar()
		outcome.deadLetters, err = sim.DeadLetters(ctx)
		return cmp.Or(context.Cause(ctx), err, w.unused())
	})
	if _, ok := errors.AsType[*simulation.Outage](err); ok {
		err = fmt.Errorf("%w\nend the outage with times on its answer, give the bolt retry.max_wait, or stop the case with end: false", err)
	}
	return outcome, err
}

// player takes a simulation through the steps of a case.
type player struct {
	sim     *simulation.Simulation
	sources map[string]*source
}

// opening is a step in which each spout fires that does so by itself, unless the case says when.
func (p *player) opening(steps []Step) Step {
	step := Step{Given: map[string][]value.Value{}}
	for ref, s := range p.sources {
		if s.once() && !gives(steps, ref) {
			step.Given[ref] = []value.Value{value.Object()}
		}
	}
	return step
}

func gives(steps []Step, spout string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool {
		return slices.ContainsFunc(sortedKeys(step.Given), func(name string) bool { return portOf(name).Component == spout })
	})
}

func (p *player) play(ctx context.Context, step Step, later []Step) (*topology.Response, error) {
	if err := p.sim.Wait(ctx, step.Wait); err != nil {
		return nil, err
	}
	at := p.sim.Now()
	if step.Time != "" {
		at, _ = isotime.Instant(step.Time) // the case is valid
	}
	byRank := func(a, b string) int { return p.sim.Rank(portOf(a).Component) - p.sim.Rank(portOf(b).Component) }
	for _, name := range slices.SortedStableFunc(slices.Values(sortedKeys(step.Given)), byRank) {
		s := p.sources[portOf(name).Component]
		var messages []topology.Message
		for _, tuple := range step.Given[name] {
			messages = append(messages, s.message(portOf(name).Stream, tuple, at))
		}
		if err := p.sim.Give(ctx, s.spout.Ref, messages, s.once() && !gives(later, s.spout.Ref)); err != nil {
			return nil, err
		}
	}
	if step.Call == nil {
		return nil, nil
	}
	return p.sim.Call(ctx, topology.Call{Bolt: step.Call.Bolt, Mode: topology.CallMode(step.Call.Mode), Parameters: step.Call.Parameters})
}
