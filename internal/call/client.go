package call

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// A call that finds nobody listening keeps asking this long, to ride out a handover.
const absencePatience = time.Second

// Client makes calls.
type Client struct {
	Conn  *nats.Conn
	Store *store.Store
	// Plan is the caller's own topology, if it has one.
	Plan *topology.Plan
	// Round is that of the start of Plan in which the caller runs, if it is a bolt.
	Round uint64
	// Timeout limits each request whose context has no deadline. Zero means the default.
	Timeout time.Duration
	// Direct, if set, returns the direct way to a bolt of Plan, or nil if there is none.
	Direct func(ref string) Direct
}

// Call is [topology.Caller.Call], within the calls that from describes.
func (c Client) Call(ctx context.Context, call topology.Call, from Context) *topology.Response {
	start := time.Now()
	if from.TraceID == "" {
		from.TraceID = topology.NewID().String()
	}
	response := c.call(ctx, call, from)
	response.Meta.TraceID, response.Meta.DurationMillis = from.TraceID, millisSince(start)
	return response
}

func (c Client) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, limited := ctx.Deadline(); limited {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, cmp.Or(c.Timeout, DefaultTimeout))
}

func (c Client) call(whole context.Context, call topology.Call, from Context) *topology.Response {
	ctx, cancel := c.limit(whole)
	defer cancel()
	name, ref, failed := c.resolve(ctx, call.Bolt)
	if failed != nil {
		return failed
	}
	own := c.Plan != nil && name == c.Plan.Name
	request := Request{Call: call, Context: from, Joined: own && call.Join && call.Mode == topology.CallExecute}
	if !call.ID.IsZero() {
		request.Key = call.ID.String()
	}
	if own && c.Plan.Component(ref).Bolt.State != nil {
		request.Round = c.Round
	}
	p, begun := page{}, false
	if own && c.Direct != nil {
		if direct := c.Direct(ref); direct != nil {
			p.Answer, begun = direct(ctx, request)
		}
	}
	if !begun {
		var err error
		if p, err = c.exchange(whole, ctx, name, boltSubject(c.Store, name, ref), request, true); err != nil {
			p.Answer = Answer{Response: *unanswered(name+"/"+ref, err), Acted: !errors.Is(err, nats.ErrMaxPayload)}
		}
	}
	p.MayHaveActed = p.OK || p.Acted
	if request.Joined && p.OK {
		for i, row := range p.Results[:min(len(p.Results), len(p.Streams))] {
			p.Onward = append(p.Onward, turn.Emission{Component: ref, Stream: p.Streams[i], Fields: row, Task: -1})
		}
		if p.Mono {
			p.Result, p.Results = append(p.Results, value.Null)[0], nil
		}
	}
	return &p.Response
}

// Forward hands a read of state to the worker that has the key. If that worker does not
// answer, the answer is Moving, so that the first caller asks anew.
func (c Client) Forward(ctx context.Context, to Owner, request Request) Answer {
	p, err := c.exchange(ctx, ctx, to.Topology, to.subject(c.Store), request, false)
	p.Moving = p.Moving || err != nil
	return p.Answer
}

// exchange sends a request, and returns all pages of its answer as one. The first page must come
// by the deadline of ctx. With follow, it asks again for as long as the answer is Moving.
func (c Client) exchange(whole, ctx context.Context, name, subject string, request Request, follow bool) (p page, err error) {
	to := c.line(name, request.Mode)
	err = ask(ctx, to, subject, &p, func() any {
		request.endBefore(ctx)
		return &request
	}, func() bool { return follow && p.Moving })
	if err == nil {
		err = c.gather(whole, to, &p)
	}
	return p, err
}

// gather adds all further pages to the first.
func (c Client) gather(ctx context.Context, to line, first *page) error {
	var row []byte
	for p := *first; ; {
		row = append(row, p.Fragment...)
		if p.FragmentEnd {
			whole, err := value.Parse(row)
			if err != nil {
				return err
			}
			row = nil
			if first.Results == nil {
				first.Result = whole
			} else {
				first.Results = append(first.Results, whole)
			}
		}
		if p.Next == "" {
			return nil
		}
		request, cancel := c.limit(ctx)
		reply, err := to.request(request, p.Next, nil)
		cancel()
		p = (page{})
		if err == nil {
			err = json.Unmarshal(reply.Data, &p)
		}
		if err != nil || !p.OK {
			*first = p
			return err
		}
		if !p.Result.IsNull() {
			first.Result = p.Result
		}
		first.Results, first.Streams = append(first.Results, p.Results...), append(first.Streams, p.Streams...)
	}
}

// ask makes a request, and repeats it while it is known not to have been acted on.
func ask[R any](ctx context.Context, to line, subject string, into *R, request func() any, again func() bool) error {
	for heard := time.Now(); ; {
		data, err := encode(request())
		if err != nil {
			return err
		}
		reply, err := to.request(ctx, subject, data)
		if err == nil {
			*into, heard = *new(R), time.Now()
			if err := json.Unmarshal(reply.Data, into); err != nil || !again() {
				return err
			}
		} else if absent := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded); !absent || time.Since(heard) > absencePatience {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nats.ErrNoResponders
		}
	}
}

func unanswered(bolt string, err error) *topology.Response {
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		return topology.Failed(bolt, topology.ErrorBad, "the parameters are larger than NATS carries")
	case errors.Is(err, context.DeadlineExceeded):
		return topology.Failed(bolt, topology.ErrorTimeout, "no answer in time")
	case errors.Is(err, nats.ErrNoResponders):
		return topology.Failed(bolt, topology.ErrorUnavailable, "no worker is running it")
	}
	return topology.Failed(bolt, topology.ErrorUnavailable, err.Error())
}

var topologyName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

// resolve finds the topology and the reference that a name means.
func (c Client) resolve(ctx context.Context, bolt string) (name, ref string, failed *topology.Response) {
	if c.Plan != nil {
		if callee := c.Plan.Callee(bolt); callee != nil {
			return c.Plan.Name, callee.Ref, nil
		}
	}
	name, within, qualified := strings.Cut(bolt, "/")
	var l lookup
	switch {
	case c.Plan != nil && !qualified:
		name, l = c.Plan.Name, find(c.Plan, bolt)
	case !qualified || !topologyName.MatchString(name):
		return "", "", topology.Failed(bolt, topology.ErrorNotFound, "name a bolt as topology/bolt")
	case c.Plan != nil && name == c.Plan.Name:
		l = find(c.Plan, within)
	default:
		err := ask(ctx, c.line(name, topology.CallRead), lookupSubject(c.Store, name), &l, func() any { return lookup{Name: within} }, func() bool { return false })
		if errors.Is(err, nats.ErrNoResponders) {
			return "", "", c.absent(ctx, name, bolt)
		} else if err != nil {
			return "", "", unanswered(bolt, err)
		}
	}
	if l.Ref == "" {
		return "", "", topology.Failed(bolt, topology.ErrorNotFound, fmt.Sprintf("%s has no bolt of that name; it has %q", name, l.Bolts))
	}
	return name, l.Ref, nil
}

// absent tells a topology that is away from one that never was.
func (c Client) absent(ctx context.Context, name, bolt string) *topology.Response {
	names, err := runstate.Names(ctx, c.Store)
	if err == nil && !slices.Contains(names, name) {
		return topology.Failed(bolt, topology.ErrorNotFound, fmt.Sprintf("there is no topology named %q", name))
	}
	return topology.Failed(bolt, topology.ErrorUnavailable, "no worker is running "+name)
}
