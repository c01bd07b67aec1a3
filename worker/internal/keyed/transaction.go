package keyed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/tupleid"
	"github.com/galestream/gale/worker/internal/route"
)

// Transaction is one executor's way to a task's state. It sees to it that a turn's changes,
// the ids of its inputs and what they emitted reach the table together, or not at all.
//
// For each turn, call Begin and Guard, run the bolt, and then call Review, Stage and
// Commit. A turn that is given up before Stage leaves no trace.
type Transaction struct {
	view
	changes turn.Changes
	now     int64
	inputs  []input
	ids     tupleid.Map[struct{}]
	// spilled is what the turn's first tuple has emitted so far, if that is a lot.
	spilled      []turn.Emission
	spilledBytes int

	outputs  []groupOutput
	observed []topology.Origin
	port     *topology.Port // of the last output
}

// input is what is known of a tuple before the bolt sees it.
type input struct {
	err     error // it has no key or no time
	repeat  bool  // the state has counted it already, or its cell is not to fire now
	ownTime bool  // it has an event time other than its arrival
	// due is the cell whose coming due it tells of, if any.
	due *state.Cell
}

// NewTransaction returns a transaction for one executor, which uses it for turn after turn.
func (s *State) NewTransaction() *Transaction {
	tx := &Transaction{view: view{state: s, stale: topology.Beginning}}
	tx.changes.Stored = &tx.view
	if s.plan != nil {
		tx.keyer = route.NewKeyer(s.run.Life, s.c.Node)
	}
	return tx
}

// Begin finds the keys and times of a turn's tuples, and those that have been counted
// already. The tuples are the bolt's copies of the entries. It returns the state to lend the batch, or nil if the bolt only ticks.
func (tx *Transaction) Begin(entries []backlog.Entry, tuples []topology.Tuple) *turn.Changes {
	s := tx.state
	tx.changes.Reset()
	tx.ids.Clear()
	clear(tx.spilled)
	tx.now, tx.spilled, tx.spilledBytes = s.run.Clock.Now().UnixMilli(), tx.spilled[:0], 0
	tx.inputs = append(tx.inputs[:0], make([]input, len(tuples))...)
	tx.changes.Keys = append(tx.changes.Keys, make([]turn.Key, len(tuples))...)
	if s.plan == nil {
		return nil
	}
	if s.plan.TTL > 0 {
		tx.stale = tx.now - s.plan.TTL.Milliseconds()
	}
	for i := range tuples {
		tx.identify(i, &entries[i], &tuples[i])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	tx.changes.Timed, tx.changes.Watermark, tx.changes.OnDisk = s.Watermarker != nil, s.watermark, &s.table.OnDisk
	if len(s.firing) > 0 {
		tx.changes.Due = append(tx.changes.Due, make([]*state.Cell, len(tuples))...)
	}
	for i := range tuples {
		t, in, key := &tuples[i], &tx.inputs[i], &tx.changes.Keys[i]
		if t.CameDue() {
			in.due = s.firing[t.ID]
		}
		if in.due != nil {
			in.repeat, tx.changes.Due[i] = !s.stillDue(in.due), in.due
			if s.overtaken[t.ID] && !in.repeat {
				in.repeat = true
				tx.changes.NoteTimer(&in.due.Key, in.due.Due)
			}
		}
		if in.err != nil || in.due != nil || t.IsTick() {
			continue
		}
		// Of two copies in one turn, the first answers for the tuple, also if it must wait.
		_, isFirst := tx.ids.Add(t.ID)
		in.repeat = !isFirst || s.table.Seen(grouping.Group(key.Hash), t)
		if s.Watermarker != nil && !in.ownTime && !t.CameDue() {
			watermark, _ := s.table.Times()
			t.Origin.Time = max(tx.now, watermark)
		}
	}
	return &tx.changes
}

func (tx *Transaction) identify(i int, e *backlog.Entry, t *topology.Tuple) {
	s, in := tx.state, &tx.inputs[i]
	if t.IsTick() {
		if s.c.SingleKey() {
			tx.changes.Keys[i] = route.OnlyKey
		}
		return
	}
	key, err := tx.keyer.Key(e)
	if err == nil && !s.owns(key.Hash) {
		err = errUnsteadyKey
	}
	switch {
	case err != nil || t.Past.Get().Row:
	case t.IsTimer() && !s.c.Bolt.Info.Timers && s.c.Bolt.Script == nil:
		err = errors.New("a timer has fired, but the bolt no longer has anything that takes timers")
	case t.CameDue():
	case s.plan.RefusesNull && key.Value.IsNull() && !s.c.SingleKey():
		err = errors.New("its key is null; filter such tuples out, or give them a key of their own with //")
	case s.Watermarker != nil:
		t.Origin.Time, in.ownTime, err = s.Watermarker.TimeOf(t)
	}
	in.err = err
	if err == nil {
		tx.changes.Keys[i] = key
	}
}

// Guard keeps from the bolt the turn's repeats, and its tuples that have no key or no time.
func (tx *Transaction) Guard(ledger *turn.Ledger) {
	for i := range tx.inputs {
		if tx.inputs[i].repeat || tx.inputs[i].err != nil {
			ledger.Skip(i)
		}
	}
}

// Spill takes emits of the turn's first tuple while the bolt runs. All that a tuple emits
// goes in one record, so there is a limit.
func (tx *Transaction) Spill(emissions []turn.Emission) error {
	tx.spilledBytes += turn.Size(emissions)
	tx.spilled = append(tx.spilled, emissions...)
	if tx.spilledBytes > topology.MaxKeptEmitBytes {
		return fmt.Errorf("it emitted more than %d MiB for one tuple, which is the limit for a bolt with state or a tick", topology.MaxKeptEmitBytes>>20)
	}
	return nil
}

// WithSpilled returns all of a turn's emits, given those that the batch had left at its end.
func (tx *Transaction) WithSpilled(emissions []turn.Emission) []turn.Emission {
	if len(tx.spilled) == 0 {
		return emissions
	}
	tx.spilled = append(tx.spilled, emissions...)
	return tx.spilled
}

// Review completes a turn's results. It returns false if a tuple succeeded on the changes
// of one that then failed, or shares its changes with one, so that none of them can count.
func (tx *Transaction) Review(results []turn.Result) (usable bool) {
	for i := range tx.inputs {
		if in := &tx.inputs[i]; in.repeat || in.err != nil {
			results[i] = turn.Result{Reached: true, Err: in.err}
		}
	}
	for i := range tx.changes.List {
		if change := &tx.changes.List[i]; results[change.Input].Err == nil {
			results[change.Input].Err = tx.refuse(change)
		}
	}
	for _, i := range tx.changes.Deferred {
		if tx.counts(results, i) != tx.counts(results, tx.changes.Deferred[0]) {
			return false
		}
	}
	var spoiled map[topology.ID]int // by key, the first tuple whose change is void
	for _, change := range slices.Backward(tx.changes.List) {
		if !tx.counts(results, change.Input) {
			if spoiled == nil {
				spoiled = map[topology.ID]int{}
			}
			spoiled[change.Key.Of(turn.Values).ID] = change.Input
		}
	}
	for i := 0; spoiled != nil && i < len(results); i++ {
		if first, found := spoiled[tx.changes.Keys[i].ID]; found && i > first && tx.counts(results, i) {
			return false
		}
	}
	return true
}

// refuse says why a change cannot be stored, or returns nil.
func (tx *Transaction) refuse(change *turn.Change) error {
	switch {
	case change.Value.Size() > topology.MaxStateBytes:
		return fmt.Errorf("it set a state of %d bytes; the limit is %d", change.Value.Size(), topology.MaxStateBytes)
	case change.Key.Kind != turn.Values && !tx.state.c.Bolt.Info.Timers && tx.state.c.Bolt.Script == nil:
		return errors.New("it used a timer, but its type does not say that it takes them; set Timers in its BoltInfo")
	case change.Key.Kind == turn.Values && change.Due != 0 && !tx.state.plan.Expires:
		return errors.New("it called SetUntil, but the bolt does not go by event time; set Time in its Keeping, use a timer, or call Set and give the state a ttl")
	}
	return nil
}

// IsRepeat reports whether the state had counted the turn's tuple i already.
func (tx *Transaction) IsRepeat(i int) bool { return tx.inputs[i].repeat }

// ChangedKey returns the JSON of a key whose state the turn's tuple i has changed, or "".
func (tx *Transaction) ChangedKey(i int) string {
	if slices.Contains(tx.changes.Deferred, i) {
		return tx.changes.Keys[i].Value.JSON()
	} else if at := slices.IndexFunc(tx.changes.List, func(c turn.Change) bool { return c.Input == i }); at >= 0 {
		return tx.changes.List[at].Key.Value.JSON()
	}
	return ""
}

// counts reports whether the changes and the emits of the turn's tuple i are to be stored.
func (tx *Transaction) counts(results []turn.Result, i int) bool {
	return results[i].Reached && results[i].Err == nil && !tx.inputs[i].repeat
}
