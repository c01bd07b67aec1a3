package shell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/integration/multilang"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// storm is the multilang protocol.
//
// A child acknowledges its tuples whenever it likes, so the host follows what it writes with a heartbeat. The
// child's sync then shows that it has read all before that, and has written whatever it had to say at once.
type storm struct {
	*session
	frames  multilang.Reader
	emitter *multilang.Emitter
	tuples  *encoder
	asksIDs bool   // the child's last emit waited for the ids of its tasks
	reply   []byte // room for those

	// The bolt's mu guards the rest.
	greeted bool   // the child has answered the handshake
	urgent  []byte // to be written before any more tuples
	// probe is the last id before the heartbeat that awaits its sync, if probing.
	probe              uint64
	probing, wantProbe bool
	// acked is the last job that the child has acknowledged. It stays unfinished until the child has
	// moved on, so that an emit without anchors that follows the ack is still covered by a tuple.
	acked *job
	tick  *job // the one that is open, or nil
	// extraTicks counts those that a trial has had.
	extraTicks int
	// reported is the child's last error, and justReported says that no frame has come since.
	reported     string
	justReported bool
	// holding is since when the child has had tuples and finished none. It is zero once that is logged.
	holding time.Time
}

func newStorm(s *session) *storm {
	return &storm{
		session: s, frames: multilang.Reader{Lines: s.process}, emitter: multilang.NewEmitter(s.task, s.config.Streams()),
		tuples: newEncoder(s.task), urgent: multilang.Handshake(s.task, s.config.Conf, s.process.PidDir), holding: time.Now(),
	}
}

func (p *storm) compose(out []byte) []byte {
	out, p.urgent = append(out, p.urgent...), p.urgent[:0]
	if !p.greeted {
		return out
	}
	for len(out) < writeSize {
		j := p.next()
		if j == nil {
			break
		}
		if j.isTick {
			p.tick = j
		}
		out = p.tuples.append(out, j)
	}
	if !p.probing && (p.wantProbe || p.unread() > 0 || p.acked != nil || p.tick != nil || p.trial != nil) {
		p.probing, p.wantProbe, p.probe = true, false, p.lastWritten
		out = append(out, heartbeat...)
	}
	return out
}

func (p *storm) owed() string {
	switch {
	case !p.greeted:
		return "the answer to the handshake; if it does not speak Storm's multilang, set protocol: jsonl"
	case p.probing:
		return "the answer to a heartbeat"
	}
	return ""
}

func (p *storm) look() {
	p.wantProbe = true
	p.changed.Signal()
	switch patience := time.Minute + 3*p.plan.Tick; {
	case len(p.open) == 0:
		p.holding = time.Now()
	case !p.holding.IsZero() && time.Since(p.holding) > patience:
		p.holding = time.Time{}
		p.log.Warn("the program is running, but neither acks nor fails its tuples", zap.Int("tuples", len(p.open)), zap.Duration("for", patience))
	}
}

func (p *storm) converse() error {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.moveOn()
	}()
	for {
		if !p.asksIDs {
			p.linger()
		}
		f, err := p.frames.Read()
		if err != nil {
			return err
		}
		f.Log(p.log)
		if f.Command == "emit" {
			err = p.emit(&f)
		} else {
			err = p.take(&f)
		}
		if err != nil {
			return err
		}
	}
}

// take acts on any frame but an emit.
func (p *storm) take(f *multilang.Frame) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	afterError := p.justReported
	p.quiet, p.justReported = 0, false
	switch f.Command {
	case "":
		p.greeted = true
		p.changed.Signal()
	case "ack", "fail":
		return p.settle(f)
	case "error":
		p.reported, p.justReported = f.Text(), true
		p.process.Note(p.reported)
	case "sync":
		if p.probing && !afterError { // pystorm follows each error with a sync of its own
			p.synced()
		}
	}
	return nil
}

// find returns the open job that the child names, or nil for a tick. The caller holds mu.
func (p *storm) find(id value.Value) (*job, error) {
	text := id.Plain()
	if text == tickID {
		return nil, nil
	}
	number, _ := strconv.ParseUint(text, 10, 64)
	if p.open[number] == nil {
		return nil, fmt.Errorf("the tuple %s, which it was never given or has finished already", id)
	}
	p.noteRead(number)
	return p.open[number], nil
}

// settle acts on an ack or a fail. The caller holds mu.
func (p *storm) settle(f *multilang.Frame) error {
	j, err := p.find(f.ID)
	if err != nil {
		return fmt.Errorf("it wrote %s for %w", f.Command, err)
	} else if j == nil {
		return nil
	}
	p.moveOn()
	delete(p.open, j.id)
	p.holding = time.Now()
	if f.Command == "fail" {
		reason := errors.New("the program failed the tuple")
		if p.reported != "" {
			reason = fmt.Errorf("%w; its last error was: %s", reason, p.reported)
		}
		j.Finish(topology.Retry(reason))
	} else {
		p.acked, p.reported = j, ""
	}
	if !p.probing {
		p.changed.Signal()
	}
	return nil
}

// moveOn finishes the last job that was acknowledged. The caller holds mu.
func (p *storm) moveOn() {
	if p.acked != nil {
		p.acked.succeed()
		p.acked = nil
	}
}

// mostExtraTicks is how many ticks a child gets to work on a suspect that it holds back.
const mostExtraTicks = 10

// synced acts on the answer to a heartbeat. The caller holds mu.
func (p *storm) synced() {
	defer p.changed.Signal()
	p.probing = false
	p.moveOn()
	p.noteRead(p.probe)
	if j := p.tick; j != nil && j.id <= p.probe {
		delete(p.open, j.id)
		p.tick = nil
		j.succeed()
	}
	holds := p.plan.Tick > 0 && len(p.open) > 0 && p.unread() == 0
	switch {
	case p.trial != nil && p.trial.id > p.probe:
	case p.trial != nil && holds && p.extraTicks < mostExtraTicks:
		p.extraTicks++
		p.urgent = p.tuples.appendTick(p.urgent)
	case p.trial != nil:
		p.extraTicks = 0
		p.endTrial()
	case holds && p.queue.Len() == 0 && hurried(p.task):
		time.AfterFunc(10*time.Millisecond, p.hurryUp)
	}
}

func hurried(task *topology.Task) bool {
	select {
	case <-task.Hurry:
		return true
	default:
		return false
	}
}

// hurryUp sends a tick ahead of its time, at which a batching child works on what it holds.
func (p *storm) hurryUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) > 0 && !p.probing {
		p.urgent, p.wantProbe = p.tuples.appendTick(p.urgent), true
		p.changed.Broadcast()
	}
}

// emit acts on an emit. A row with one anchor is a result of that tuple. Any other is sent at once.
func (p *storm) emit(f *multilang.Frame) error {
	var row topology.Row
	row, p.reply = p.emitter.Row(f, p.reply[:0])
	p.asksIDs = len(p.reply) > 0

	p.mu.Lock()
	defer p.mu.Unlock()
	p.quiet, p.justReported = 0, false
	if p.asksIDs {
		p.urgent = append(p.urgent, p.reply...)
		p.changed.Signal()
	}
	anchors, err := p.anchors(f.Anchors)
	switch {
	case err != nil:
		return fmt.Errorf("it anchored an emit to %w", err)
	case len(anchors) == 1:
		anchors[0].emit(row)
	case len(anchors) == 0 && p.tick != nil && row.Err == nil:
		p.tick.emit(row)
	case len(anchors) == 0 && p.cover() != nil:
		p.send(row, p.cover())
	default:
		p.send(row, anchors...)
	}
	return nil
}

// anchors returns the tuples that an emit names, each once. The caller holds mu.
func (p *storm) anchors(ids value.Value) (jobs []*job, err error) {
	if ids.Kind() != value.KindArray && !ids.IsNull() {
		ids = value.Array(ids)
	}
	for _, id := range ids.Elements() {
		if j, err := p.find(id); err != nil {
			return nil, err
		} else if j != nil {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(jobs), nil
}

// cover returns a tuple whose source is to wait for a row that has no anchor, so that no run ends
// before the row is delivered. It is nil if the child has none. The caller holds mu.
func (p *storm) cover() *job {
	if j := cmp.Or(p.acked, p.open[p.lastRead+1], p.open[p.lastRead]); j != nil && !j.isTick {
		return j
	}
	for _, j := range p.open {
		if !j.isTick {
			return j
		}
	}
	return nil
}

// send emits a row at once. That may wait, so it gives up mu for the while.
func (p *storm) send(row topology.Row, anchors ...*job) {
	pending := make([]topology.Pending, len(anchors))
	for i, j := range anchors {
		pending[i] = j.Pending
	}
	p.heldUp = true
	p.mu.Unlock()
	p.task.Emit(row, pending...)
	p.mu.Lock()
	p.heldUp = false
}
