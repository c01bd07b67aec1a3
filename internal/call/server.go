package call

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"github.com/nats-io/nuid"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	queueGroup = "gale"
	// A result whose next page nobody asks for is dropped after this long.
	pagePatience = 30 * time.Second
	// Past this many calls under way, a worker refuses more for a topology.
	maxCalls = 4096
)

// Handler runs one call. Its context has the call's deadline.
type Handler func(ctx context.Context, request *Request) Answer

// Server answers the calls to one topology's bolts on one worker.
type Server struct {
	ctx     context.Context
	nc      *nats.Conn
	pages   string // the prefix of their subjects
	service micro.Service

	mu      sync.Mutex
	unsent  map[string]*unsent // by subject
	count   int
	closed  bool
	running sync.WaitGroup
}

// Serve registers a handler for each bolt, by reference, with the NATS services
// API. The calls end with ctx. The subscriptions end with nc.
func Serve(ctx context.Context, nc *nats.Conn, st *store.Store, plan *topology.Plan, handlers map[string]Handler) (*Server, error) {
	s := &Server{ctx: ctx, nc: nc, pages: st.Subject("page", nuid.Next(), ""), unsent: map[string]*unsent{}}
	_, pagesErr := nc.Subscribe(s.pages+"*", s.nextPage)
	_, lookupErr := nc.QueueSubscribe(lookupSubject(st, plan.Name), queueGroup, func(msg *nats.Msg) { answerLookup(plan, msg) })
	var err error
	s.service, err = micro.AddService(nc, micro.Config{
		Name: "gale", Version: "1.0.0", Description: "Calls to the bolts of " + plan.Name, QueueGroup: queueGroup,
		Metadata: map[string]string{"topology": plan.Name},
	})
	if err := errors.Join(pagesErr, lookupErr, err); err != nil {
		return nil, err
	}
	for ref, handle := range handlers {
		accept := func(r micro.Request) { s.accept(plan.Name+"/"+ref, handle, r.Data(), r.Reply()) }
		if err := s.service.AddEndpoint(ref, micro.HandlerFunc(accept), micro.WithEndpointSubject(boltSubject(st, plan.Name, ref))); err != nil {
			return nil, errors.Join(err, s.service.Stop())
		}
	}
	return s, nil
}

func answerLookup(plan *topology.Plan, msg *nats.Msg) {
	var l lookup
	_ = json.Unmarshal(msg.Data, &l) // then it names no bolt
	l = find(plan, l.Name)
	data, _ := encode(l) // strings always encode
	_ = msg.Respond(data)
}

func find(plan *topology.Plan, name string) lookup {
	if c := plan.Callee(name); c != nil {
		return lookup{Name: name, Ref: c.Ref}
	}
	l := lookup{Name: name}
	for _, c := range plan.Components {
		if c.Bolt != nil {
			l.Bolts = append(l.Bolts, c.Ref)
		}
	}
	return l
}

// Close stops taking calls, and waits a moment for the answers of those that its
// context has cut short.
func (s *Server) Close() {
	_ = s.service.Stop() // the connection is about to close anyway
	s.mu.Lock()
	s.closed = true
	for _, u := range s.unsent {
		u.expiry.Stop()
	}
	s.mu.Unlock()
	answered := make(chan struct{})
	go func() { // it outlasts Close only if a bolt ignores its context
		defer close(answered)
		s.running.Wait()
	}()
	select {
	case <-answered:
	case <-time.After(time.Second):
	}
}

func (s *Server) accept(bolt string, handle Handler, data []byte, reply string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.count == maxCalls {
		s.publish(reply, page{Answer: Answer{Response: *topology.Failed(bolt, topology.ErrorUnavailable, "its worker is stopping, or has too many calls"), Moving: s.closed}})
		return
	}
	s.count++
	s.running.Go(func() {
		s.send(reply, &unsent{Answer: s.run(bolt, handle, data)})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.count--
	})
}

func (s *Server) run(bolt string, handle Handler, data []byte) Answer {
	start := time.Now()
	var request Request
	var answer Answer
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if len(bytes.TrimSpace(data)) > 0 {
		if err := dec.Decode(&request); err != nil {
			answer.Response = *topology.Failed(bolt, topology.ErrorBad, fmt.Sprint("the request is not valid: ", err))
		}
	}
	if request.TraceID == "" {
		request.TraceID = topology.NewID().String()
	}
	if answer.Error == nil {
		limit := DefaultTimeout
		if request.TimeoutMillis > 0 {
			limit = time.Duration(min(request.TimeoutMillis, 24*3600*1000)) * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(s.ctx, limit)
		defer cancel()
		answer = handle(ctx, &request)
	}
	answer.Meta.TraceID, answer.Meta.DurationMillis = request.TraceID, millisSince(start)
	return answer
}

func millisSince(start time.Time) float64 { return float64(time.Since(start).Microseconds()) / 1000 }

// unsent is what is left of an answer.
type unsent struct {
	Answer
	offset int // into the first row, while that goes in fragments
	expiry *time.Timer
}

// send replies with the next page.
func (s *Server) send(reply string, u *unsent) {
	p := u.take(int(s.nc.MaxPayload()) / 2)
	if len(u.Results) > 0 || !u.Result.IsNull() {
		p.Next = s.pages + nuid.Next()
		s.mu.Lock()
		s.unsent[p.Next], u.expiry = u, time.AfterFunc(pagePatience, func() { s.claim(p.Next) })
		s.mu.Unlock()
	}
	s.publish(reply, p)
}

// take removes a page of about size bytes.
func (u *unsent) take(size int) page {
	p := page{Answer: u.Answer}
	first := u.Result
	if len(u.Results) > 0 {
		first = u.Results[0]
	}
	n := 0
	if text := first.JSON(); len(text) > size {
		end := min(u.offset+size, len(text))
		p.Result, p.Fragment, p.FragmentEnd = value.Null, []byte(text[u.offset:end]), end == len(text)
		if u.offset = end; p.FragmentEnd {
			u.offset, u.Result, n = 0, value.Null, min(len(u.Results), 1)
		}
		p.Results = u.Results[:0]
	} else {
		for used := 0; n < len(u.Results) && (n == 0 || used+u.Results[n].Size() <= size); n++ {
			if used += u.Results[n].Size() + 1; u.Streams != nil {
				used += len(u.Streams[n]) + 3
			}
		}
		p.Results, u.Result = u.Results[:n], value.Null
	}
	if u.Results = u.Results[n:]; u.Streams != nil {
		p.Streams, u.Streams = u.Streams[:n], u.Streams[n:]
	}
	return p
}

func (s *Server) claim(subject string) *unsent {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.unsent[subject]
	if delete(s.unsent, subject); u != nil {
		u.expiry.Stop()
	}
	return u
}

func (s *Server) nextPage(msg *nats.Msg) {
	if u := s.claim(msg.Subject); u != nil {
		s.send(msg.Reply, u)
	} else {
		s.publish(msg.Reply, page{Answer: Answer{Response: *topology.Failed("a bolt", topology.ErrorTimeout, "that page was already taken, or has expired")}})
	}
}

func (s *Server) publish(reply string, p page) {
	data, err := encode(&p)
	if err != nil {
		data, _ = encode(topology.Failed("a bolt", topology.ErrorFailed, "its rows cannot be sent: "+err.Error()))
	}
	_ = s.nc.Publish(reply, data) // the caller times out
}
