package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/task"
	"github.com/galestream/gale/worker/internal/tracer"
)

// callee answers the calls to one bolt on this worker.
//
// Calls run on instances of the bolt of their own, so a task's backlog delays none.
// Each depth of nesting has its own limit, so a call never waits for a place that
// one of its callers holds.
type callee struct {
	server     *Server
	bolt       *operator.Operator
	run        *control.Run
	task       *task.Task // the first one here, whose relay it uses
	instances  instances
	slots      [maxCallDepth]chan struct{}
	unfinished unfinished
	state      *stateReader // set for a bolt with state, whose calls only read that

	emitting sync.Mutex
	router   *route.Router
}

func newCallee(server *Server, t *task.Task) *callee {
	bolt := t.Operator
	ce := &callee{
		server: server, bolt: bolt, run: bolt.Run, task: t, router: t.Routes.NewRouter(bolt.Component, t.Index),
		instances: instances{server: server, bolt: bolt, task: t.Index, idle: map[string][]*operator.Instance{}},
	}
	if bolt.Bolt.State != nil {
		ce.state = newStateReader(server, t)
	}
	places := bolt.Here * bolt.Bolt.Concurrency
	if bolt.Bolt.Info.Concurrency == 0 {
		places = max(places, runtime.GOMAXPROCS(0))
	}
	if bolt.Run.Limits.Lockstep { // the scheduler would not see a wait for a place
		places = math.MaxInt32
	}
	for depth := range ce.slots {
		ce.slots[depth] = make(chan struct{}, places)
	}
	return ce
}

var errMoving = topology.Unavailable(errors.New("its worker is handing it over"))

func (ce *callee) handle(ctx context.Context, request *call.Request) call.Answer {
	c, start := ce.bolt, time.Now()
	origin := ce.originOf(request)
	var span tracer.Span
	if origin.Traced() {
		span = tracer.Begin(&origin)
	}
	answer, err := ce.answer(ctx, request, origin)
	if origin.Traced() {
		described := c.NewSpan(trace.Call, &topology.Tuple{ID: origin.ID}, ce.task.Index, start)
		if err != nil {
			c.FailSpan(described, trace.Failed, err)
		}
		c.Tracer.Record(span, described)
	}
	if request.Browse != nil { // someone who looks at the bolt must not change its figures
		return respond(c, request, answer, err)
	}
	c.CallLatency.Add(1, time.Since(start))
	if err == nil {
		c.Calls.Add(1)
		return respond(c, request, answer, nil)
	}
	// Neither a caller's mistake nor a handover is the bolt's ill health.
	if _, isRefusal := errors.AsType[refused](err); !isRefusal && !errors.Is(err, errMoving) && ce.run.Work.Going() {
		c.LastFailedCall.Note(c.Counters, err)
	}
	c.FailedCalls.Add(1)
	c.ObserveFailure(err)
	return respond(c, request, answer, err)
}

// respond gives an answer its status, or replaces it with the failure.
func respond(c *operator.Operator, request *call.Request, answer call.Answer, err error) call.Answer {
	if err == nil {
		answer.Status, answer.OK = 200, true
		return answer
	}
	kind, moving := topology.TypeOf(err), errors.Is(err, errMoving)
	if r, isRefusal := errors.AsType[refused](err); isRefusal {
		kind = r.kind
	} else if !moving && !c.Run.Work.Going() {
		kind, err = topology.ErrorUnavailable, fmt.Errorf("its worker stopped: %w", err)
	}
	failed := topology.Failed(c.Qualified(), kind, observe.Brief(c.Secrets.Scrub(err)))
	failed.Error.AppError.DebugMessage = fmt.Sprintf("%s, in trace %s", strings.Join(append(request.Chain, c.Qualified()), " -> "), request.TraceID)
	return call.Answer{Response: *failed, Moving: moving, Acted: answer.Acted}
}

func (ce *callee) answer(ctx context.Context, request *call.Request, origin topology.Origin) (answer call.Answer, err error) {
	executes := request.Mode == topology.CallExecute
	mode := cmp.Or(request.Mode, topology.CallRead)
	if executes || mode == topology.CallRead {
		mode = ce.bolt.Bolt.Response
	}
	if err := ce.admit(request, mode); err != nil {
		return answer, err
	}
	// A tuple of this topology holds up a drain by itself, and must be served through it.
	sendsOn := executes && !request.Joined
	if ownTuple := len(request.Chain) > 0 && strings.HasPrefix(request.Chain[0], ce.run.Topology+"/"); !ownTuple || sendsOn {
		if !ce.server.beginOutside() {
			return answer, errMoving
		}
		release := ce.server.releaser(ce.run.Work)
		defer func() {
			answer.Sent = release // the drain also waits for the caller to have every page
			if err != nil {
				release()
			}
		}()
	}
	if ce.state != nil {
		return ce.state.answer(ctx, request, mode == topology.CallMono)
	}

	tuple := topology.Tuple{ID: origin.ID, Origin: origin, Parent: &topology.Port{Stream: "call"}, MayHaveActed: request.Repeated}
	if tuple.Fields, err = parameters(ce.bolt.Bolt.Parameters, &request.Call); err != nil {
		return answer, err
	}
	rows := collected{callee: ce, limit: cmp.Or(request.RowLimit, topology.DefaultRowLimit)}
	if mode == topology.CallMono && !executes {
		rows.limit = 1
	}
	if err := cmp.Or(ce.serve(ctx, request, tuple, &rows), rows.checkCut(request)); err != nil {
		return call.Answer{Acted: rows.acted}, err
	}
	answer = rows.answer(mode == topology.CallMono, request.Joined)
	if sendsOn {
		answer.Ready = ce.sendOn(tuple, rows.rows)
	}
	return answer, nil
}

// originOf returns the id and the trace of the tuple that a call stands for. A bolt's call is traced if its
// tuple is, and a call from outside may begin a trace.
func (ce *callee) originOf(request *call.Request) (origin topology.Origin) {
	origin.ID = topology.NewID()
	if request.Key != "" {
		origin.ID = topology.ID{}.Named(ce.bolt.Qualified()).Named(request.Key)
	}
	switch fromBolt := len(request.Chain) > 0; {
	case fromBolt && len(request.Traceparent) == turn.TraceparentBytes:
		origin.SetTrace(turn.Trace{Parent: request.Traceparent, Watch: request.Watch})
	case !fromBolt && request.Browse == nil && ce.bolt.Tracer.Exports():
		origin.SetTrace(ce.bolt.Tracer.Admit(request.Traceparent, topology.ID{}, time.Now().UnixMilli()))
	}
	return origin
}

// serve runs a call once it has a place, the lease, and the rate limit's leave.
func (ce *callee) serve(ctx context.Context, request *call.Request, tuple topology.Tuple, rows *collected) error {
	slots := ce.slots[len(request.Chain)]
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return fmt.Errorf("it was busy with other calls: %w", ctx.Err())
	}
	ce.run.Lease.Pass(ctx)
	if !ce.bolt.AwaitRate(ctx, 1) {
		return fmt.Errorf("its rate limit allows no call in time: %w", context.DeadlineExceeded)
	}
	instance, err := ce.instances.take(request.Integration)
	if err != nil {
		return err
	}
	lost, err := ce.execute(ctx, request, instance, tuple, rows)
	if lost {
		instance.Discard()
	} else {
		ce.instances.giveBack(request.Integration, instance)
	}
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) && topology.Classify(err).Kind != topology.KindUnavailable:
		return fmt.Errorf("it was not done in time: %w", context.DeadlineExceeded)
	}
	return err
}

// execute runs a call on an instance. lost is as in [operator.Outcome].
func (ce *callee) execute(
	ctx context.Context, request *call.Request, instance *operator.Instance, tuple topology.Tuple, rows *collected,
) (lost bool, err error) {
	defer ce.bolt.Answering.Begin()()
	size, tuples := cmp.Or(request.BatchSize, ce.bolt.Bolt.BatchSize), []topology.Tuple{tuple}
	within := request.Context
	within.ReadOnly = request.Mode != topology.CallExecute
	ledger := new(turn.Ledger).Reset(1, turn.Host{Called: true, BatchSize: size, Batches: &rows.batches, SpillAt: min(size, rows.limit+1)})
	tuples[0].Past = ce.unfinished.take(tuple.ID)
	// The call must be answered even if its goroutine is lost to a run of jq or JavaScript.
	ended := make(chan operator.Outcome, 1)
	watch := ce.bolt.NewWatch(func(outcome operator.Outcome) { ended <- outcome })
	go func() {
		ended <- ce.bolt.Invoke(context.WithValue(ctx, withinCall{}, within), operator.Invocation{
			Instance: instance, Watch: watch, Tuples: tuples, Ledger: ledger, Spill: rows.add,
		})
	}()
	outcome := <-ended
	results, emissions := ledger.Finish(outcome.Err)
	err = outcome.Explain(results[0].Err, 0)
	rows.acted = err == nil || ctx.Err() != nil || results[0].Acted || topology.Classify(err).MayHaveActed
	switch {
	case err != nil:
		ce.unfinished.put(&tuples[0])
	case results[0].Reached:
		err = rows.add(emissions)
	default:
		err = cmp.Or(ctx.Err(), errors.New("the bolt did not take the tuple"))
	}
	if ce.bolt.Bolt.Script == nil {
		rows.batches = (len(rows.rows) + size - 1) / size
	}
	return outcome.Lost, err
}

// sendOn emits rows as a tree of their own. The channel is closed when that is complete.
func (ce *callee) sendOn(tuple topology.Tuple, rows []turn.Emission) <-chan struct{} {
	tree := control.NewPhase(context.Background())
	root := backlog.Entry{Tuple: tuple, Born: ce.run.Clock.Now().UnixMilli()}
	ce.server.outside.Add(1) // the tree outlasts a caller that gives up, and a drain must wait for it
	release := ce.server.releaser(ce.run.Life)
	root.Share = ce.task.Relay.Begin(func() {
		release()
		tree.End()
	})
	// The subscribers' queues may be full, and the caller is to hear meanwhile that all is well.
	ce.run.Go(func() {
		ce.emit(&root, rows)
		for tree.Going() && ce.run.Life.Going() { // in the place of the caller, whose wait the scheduler does not see
			ce.run.Await(ce.run.Life, tree.Done())
		}
	})
	return tree.Done()
}

func (ce *callee) emit(root *backlog.Entry, rows []turn.Emission) {
	ce.emitting.Lock()
	defer ce.emitting.Unlock()
	number := ce.bolt.NewNumbering()
	for i := range rows {
		ce.router.Pass(root, &rows[i], number.Of(&rows[i]))
	}
	ce.router.Done(root)
	ce.router.Flush()
}
