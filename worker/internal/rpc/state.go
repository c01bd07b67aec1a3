package rpc

import (
	"context"
	"errors"
	"fmt"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/stateview"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/task"
)

// A run of entries ends once it is this large.
const browseBytes = 4 << 20

// stateReader answers the calls to a bolt with state.
//
// NATS gives a call to any worker that has a task of the bolt. If the key is another worker's,
// this one forwards the call. A read needs no executor and no instance of its own, so it waits
// for no tuple, and a bolt can read its own state.
type stateReader struct {
	bolt   *operator.Operator
	tasks  []route.Target // by index; those of this member are of type *task.Task
	me     int
	client call.Client
}

func newStateReader(server *Server, t *task.Task) *stateReader {
	return &stateReader{
		bolt: t.Operator, tasks: t.Routes.Bolt(t.Operator.Node).Targets, me: t.Routes.Graph.Me,
		client: call.Client{Conn: server.Conn, Store: t.Operator.Run.Store},
	}
}

func (r *stateReader) owner(member int) call.Owner {
	return call.Owner{Topology: r.bolt.Run.Topology, Ref: r.bolt.Ref, Round: r.bolt.Run.Round, Member: member}
}

// admit says why a call cannot be a read.
func (r *stateReader) admit(request *call.Request) error {
	switch {
	case request.Mode == topology.CallExecute:
		return bad("it keeps state, which only its inputs change; to read a key's state, call it by mono or list, or over HTTP by GET, with the parameter key")
	case request.Integration != "":
		return bad("it keeps state, and a call that reads that uses no integration")
	case request.Round > r.bolt.Run.Round: // the tasks of the caller's start have the state by now
		return errMoving
	}
	return nil
}

func (r *stateReader) answer(ctx context.Context, request *call.Request, mono bool) (call.Answer, error) {
	answer, err := r.read(ctx, request)
	rows := append([]value.Value{}, answer.Results...)
	answer = call.Answer{Resume: answer.Resume}
	answer.Meta = topology.CallMeta{Rows: len(rows), Batches: min(len(rows), 1)}
	if mono {
		answer.Result = append(rows, value.Null)[0]
	} else {
		answer.Results = rows
	}
	return answer, err
}

// handleForwarded answers another member. That one counts the call, and keeps a drain waiting for it.
func (r *stateReader) handleForwarded(ctx context.Context, request *call.Request) call.Answer {
	answer, err := r.answer(ctx, request, false)
	return respond(r.bolt, request, answer, err)
}

// read returns the rows, and where they resume.
func (r *stateReader) read(ctx context.Context, request *call.Request) (answer call.Answer, err error) {
	forward := call.Request{Call: topology.Call{Mode: topology.CallList, RowLimit: request.RowLimit}, Context: request.Context, Browse: request.Browse}
	if request.Browse != nil && request.Browse.From != nil {
		from := *request.Browse.From
		return r.atOwner(ctx, from, forward, func(t *task.Task) (call.Answer, error) { return r.browse(ctx, t, from, request.RowLimit) })
	}
	keys, err := stateview.Keys(r.bolt.Bolt, &request.Call)
	if err != nil {
		return answer, refused{topology.ErrorBad, err}
	}
	keyer := route.NewKeyer(ctx, r.bolt.Node)
	for _, v := range keys {
		key := keyer.Locate(v)
		forward.Parameters = value.Object(value.Field("key", v))
		answer, err = r.atOwner(ctx, key.Hash, forward, func(t *task.Task) (call.Answer, error) { return r.lookUp(ctx, t, key, request.Browse != nil) })
		if err != nil || len(answer.Results) > 0 {
			break
		}
	}
	return answer, err
}

// atOwner calls local if the task that has a hash is here, and otherwise forwards the request.
func (r *stateReader) atOwner(ctx context.Context, hash uint64, request call.Request, local func(*task.Task) (call.Answer, error)) (call.Answer, error) {
	index := grouping.Owner(grouping.Group(hash), r.bolt.Parallelism)
	if home := r.bolt.Homes[index]; home != r.me {
		answer := r.client.Forward(ctx, r.owner(home), request)
		switch {
		case answer.Moving:
			return answer, errMoving
		case answer.Error != nil:
			return answer, refused{answer.Error.AppError.Type, errors.New(answer.Error.AppError.Message)}
		}
		return answer, nil
	}
	t := r.tasks[index].(*task.Task)
	answer, err := local(t)
	if err == nil {
		err = t.State.AwaitStored(ctx)
	}
	if errors.Is(err, keyed.ErrAway) {
		err = errMoving
	}
	return answer, err
}

func (r *stateReader) view(t *task.Task, whole bool) stateview.View {
	return stateview.View{Plan: r.bolt.Bolt.State, Reader: t.StateReader(), Now: r.bolt.Run.Clock.Now(), Whole: whole}
}

func (r *stateReader) lookUp(ctx context.Context, t *task.Task, key turn.Key, whole bool) (answer call.Answer, err error) {
	view := r.view(t, whole)
	cells, err := t.State.CellsOfKey(ctx, key, whole || view.Reader != nil)
	if err != nil {
		return answer, err
	}
	for row, err := range view.Rows(cells, 0) {
		if err != nil {
			return answer, err
		}
		if row.Size() > maxResultBytes {
			return answer, fmt.Errorf("the state of that key takes more than %d MiB", maxResultBytes>>20)
		}
		answer.Results = append(answer.Results, row.Value)
	}
	return answer, nil
}

// browse returns a task's entries from a place on. The task goes on between one key group and the next.
func (r *stateReader) browse(ctx context.Context, t *task.Task, from uint64, limit int) (answer call.Answer, err error) {
	view, size, last := r.view(t, true), 0, uint64(0)
	group := grouping.Group(from)
	for ; group < grouping.Groups && grouping.Owner(group, r.bolt.Parallelism) == t.Index; group, from = group+1, 0 {
		cells, err := t.State.CellsOfGroup(ctx, group)
		if err != nil {
			return answer, err
		}
		for row, err := range view.Rows(cells, from) {
			if err != nil {
				return answer, err
			}
			// A place is a hash, so a run cannot end between two keys that have the same.
			if full := size >= browseBytes || limit > 0 && len(answer.Results) >= limit; full && row.Hash != last {
				answer.Resume = row.Hash
				return answer, nil
			}
			answer.Results, size, last = append(answer.Results, row.Value), size+row.Size(), row.Hash
		}
	}
	answer.Resume = uint64(group % grouping.Groups) // a group's number is the lowest hash in it
	return answer, nil
}
