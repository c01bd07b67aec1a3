package tap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// What a worker gives one watcher: it looks at a queueful each round, within a
// twentieth of a core, and shows up to a message of them.
const (
	round       = 50 * time.Millisecond
	workInRound = round / 20
	queueTuples = 2048
	queueBytes  = 4 << 20
	showTuples  = 256
	showBytes   = 256 << 10
	mostTaps    = 16
	// slowest is how long the condition may take on one tuple.
	slowest = 100 * time.Millisecond
)

// Point is a place where tuples can be watched. The zero Point has no watcher.
type Point struct{ taps atomic.Pointer[[]*tap] }

// Watched costs one load from memory.
func (p *Point) Watched() bool { return p.taps.Load() != nil }

// Show offers a tuple to the watchers. It never waits.
func (p *Point) Show(port *topology.Port, fields value.Value) {
	if taps := p.taps.Load(); taps != nil {
		for _, t := range *taps {
			t.offer(port, fields)
		}
	}
}

type seen struct {
	port   *topology.Port
	fields value.Value
	at     time.Time
}

// tap is one watcher's on one worker.
type tap struct {
	points  []*Point
	where   expr.Selector
	picker  *picker // nil unless it picks messages, and then it shows none
	queue   chan seen
	bytes   atomic.Int64
	full    atomic.Bool // until the next round; it spares senders the queue's lock
	skipped atomic.Int64
	expiry  *time.Timer
	end     context.CancelFunc
}

func (t *tap) offer(port *topology.Port, fields value.Value) {
	if !t.full.Load() {
		select {
		case t.queue <- seen{port, fields, time.Now()}:
			t.full.Store(t.bytes.Add(int64(fields.Size())) >= queueBytes)
			return
		default:
			t.full.Store(true)
		}
	}
	t.skipped.Add(1)
}

// Host is a topology on one worker.
type Host struct {
	Conn             *nats.Conn
	Store            *store.Store
	Topology, Worker string
	// Find returns the points that a filter means, or says why there are none.
	Find func(Filter) ([]*Point, error)
}

// Server answers watchers.
type Server struct {
	Host
	sub     *nats.Subscription
	running sync.WaitGroup

	mu   sync.Mutex
	taps map[string]*tap // by inbox; nil once closed
}

// Serve starts to answer.
func Serve(host Host) (s *Server, err error) {
	s = &Server{Host: host, taps: map[string]*tap{}}
	if s.sub, err = host.Conn.Subscribe(subject(host.Store, host.Topology), s.handle); err == nil {
		err = host.Conn.Flush()
	}
	if err != nil {
		return nil, err
	}
	started(host.Store, host.Topology).Ring()
	return s, nil
}

// Close tells the watchers what was seen last, and ends their taps.
func (s *Server) Close() {
	_ = s.sub.Unsubscribe() // it fails only on a closed connection
	s.mu.Lock()
	taps := s.taps
	s.taps = nil
	s.mu.Unlock()
	for _, t := range taps {
		t.end()
	}
	s.running.Wait()
}

func (s *Server) handle(msg *nats.Msg) {
	var r request
	if json.Unmarshal(msg.Data, &r) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.taps[msg.Reply]; {
	case t != nil && r.Stop:
		t.end()
	case t != nil:
		t.expiry.Reset(forgetAfter)
		s.tell(msg.Reply, &News{})
	case s.taps != nil && !r.Stop:
		var news News
		if err := s.begin(msg.Reply, r.Filter); err != nil {
			news.Refusal = err.Error()
		}
		s.tell(msg.Reply, &news)
	}
}

// begin is called with mu held.
func (s *Server) begin(inbox string, filter Filter) (err error) {
	if len(s.taps) >= mostTaps {
		return fmt.Errorf("%s has %d taps already", s.Topology, mostTaps)
	}
	t := &tap{}
	if filter.Watcher != 0 {
		t.picker = newPicker(filter)
	} else {
		t.queue = make(chan seen, queueTuples)
	}
	if t.points, err = s.Find(filter); err != nil {
		return err
	}
	if filter.Where != "" {
		if err := t.where.DecodeSetting(value.String(filter.Where), nil); err != nil {
			return err
		}
	}
	var ctx context.Context
	ctx, t.end = context.WithCancel(context.Background())
	t.expiry, s.taps[inbox] = time.AfterFunc(forgetAfter, t.end), t
	s.connect(t.points)
	s.running.Go(func() {
		s.run(ctx, inbox, t)
		t.expiry.Stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.taps, inbox)
		s.connect(t.points)
	})
	return nil
}

// connect gives points the taps that are on them now. The caller holds mu.
func (s *Server) connect(points []*Point) {
	for _, p := range points {
		taps := slices.DeleteFunc(slices.Collect(maps.Values(s.taps)), func(t *tap) bool { return !slices.Contains(t.points, p) })
		if len(taps) == 0 {
			p.taps.Store(nil)
		} else {
			p.taps.Store(&taps)
		}
	}
}

func (s *Server) run(ctx context.Context, inbox string, t *tap) {
	for pause := round; ctx.Err() == nil; {
		beat.Sleep(ctx, pause)
		start := time.Now()
		news := s.look(t, start.Add(workInRound))
		if len(news.Tuples) > 0 || news.Skipped+news.TooLarge+news.Failed > 0 {
			s.tell(inbox, news)
		}
		// A slow condition gets no more of the core than a quick one.
		pause = min(max(round, time.Since(start)*(round/workInRound)), forgetAfter)
	}
}

// look takes what is queued. What it has no time or room for counts as skipped.
func (s *Server) look(t *tap, until time.Time) *News {
	if t.picker != nil {
		return t.picker.endRound()
	}
	ctx, cancel := context.WithTimeout(context.Background(), slowest)
	defer cancel()
	// Few tuples are all looked at, even if the machine is busy.
	const always = 64
	news, room := &News{}, min(showBytes, int(s.Conn.MaxPayload())/2)
	most := room
	for i := range len(t.queue) {
		e := <-t.queue
		t.bytes.Add(-int64(e.fields.Size()))
		if len(news.Tuples) == showTuples || ctx.Err() != nil || i >= always && time.Now().After(until) {
			news.Skipped++
			continue
		}
		shown, err := true, error(nil)
		if t.where.IsSet() {
			shown, err = t.where.Test(ctx, expr.Scope{Fields: e.fields, Parent: e.port.Component})
		}
		const envelope = 256
		switch size := e.fields.Size() + envelope; {
		case err != nil:
			news.Failed, news.Failure = news.Failed+1, fmt.Sprintf("%.300s", err)
		case !shown:
		case size > most:
			news.TooLarge++
		case size > room:
			news.Skipped++
		default:
			room -= size
			news.Tuples = append(news.Tuples, Tuple{e.at.UTC(), e.port.Component, e.port.Stream, s.Worker, e.fields})
		}
	}
	t.full.Store(false)
	news.Skipped += t.skipped.Swap(0)
	return news
}

func (s *Server) tell(inbox string, news *News) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(news) == nil {
		_ = s.Conn.Publish(inbox, data.Bytes()) // a tap promises nothing
	}
}
