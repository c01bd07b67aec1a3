package shell

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/integration/multilang"
	"github.com/galestream/gale/topology/value"
)

// A child that has nothing to give is asked again after a wait, which doubles up to this.
const longestIdle = 50 * time.Millisecond

// storm is the multilang protocol. It goes in turns: the host writes one command, and reads until the child's sync.
type storm struct {
	*session
	frames  multilang.Reader
	emitter *multilang.Emitter
	log     *zap.Logger
	out     []byte
	// silence kills the child, unless it writes something first. It is nil without a timeout.
	silence *time.Timer
	emitted bool // in this turn
}

func newStorm(s *session) *storm {
	p := &storm{session: s, frames: multilang.Reader{Lines: s.process}, emitter: multilang.NewEmitter(s.task, s.config.Streams()), log: child.Sampled(s.task.Log)}
	if limit := s.config.Timeout; limit != nil && *limit > 0 {
		p.silence = time.AfterFunc(*limit, func() {
			s.process.Kill(fmt.Errorf("it wrote nothing for %v, which is its timeout, while it owed an answer; if it does not speak Storm's multilang, set protocol: jsonl", *limit))
		})
	}
	return p
}

func (p *storm) converse() error {
	defer p.listen(false)
	if err := p.exchange(multilang.Handshake(p.task, p.config.Conf, p.process.PidDir), ""); err != nil {
		return err
	}
	if err := p.turn("activate", value.String("")); err != nil {
		return err
	}
	p.task.Report.Healthy()
	for idle, askAt := time.Duration(0), (time.Time{}); ; {
		acks, ask, closing := p.await(askAt)
		if err := p.turns("ack", acks); err != nil {
			return err
		}
		if closing {
			return p.leave()
		}
		if !ask {
			continue
		}
		if err := p.turn("next", value.String("")); err != nil {
			return err
		}
		if idle = min(max(2*idle, time.Millisecond), longestIdle); p.emitted {
			idle = 0
		}
		askAt = time.Now().Add(idle)
	}
}

// await waits until there are acks to give, the child is to be asked for messages, or the spout is closed.
func (p *storm) await(askAt time.Time) (acks []value.Value, ask, closing bool) {
	if wait := time.Until(askAt); wait > 0 {
		defer time.AfterFunc(wait, func() { p.update(func() {}) }).Stop()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if p.stopping {
			p.quieten()
		}
		ask = p.wanted && !p.stopping && !time.Now().Before(askAt)
		if ask || len(p.acks) > 0 || p.closing {
			acks, p.acks = p.acks, nil
			return acks, ask, p.closing
		}
		p.changed.Wait()
	}
}

// leave fails the messages that Gale has not finished, so that the child can give them back to its source.
func (p *storm) leave() error {
	var ids []value.Value
	p.update(func() {
		for _, ref := range slices.Sorted(maps.Keys(p.unacked)) {
			ids = append(ids, p.unacked[ref])
		}
	})
	if err := p.turns("fail", ids); err != nil {
		return err
	}
	if err := p.turn("deactivate", value.String("")); err != nil {
		return err
	}
	return io.EOF
}

func (p *storm) turns(command string, ids []value.Value) error {
	for _, id := range ids {
		if err := p.turn(command, id); err != nil {
			return err
		}
	}
	return nil
}

func (p *storm) turn(command string, id value.Value) error {
	p.emitted, p.out = false, fmt.Appendf(p.out[:0], `{"command":"%s","id":%s}%s`, command, id.JSON(), multilang.End)
	return p.exchange(p.out, "sync")
}

// exchange writes a frame, and reads until one with the command last.
func (p *storm) exchange(frame []byte, last string) error {
	defer p.listen(false)
	for {
		p.listen(true)
		if len(frame) > 0 {
			_, _ = p.process.Write(frame) // if the child has ended, what it wrote before is still to be read
		}
		f, err := p.frames.Read()
		if err != nil || f.Command == last {
			return err
		}
		frame = p.take(&f)
	}
}

// take acts on a frame within a turn, and returns the reply, if it needs one.
func (p *storm) take(f *multilang.Frame) (reply []byte) {
	f.Log(p.log)
	switch f.Command {
	case "error":
		p.process.Note(f.Text())
	case "emit":
		p.listen(false)
		row, reply := p.emitter.Row(f, p.out[:0])
		p.put(row, f.ID)
		p.emitted = true
		return reply
	}
	return nil
}

// listen starts the timeout afresh, or stops it.
func (p *storm) listen(on bool) {
	switch {
	case p.silence == nil:
	case on:
		p.silence.Reset(*p.config.Timeout)
	default:
		p.silence.Stop()
	}
}
