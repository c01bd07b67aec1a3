package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/state"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// A stage takes no input while its next record is this large, in bytes or in inputs.
const (
	maxRecordBytes  = 8 << 20
	maxRecordInputs = 1 << 16
)

// stage is a task's state, for a bolt or for its join.
//
// Inputs change the table at once, and go on while a record is being written. Their
// shares are returned, and their outputs sent, only once their record is durable. So
// if that never happens, nobody has seen anything of them.
type stage struct {
	station *station
	c       *component
	index   int
	source  *source
	track   uint64 // of the outputs that have no place in another
	stageRole

	sending phase
	loaded  chan struct{}
	broken  chan struct{} // closed in its place if the state cannot be read
	wake    chan struct{} // for keep
	written beacon.Beacon // a record is durable

	mu            sync.Mutex
	table         *state.Table  // nil until loaded
	recovered     uint64        // its last output then
	shares        []ack.Edge    // of the inputs in the next record
	cuts, durable uint64        // records
	unsaved       time.Duration // live time that no record has
	partial       time.Duration // live time that the table has not had
	viewed        time.Time     // of the last view
	hurry         bool          // it has more to give up as soon as there is room
	passage       progress.Passage
	own           progress.Report
}

// stageRole is what differs between a bolt's stage and a join's.
type stageRole struct {
	logName string
	options state.Options
	afresh  bool
	// loading is how long the state is worth loading.
	loading context.Context
	// route sends one output, whose parent has its id, origin and share.
	route func(out *outputs, parent *backlog.Entry, stored *wire.Stored)
	// roomy, if set, is called when there may be room for input.
	roomy func()
}

func newStage(s *station, index int, role stageRole) *stage {
	number := s.first + uint32(index)
	role.options.Task, role.options.Tasks = index, s.tasks
	return &stage{
		station: s, c: s.c, index: index, stageRole: role, track: progress.NewStageTrack(), sending: newPhase(s.c.in.sending),
		source: newSource(s.c.in, number, s.window, false), loaded: make(chan struct{}), broken: make(chan struct{}), wake: make(chan struct{}, 1),
		viewed: s.c.in.opts.Clock.Now(), own: progress.Report{Source: number, Settled: true, Watermark: topology.Beginning},
	}
}

func (s *stage) trees() *source { return s.source }

// load is no part of opening the task, since a generation that never runs must
// fence nobody, and since it may take long.
func (s *stage) load() (log *state.Log) {
	in := s.c.in
	var table *state.Table
	var err error
	if !s.c.persistWithin(s.loading, "loading its state", func() error {
		in.permit.await(s.loading.Done())
		log, table, err = state.Open(s.loading, in.store, in.plan.Name, s.logName, s.options, state.Run{Epoch: in.epoch, Round: in.round, Afresh: s.afresh})
		if err != nil && (s.loading.Err() != nil || store.Passing(err) || errors.Is(err, store.ErrFenced)) {
			return err
		}
		return nil
	}) {
		return nil
	}
	if err != nil {
		in.fail(s.c.blame(err))
		close(s.broken)
		return nil
	}
	s.mu.Lock()
	s.table, s.recovered = table, table.LastRef()
	s.mu.Unlock()
	close(s.loaded)
	return log
}

func (s *stage) keep() {
	in, log := s.c.in, s.load()
	acks := ackBuffer{in: in}
	for log != nil && in.life.Err() == nil {
		var record *state.Record
		s.mu.Lock()
		if s.table.Dirty() || s.clockIsBehind() || !in.halted.Load() && log.Wants(s.table) {
			record, s.unsaved = log.Cut(s.table), 0
		}
		for _, share := range s.shares {
			acks.add(share)
		}
		s.shares = s.shares[:0]
		s.cuts++
		s.mu.Unlock()

		if record != nil && !s.c.persist("storing its state", func() error {
			in.permit.await(in.life.Done())
			return log.Write(in.life, record, in.halted.Load()) // a drain must be able to finish
		}) {
			return
		}
		s.mu.Lock()
		if s.durable = s.cuts; record != nil {
			s.table.Written(record)
		}
		news, hurry := s.passage.Release(s.table.Finished()), s.hurry
		s.mu.Unlock()
		acks.flush()
		in.pass(s.source.number, news)
		if s.written.Notify(); s.roomy != nil {
			s.roomy()
		}
		if record == nil {
			in.await(s.wake, in.life.Done())
		} else if hurry {
			poke(in.watch.urgent)
		}
	}
}

// clockIsBehind reports whether live time alone is worth a record. What a stop loses
// of it only makes things wait longer. The caller holds mu.
func (s *stage) clockIsBehind() bool {
	stats := s.table.Stats()
	return s.options.LiveDue && stats.Cells > 0 && s.unsaved >= 5*time.Second || stats.IDs > 0 && s.unsaved >= 10*time.Minute
}

// hasRoom is called with mu held. Outputs wait for the parked tuples to be sent, so
// those must not wait for outputs.
func (s *stage) hasRoom() bool {
	if s.table == nil {
		return false
	}
	stats := s.table.Stats()
	return stats.PendingBytes < maxRecordBytes && len(s.shares) < maxRecordInputs &&
		(stats.Outputs < s.station.window && stats.OutputBytes < maxPendingBytes || s.c.in.parkedSent.Err() == nil || s.holds())
}

// holds reports whether outputs stay stored. Those of a replay beside an interrupted
// run would overtake what that run has left downstream.
func (s *stage) holds() bool { return s.c.in.replayOnly && !s.c.in.finishedRun }

func (s *stage) send() {
	in := s.c.in
	if s.holds() {
		return
	}
	select {
	case <-s.loaded:
	case <-s.sending.Done():
		return
	}
	if !in.awaitParkedSent() {
		return
	}
	out := newOutputs(s.c, s.index)
	s.source.serve(func() {
		var unsent []state.Output
		var edges []ack.Edge
		for room := s.source.awaitRoom(s.sending); room > 0; room = s.source.awaitRoom(s.sending) {
			in.permit.await(s.sending.Done())
			written := s.written.Changed()
			s.mu.Lock()
			unsent = s.table.Unsent(unsent[:0], min(room, 4*batchTuples))
			s.mu.Unlock()
			if len(unsent) == 0 {
				in.await(written, s.sending.Done())
				continue
			}
			edges = s.source.track(edges[:0], len(unsent), func(i int) (uint64, int) { return unsent[i].Ref, unsent[i].Fields.Size() })
			for i := range unsent {
				o := &unsent[i]
				parent := backlog.Entry{Tuple: o.Tuple, Edge: edges[i], Born: o.Time.UnixMilli()}
				parent.Origin.Recovered = parent.Origin.Recovered || o.Ref <= s.recovered
				if parent.Origin.Track == 0 {
					parent.Origin.Track, parent.Origin.Position, parent.Origin.Parked = s.track, o.Ref, false
				}
				s.route(out, &parent, &o.Stored)
				out.done(&parent)
			}
			out.flush()
			clear(unsent)
		}
	}, s.markDone)
}

// markDone returns once it is durable that outputs are done, or the instance has ended.
func (s *stage) markDone(refs []uint64) bool {
	s.mu.Lock()
	s.table.Done(refs)
	record := s.cuts + 1
	s.mu.Unlock()
	for poke(s.wake); ; {
		written := s.written.Changed()
		s.mu.Lock()
		done := s.durable >= record
		s.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-written:
		case <-s.c.in.life.Done():
			return false
		}
	}
}

// follow gives the table a view. Then tend, which like it runs under mu, may emit
// what time or the end has brought about. It returns the stage's watermark, and
// whether it has given up all that the end calls for.
func (s *stage) follow(v view, tend func() (watermark int64, ended bool)) {
	s.mu.Lock()
	if s.viewed = v.now; s.table == nil {
		s.mu.Unlock()
		return
	}
	s.table.Follow(v.tracks, v.settled)
	if s.hasRoom() { // otherwise it holds up its own input
		s.partial, s.unsaved = s.partial+v.live, s.unsaved+v.live
		s.table.Pass(s.partial.Milliseconds())
		s.partial %= time.Millisecond
	}
	watermark, ended := tend()
	// What the end brings out must be done before a spout hears that all is.
	if s.hurry = s.hurry || v.over && !ended; !v.over || ended {
		s.offer(v, watermark, ended)
	}
	news, due := s.passage.Release(s.table.Finished()), s.table.Dirty() || s.clockIsBehind()
	if v.stopped && s.c.in.intake.Err() != nil && s.table.Stats().Outputs == 0 {
		s.sending.end() // what time brings out later in the drain stays stored
	}
	s.mu.Unlock()
	if s.c.in.pass(s.source.number, news); due {
		poke(s.wake)
	}
}

// liveNow is the table's clock, with the time that the next view may add for the
// past. The caller holds mu.
func (s *stage) liveNow() int64 {
	return s.table.Now() + (s.partial + s.c.in.opts.Clock.Since(s.viewed)).Milliseconds()
}

// offer is called with mu held.
func (s *stage) offer(v view, watermark int64, ended bool) {
	own := topology.Track{ID: s.track, Floor: s.table.LastRef()}
	if v.live > 0 && v.through != 0 {
		own.Through = v.through
	} else if len(s.own.Tracks) > 0 {
		own.Through = s.own.Tracks[0].Through
	}
	s.own.Seq, s.own.At, s.own.Tracks, s.own.Watermark = s.own.Seq+1, v.now.UnixMilli(), []topology.Track{own}, watermark
	if ended {
		s.own.Level = progress.Ended
	}
	reports := s.station.passable(v.reports)
	if len(s.station.readers) > 0 {
		reports = append(reports[:len(reports):len(reports)], new(s.own))
	}
	s.passage.Offer(own.Floor, reports)
}

// sent reports whether every output is done for good. The caller holds mu.
func (s *stage) sent() bool {
	return s.table != nil && (s.holds() || s.table.Finished() >= s.table.LastRef()) && !s.table.Dirty() && s.durable == s.cuts
}
