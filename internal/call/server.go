package call

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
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
	// Past this many calls under way, or bytes of pages that nobody has asked for, a
	// worker refuses more for a topology.
	maxCalls       = 4096
	maxKeptBytes   = 512 << 20
	emptyPageEvery = 250 * time.Millisecond
)

// Handler runs one call. Its context has the call's deadline.
type Handler func(ctx context.Context, request *Request) Answer

// Server answers the calls to one topology's bolts on one worker.
type Server struct {
	ctx     context.Context
	nc      *nats.Conn
	pages   string // the prefix of their subjects
	service micro.Service
	subs    []*nats.Subscription
	pinged  atomic.Pointer[time.Time] // when the ping that is under way was sent

	mu        sync.Mutex
	unsent    map[string]*unsent // by subject
	count     int
	answering map[string]bool // the ids of the requests that are yet to get their first page
	kept      int             // bytes in unsent
	closed    bool
	running   sync.WaitGroup
}

// Serve registers a handler for each bolt, by reference, with the NATS services
// API. The calls end with ctx.
func Serve(ctx context.Context, nc *nats.Conn, st *store.Store, plan *topology.Plan, handlers map[string]Handler) (*Server, error) {
	s := &Server{ctx: ctx, nc: nc, pages: st.Subject("page", nuid.Next(), ""), unsent: map[string]*unsent{}, answering: map[string]bool{}}
	pages, pagesErr := nc.Subscribe(s.pages+"*", s.nextPage)
	lookups, lookupErr := nc.QueueSubscribe(lookupSubject(st, plan.Name), queueGroup, func(msg *nats.Msg) { answerLookup(plan, msg) })
	probes, probesErr := nc.Subscribe(probeSubject(st, plan.Name), s.answerProbe)
	bypass, bypassErr := st.Conn().Subscribe(probeSubject(st, plan.Name), s.answerProbe)
	s.subs = []*nats.Subscription{pages, lookups, probes, bypass}
	var err error
	s.service, err = micro.AddService(nc, micro.Config{
		Name: "gale", Version: "1.0.0", Description: "Calls to the bolts of " + plan.Name, QueueGroup: queueGroup,
		Metadata: map[string]string{"topology": plan.Name},
	})
	if err := errors.Join(pagesErr, lookupErr, probesErr, bypassErr, err); err != nil {
		_ = bypass.Unsubscribe() // the store's connection outlasts the others
		return nil, err
	}
	for ref, handle := range handlers {
		accept := func(r micro.Request) {
			s.accept(plan.Name+"/"+ref, handle, r.Reply(), r.Headers().Get(idHeader), r.Data())
		}
		if err := s.service.AddEndpoint(ref, micro.HandlerFunc(accept), micro.WithEndpointSubject(boltSubject(st, plan.Name, ref))); err != nil {
			return nil, errors.Join(err, s.service.Stop(), bypass.Unsubscribe())
		}
	}
	return s, nil
}

// ServeOwner also answers the reads of state that other workers [Client.Forward] to this one.
func (s *Server) ServeOwner(st *store.Store, me Owner, handle Handler) error {
	sub, err := s.nc.Subscribe(me.subject(st), func(msg *nats.Msg) {
		s.accept(me.Topology+"/"+me.Ref, handle, msg.Reply, msg.Header.Get(idHeader), msg.Data)
	})
	if err == nil {
		s.subs = append(s.subs, sub)
	}
	return err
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
	return lookup{Name: name, Bolts: plan.BoltRefs()}
}

// Close stops taking calls, and waits a moment for the answers of those that its
// context has cut short.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	for _, u := range s.unsent {
		u.expiry.Stop()
	}
	s.mu.Unlock()
	// A request that NATS hands to a connection that is closing gets no answer, and
	// its caller would wait out its deadline. All of this is best effort.
	_ = s.service.Stop()
	for _, sub := range s.subs {
		_ = sub.Drain()
	}
	answered := make(chan struct{})
	_ = s.nc.FlushTimeout(time.Second)
	if s.nc.Barrier(func() {
		go func() { // it outlasts Close only if a bolt ignores its context
			defer close(answered)
			s.running.Wait()
		}()
	}) == nil {
		select {
		case <-answered:
		case <-time.After(time.Second):
		}
	}
}

func (s *Server) accept(bolt string, handle Handler, reply, id string, data []byte) {
	if !s.begin(id, func() { s.send(reply, &unsent{Answer: s.decodeAndRun(bolt, handle, data)}) }) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.publish(reply, page{Answer: Answer{Response: *topology.Failed(bolt, topology.ErrorUnavailable, "its worker is stopping, or has too many calls"), Moving: s.closed}})
	}
}

// begin answers a request on a new goroutine, and returns false if the server takes no more.
func (s *Server) begin(id string, answer func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.count == maxCalls || s.kept > maxKeptBytes {
		return false
	}
	s.count++
	s.answering[id] = true
	s.running.Go(func() {
		answer()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.count--
		delete(s.answering, id)
	})
	return true
}

func (s *Server) decodeAndRun(bolt string, handle Handler, data []byte) Answer {
	start := time.Now()
	var request Request
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if len(bytes.TrimSpace(data)) > 0 {
		if err := dec.Decode(&request); err != nil {
			handle = func(context.Context, *Request) Answer {
				return Answer{Response: *topology.Failed(bolt, topology.ErrorBad, fmt.Sprint("the request is not valid: ", err))}
			}
		}
	}
	return s.run(handle, &request, start)
}

func (s *Server) run(handle Handler, request *Request, start time.Time) Answer {
	if request.TraceID == "" {
		request.TraceID = topology.NewID().String()
	}
	limit := DefaultTimeout
	if request.TimeoutMillis > 0 {
		limit = time.Duration(min(request.TimeoutMillis, 24*3600*1000)) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	answer := handle(ctx, request)
	answer.Meta.TraceID, answer.Meta.DurationMillis = request.TraceID, millisSince(start)
	return answer
}

func millisSince(start time.Time) float64 { return float64(time.Since(start).Microseconds()) / 1000 }

// unsent is what is left of an answer.
type unsent struct {
	Answer
	offset int // into the first row, while that goes in fragments
	size   int
	expiry *time.Timer
}

// send replies with the next page, which may take a while to be ready.
func (s *Server) send(reply string, u *unsent) {
	ready := true
	if u.Ready != nil {
		select {
		case <-u.Ready:
		case <-time.After(emptyPageEvery):
			ready = false
		case <-s.ctx.Done():
			u.Answer = Answer{Response: *topology.Failed("a bolt", topology.ErrorUnavailable, "its worker stopped"), Sent: u.Sent}
		}
	}
	p := page{Answer: Answer{Response: topology.Response{Status: u.Status, OK: true, Meta: u.Meta}}}
	if ready {
		p = u.take(int(s.nc.MaxPayload()) / 2)
	} else if u.Results != nil {
		p.Results = []value.Value{}
	}
	if !ready || len(u.Results) > 0 || !u.Result.IsNull() {
		p.Next = s.pages + nuid.Next()
		s.keep(p.Next, u)
	} else {
		defer u.finish()
	}
	s.publish(reply, p)
}

func (s *Server) keep(subject string, u *unsent) {
	if u.size == 0 { // it stays counted whole, since its rows share one array
		u.size = u.Result.Size()
		for _, row := range u.Results {
			u.size += row.Size()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent[subject], s.kept = u, s.kept+u.size
	u.expiry = time.AfterFunc(pagePatience, func() {
		if s.claim(subject) != nil {
			u.finish()
		}
	})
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
		u.offset = end
		if p.FragmentEnd {
			u.offset, u.Result, n = 0, value.Null, min(len(u.Results), 1)
		}
		p.Results = u.Results[:0]
	} else {
		for used := 0; n < len(u.Results) && (n == 0 || used+u.Results[n].Size() <= size); n++ {
			used += u.Results[n].Size() + 1
			if u.Streams != nil {
				used += len(u.Streams[n]) + 3
			}
		}
		p.Results, u.Result = u.Results[:n], value.Null
	}
	u.Results = u.Results[n:]
	if u.Streams != nil {
		p.Streams, u.Streams = u.Streams[:n], u.Streams[n:]
	}
	return p
}

func (s *Server) claim(subject string) *unsent {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.unsent[subject]
	delete(s.unsent, subject)
	if u != nil {
		u.expiry.Stop()
		s.kept -= u.size
	}
	return u
}

func (s *Server) nextPage(msg *nats.Msg) {
	if u := s.claim(msg.Subject); u != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.closed {
			s.running.Go(func() { s.send(msg.Reply, u) })
			return
		}
		u.finish()
		s.publish(msg.Reply, page{Answer: Answer{Response: *topology.Failed("a bolt", topology.ErrorUnavailable, "its worker stopped")}})
	} else {
		s.publish(msg.Reply, page{Answer: Answer{Response: *topology.Failed("a bolt", topology.ErrorTimeout, "that page was already taken, or has expired")}})
	}
}

func (s *Server) publish(reply string, p page) {
	data, err := encode(&p)
	if err != nil {
		data, _ = encode(topology.Failed("a bolt", topology.ErrorFailed, "its rows cannot be sent: "+err.Error()))
	}
	_ = s.nc.Publish(reply, data) // the caller finds it lost
}
