package script

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	// Rows this large make a batch for process, however few they are.
	maxBatchBytes = 64 << 20
	// Before process has shown how much it makes of a row, it gets this many tuples at most. The
	// rows of a query come in whole batches, so those are cut down only if they take much memory.
	firstBatch = 64
	// unmeasured is the value of fitting until then.
	unmeasured = math.MaxInt32
)

// Route is where a returned row goes. Task is the receiver of a direct emit, or -1.
type Route struct {
	Stream string
	Task   int
}

func (r Route) emission(row value.Value) turn.Emission {
	return turn.Emission{Stream: r.Stream, Task: r.Task, Fields: row}
}

// Row is one input of the script.
type Row struct {
	// Input is the index of the tuple that it is, or comes from.
	Input int
	// Number is the argument rowNo.
	Number int64
	Route
	Fields value.Value
	// Time is as in [turn.Emission].
	Time int64
}

// Policy says what becomes of rows that fail.
type Policy struct {
	// Try, which may be nil, calls run, and may repeat that after a failure.
	Try func(run func() error) error
	// Fail is given one bad row, or those that met a failure which may pass. It reports whether
	// they will come again. No later row may then overtake them in a batch.
	Fail func(rows []Row, err error, mayPass bool) (again bool)
}

// Session takes rows through the script, and emits the results into one batch.
type Session struct {
	*Operator
	// Sent counts what has been emitted.
	Sent int

	ctx    context.Context
	batch  *topology.Batch
	ledger *turn.Ledger
	policy Policy
	size   int     // of a batch for process
	engine *engine // nil until one is needed
	calls  calls

	// sent is what the running function has emitted and executed, and held what it has done to
	// state. Both are held back until the function has succeeded.
	sent []turn.Emission
	held change

	// waiting is the batch for process. gathered counts its rows, also those that processRow
	// failed, and changed has the keys whose state they change.
	waiting         []item
	gathered, bytes int
	changed         map[topology.ID]bool
	// postponed is the failure of a row that will come again.
	postponed error
	// expiredBytes is the size of what has been emitted for expired values.
	expiredBytes int
}

// item is a row on its way through the script.
type item struct {
	Row
	// result is what processRow made of it, or null if that dropped it.
	result value.Value
	// sent is what processRow emitted and executed for it.
	sent   []turn.Emission
	change change
}

// Take runs processRow on a row. The result is emitted, or joins the batch for process.
func (s *Session) Take(row Row) {
	it := item{Row: row, result: row.Fields}
	// A row must not see a change that process could yet fail.
	if len(s.waiting) > 0 && (s.waiting[0].Route != row.Route || len(s.changed) > 0 && s.changed[s.keyOf(&it)]) {
		s.Flush()
		if s.postponed != nil {
			s.fail([]item{it}, s.postponed)
			return
		}
	}
	if s.gathered == 0 && s.ledger.Batches != nil {
		*s.ledger.Batches++
	}
	s.gathered++
	switch err := s.processRow(&it); {
	case err != nil:
		s.fail([]item{it}, err)
	case s.Batches:
		s.wait(it)
	default:
		s.succeed([]item{it}, nil)
	}
	if s.postponed == nil && (s.gathered >= min(s.size, int(s.fitting.Load())) || s.bytes >= maxBatchBytes) {
		s.Flush()
	}
}

func (s *Session) keyOf(it *item) topology.ID { return s.ledger.State.Keys[it.Input].ID }

func (s *Session) wait(it item) {
	it.sent = slices.Clone(it.sent)
	s.waiting, s.bytes = append(s.waiting, it), s.bytes+max(it.Fields.Size(), it.result.Size())
	if it.change.made || len(it.change.timers) > 0 {
		if s.changed == nil {
			s.changed = map[topology.ID]bool{}
		}
		s.changed[s.keyOf(&it)] = true
	}
}

// Flush runs process on the rows that wait for it.
func (s *Session) Flush() {
	items := s.waiting
	s.waiting, s.gathered, s.bytes = s.waiting[:0], 0, 0
	clear(s.changed)
	if len(items) == 0 {
		return
	}
	running := s.ledger.Running
	if items[0].Input != items[len(items)-1].Input || items[0].Input != running {
		s.ledger.Running = -1
	}
	s.processParts(items)
	s.ledger.Running = running
}

// processParts runs process on a batch, in as many parts as it takes. After a permanent failure it
// halves the batch until the bad rows stand alone. After one that may pass it tries no more, so
// that no row overtakes another.
func (s *Session) processParts(items []item) {
	caller := s.batch.Tuple(items[0].Input).ID
	for sizes := []int{len(items)}; len(sizes) > 0; { // of the parts to come, the next one last
		size := sizes[len(sizes)-1]
		sizes = sizes[:len(sizes)-1]
		if fitting := max(int(s.fitting.Load()), 1); size > fitting {
			sizes, size = append(sizes, size-fitting), fitting
		}
		switch sent, ranOut, err := s.process(items[:size], caller); {
		case err == nil:
			s.fitting.Store(int64(size) * maxBatchBytes / int64(max(turn.Size(sent), 1)))
			s.succeed(items[:size], sent)
		case s.mayPass(err):
			s.fail(items, err)
			return
		case size == 1 || ranOut:
			s.fail(items[:size], err)
		default:
			s.calls.undo()
			sizes = append(sizes, size-size/2, size/2)
			continue
		}
		items = items[size:]
	}
}

// processRow runs that function, if the script has it. What it sent lasts until the next run.
func (s *Session) processRow(it *item) error {
	if !s.perRow {
		if !s.Batches && s.plan.Info.Scripted {
			if err := s.admit(it.Stream, it.Fields); err != nil {
				return fmt.Errorf("a script without processRow passes each tuple on as it is, but %w", err)
			}
		}
		return nil
	}
	result, _, err := s.try(jscode.ProcessRow, it.Row, nil, s.batch.Tuple(it.Input).ID)
	it.result, it.sent, it.change = result, s.sent, s.held
	return err
}

// process runs that function on the items that processRow has not dropped.
func (s *Session) process(items []item, caller topology.ID) (sent []turn.Emission, ranOut bool, err error) {
	rows := make([]value.Value, 0, len(items))
	var first Row
	for i := range items {
		if it := &items[i]; !it.result.IsNull() {
			if len(rows) == 0 {
				first = it.Row
			}
			rows = append(rows, it.result)
		}
	}
	if len(rows) == 0 {
		return nil, false, nil
	}
	_, ranOut, err = s.try(jscode.Process, first, rows, caller)
	return s.sent, ranOut, err
}

// try is run, as often as the policy says. ranOut says that a failure which might have passed
// has used up its tries, and so is the fault of no single row.
func (s *Session) try(function string, row Row, rows []value.Value, caller topology.ID) (_ value.Value, ranOut bool, _ error) {
	s.calls.mark()
	if s.policy.Try == nil {
		result, err := s.run(function, row, rows, caller)
		return result, false, err
	}
	var result value.Value
	var last error
	err := s.policy.Try(func() error {
		s.calls.undo()
		result, last = s.run(function, row, rows, caller)
		return last
	})
	return result, last != nil && s.mayPass(last), err
}

// run runs one function of the script. Its calls have ids that derive from caller. The
// function processRow has a result, and process takes rows, of which row is the first.
func (s *Session) run(function string, row Row, rows []value.Value, caller topology.ID) (value.Value, error) {
	if len(rows) > firstBatch && s.fitting.Load() == unmeasured {
		_, err := s.runOnce(limits.WithLessMemory(s.ctx), function, row, rows, caller)
		if errors.Is(err, limits.ErrMemory) { // which fails no row, since the batch is tried again in parts
			s.fitting.Store(firstBatch)
		}
		return value.Null, err
	}
	result, err := s.runOnce(s.ctx, function, row, rows, caller)
	if err != nil {
		err = limits.Confirm(s.ctx, err, func(ctx context.Context) (err error) {
			s.calls.undo()
			result, err = s.runOnce(ctx, function, row, rows, caller)
			return err
		})
	}
	return result, err
}

func (s *Session) runOnce(ctx context.Context, function string, row Row, rows []value.Value, caller topology.ID) (result value.Value, err error) {
	clear(s.sent)
	s.sent, s.held = s.sent[:0], change{}
	if s.engine == nil {
		if s.engine, err = newEngine(ctx, s.Operator); err != nil {
			return result, err
		}
	}
	e := s.engine
	e.runs++
	e.running = running{session: s, function: function, input: row.Input, tuple: s.batch.Tuple(row.Input), caller: caller}
	err = e.Run(ctx, max(s.script.Lines[function], 1), func() (err error) {
		switch function {
		case jscode.ProcessRow:
			result, err = e.runProcessRow(&row)
			return err
		case jscode.Process:
			return e.runProcess(rows, row.Route)
		case jscode.OnTimer:
			return e.sendReturned(e.Call(e.onTimer, e.Decode(e.running.tuple.Get("value")), e.context()))
		}
		return e.sendReturned(e.Call(e.tick, e.context()))
	})
	e.running = running{}
	if e.Spoiled() {
		s.engine = nil
	}
	s.ledger.Alive()
	return result, err
}

// mayPass reports whether a failure is not the fault of its rows.
func (s *Session) mayPass(err error) bool {
	return topology.Classify(err).Kind != topology.KindPermanent || errors.Is(err, s.ctx.Err())
}

func (s *Session) fail(items []item, err error) {
	rows := make([]Row, len(items))
	for i := range items {
		rows[i] = items[i].Row
	}
	if s.policy.Fail(rows, err, s.mayPass(err)) {
		s.postponed = err
	}
}

// succeed emits what processRow made of some items, and then what process sent for them all.
func (s *Session) succeed(items []item, sent []turn.Emission) {
	first, before := items[0].Input, s.Sent
	if !s.fits(items, sent) {
		s.fail(items, fmt.Errorf("the script emitted more than %d MiB, which is the limit for a bolt with state", topology.MaxKeptEmitBytes>>20))
		return
	}
	for i := range items {
		it := &items[i]
		s.apply(it.Input, &it.change)
		s.Send(first, it.sent...)
		if !s.Batches && !it.result.IsNull() {
			result := it.emission(it.result)
			result.Time = it.Time
			s.Send(first, result)
		}
	}
	s.Send(first, sent...)
	var inputs []int
	for i := range items {
		it := &items[i]
		if s.Sent == before || it.result.IsNull() && len(it.sent) == 0 {
			s.batch.Drop(it.Input)
		}
		if s.Sent > before && first != items[len(items)-1].Input {
			inputs = append(inputs, it.Input)
		}
	}
	s.batch.Bundle(inputs)
}

// fits reports whether there is room for what the script made of the rows of an expired value.
// The engine would fail the value itself, and its other parts would stay in the state.
func (s *Session) fits(items []item, sent []turn.Emission) bool {
	if s.ledger.State == nil || !s.batch.Tuple(items[0].Input).Expired() {
		return true
	}
	bytes := s.expiredBytes + turn.Size(sent)
	for i := range items {
		bytes += turn.Size(items[i].sent)
		if !s.Batches {
			bytes += items[i].result.Size()
		}
	}
	if bytes > topology.MaxKeptEmitBytes {
		return false
	}
	s.expiredBytes = bytes
	return true
}

// Send emits for one tuple.
func (s *Session) Send(input int, emissions ...turn.Emission) {
	for _, e := range emissions {
		e.Input = input
		s.ledger.Add(e)
	}
	s.Sent += len(emissions)
}
