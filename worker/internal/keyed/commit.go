package keyed

import (
	"cmp"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/route"
)

// TurnResult is a batch that the bolt has run, and what became of it.
type TurnResult struct {
	Entries []backlog.Entry
	// Tuples are the entries as the bolt saw them, and Results what became of each.
	Tuples  []topology.Tuple
	Results []turn.Result
	// Emissions are in the order of their inputs, and Letters in that of the tuples that failed.
	Emissions []turn.Emission
	Letters   []wire.Stored
	// Numbering is a fresh one, for the emits of each input.
	Numbering route.Numbering
	// Ends says that the turn is the tick at the end of input, and has succeeded.
	Ends bool
}

// groupOutput is an output with the key group that it moves with, or -1 for none.
type groupOutput struct {
	group int
	wire.Stored
}

// Stage makes the outputs of a turn. The task's router counts those that no bolt reads,
// which need not be stored.
func (tx *Transaction) Stage(done *TurnResult, router *route.Router) {
	emissions, letters := done.Emissions, done.Letters
	for i, r := range done.Results {
		number := done.Numbering
		for ; len(emissions) > 0 && emissions[0].Input == i; emissions = emissions[1:] {
			if e := &emissions[0]; tx.counts(done.Results, i) {
				tx.stage(done, router, e, number.Of(e))
			}
		}
		if r.Reached && r.Err != nil && len(letters) > 0 {
			tx.stage(done, router, &turn.Emission{Input: i, Stream: topology.ErrorStream, Task: -1, Fields: router.ErrorFields(&letters[0])}, 0)
			letters = letters[1:]
		}
	}
	router.Flush()
}

// stage makes an output of the nth thing that derives from a tuple.
func (tx *Transaction) stage(done *TurnResult, router *route.Router, e *turn.Emission, n uint64) {
	s, input := tx.state, &done.Tuples[e.Input]
	var stream *route.Stream
	if e.Component == "" && e.Err == nil {
		stream = router.Stream(e.Stream)
		if !stream.Subscribed() {
			router.Emit(&backlog.Entry{}, stream, e.Fields, -1, 0)
			return
		}
	}
	if port := (topology.Port{Component: e.Component, Stream: e.Stream}); tx.port == nil || *tx.port != port {
		tx.port = new(port)
	}
	emitted := wire.Emitted{Emission: *e, Born: time.UnixMilli(done.Entries[e.Input].Born), Child: topology.Tuple{
		ID: input.ID.Child(topology.ID{}, n), Origin: input.Origin, Key: input.Key,
	}}
	if e.Err != nil {
		emitted.Err, emitted.Child.Source = s.c.Secrets.Scrub(e.Err), input.Scope().Sources()
	}
	tx.outputs = append(tx.outputs, groupOutput{group: -1, Stored: emitted.Stored(tx.port)})
	o := &tx.outputs[len(tx.outputs)-1]
	if hash := tx.changes.Keys[e.Input].Hash; hash != 0 { // so it is emitted once, whatever its input's id came from
		o.group, o.Origin.Named = grouping.Group(hash), false
	}
	switch due := tx.inputs[e.Input].due; {
	case stream == nil || s.plan == nil || e.Stream == topology.ErrorStream:
	case s.plan.Defers:
		o.Origin = topology.Origin{ID: o.ID}
		o.Origin.SetTrace(input.Origin.Trace())
	case s.Watermarker != nil && !stream.Passes:
		// A result is a message of its own, which follows this bolt's watermark.
		o.Origin.ID, o.Origin.Track, o.Origin.Time = o.ID, 0, cmp.Or(e.Time, o.Origin.Time)
		byWatermark := input.Expired() || due != nil && due.Key.Kind == turn.EventTimers
		if !byWatermark && tx.changes.Watermark != topology.Forever {
			o.Origin.Time = max(o.Origin.Time, tx.changes.Watermark)
		}
	}
}

// Commit puts a turn in the table, for the next record.
func (tx *Transaction) Commit(done *TurnResult) {
	s, latest := tx.state, tx.observeTimes(done)
	defer control.Poke(s.wake)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.SetTimes(topology.Beginning, latest) // if no more comes, even after a restart, time goes on from there
	if done.Ends {
		s.table.Seal(true)
		s.lastTick = false
	}
	for i := range done.Entries { // first, since a change may set again a cell that this deletes
		if e := &done.Entries[i]; done.Results[i].Reached && !e.IsTick() {
			tx.consume(i, e, done.Results[i])
		}
	}
	for i := range tx.changes.List {
		if change := &tx.changes.List[i]; tx.counts(done.Results, change.Input) {
			cell := state.Cell{Key: *change.Key, Part: change.Part, Value: change.Value, Due: change.Due}
			if s.clock != state.Event && cell.Key.Kind == turn.Values {
				cell.Due = s.ageOf(cell.Part, tx.now) // on the clock Aged, once there is a ttl
			}
			s.table.Set(cell)
		}
	}
	s.noteOvertaken(&tx.changes)
	for i := range tx.outputs {
		o := &tx.outputs[i]
		if o.group < 0 {
			o.group = s.table.FirstGroup()
		}
		s.table.Emit(o.group, &o.Stored)
	}
	clear(tx.outputs)
	tx.outputs = tx.outputs[:0]
}

// observeTimes gives the watermarker the times of the tuples that count, and returns the
// latest that it believes.
func (tx *Transaction) observeTimes(done *TurnResult) (latest int64) {
	tx.observed = tx.observed[:0]
	for i := range tx.inputs {
		if tx.inputs[i].ownTime && tx.counts(done.Results, i) {
			tx.observed = append(tx.observed, done.Tuples[i].Origin)
		}
	}
	if len(tx.observed) == 0 {
		return topology.Beginning
	}
	return tx.state.Watermarker.Observe(tx.observed, tx.now)
}

// consume notes that the turn's tuple i is over. The caller holds mu.
func (tx *Transaction) consume(i int, e *backlog.Entry, result turn.Result) {
	s := tx.state
	if in := &tx.inputs[i]; CameDue(e) {
		delete(s.firing, e.ID)
		delete(s.overtaken, e.ID)
		switch unseen := in.repeat || result.Skipped; {
		case unseen && s.stillDue(in.due): // so that it comes due again
			s.table.Set(*in.due)
		case !unseen && (result.Err != nil || tx.changes.Due[i] != nil): // otherwise the turn's changes delete it
			s.table.Set(state.Cell{Key: in.due.Key, Part: in.due.Part})
		}
		return
	}
	s.shares = append(s.shares, e.Share)
	// A tuple that failed can come again with its id: as a message that was mended and sent
	// under its name, or as the replay of one that may have had its effect.
	mayReturn := result.Err != nil && (e.Origin.Named || e.MayHaveActed)
	if s.Receipts != nil && !mayReturn {
		s.receipted = append(s.receipted, e.ID)
	}
	if tx.inputs[i].repeat {
		s.c.Repeats.Add(1)
		return
	}
	s.table.Seal(false)
	if hash := tx.changes.Keys[i].Hash; hash != 0 && !mayReturn {
		s.table.Consume(grouping.Group(hash), &e.Tuple)
	}
}
