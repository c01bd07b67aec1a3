package source

import (
	"context"
	"errors"
	"io"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
)

var errStopped = errors.New("the spout is read no further")

// messages is the feed of a spout's pump.
type messages struct {
	*Spout
	next    next
	buf     []topology.Message
	backoff control.Backoff
	pause   bool // the last read failed, or gave nothing
}

func (f *messages) Read(ctx context.Context, room int) ([]topology.Message, error) {
	if f.pause {
		f.pause = false
		control.Pause(f.backoff.Next(), ctx.Done())
		return nil, nil // the room and the lease may have changed meanwhile
	}
	if !f.run.Life.Going() || f.run.Aborted() {
		return nil, errStopped
	}
	// In a drain, the spout hands over what it has taken from a source that cannot give it again.
	draining, buf := room == 0, f.buf
	if !draining {
		buf = buf[:min(room, len(buf))]
	}
	var n int
	err := component.Safely(func() (err error) {
		f.offsets.asking.Store(true)
		defer f.offsets.asking.Store(false)
		n, err = f.next(ctx, buf)
		return err
	})
	if n > 0 {
		f.Healthy()
		f.backoff = control.Backoff{}
		f.run.Lease.Pass(ctx) // Next may have waited past the lease
		if granted := f.claim(n); granted < n {
			return f.offsets.place(buf[:granted]), errStopped // a later message must not be acknowledged past the others
		}
	}
	return f.offsets.place(buf[:n]), f.outcome(ctx, err, n > 0, draining)
}

// outcome returns the error that ends the reading, given that of the spout's Next, or nil.
func (f *messages) outcome(ctx context.Context, err error, gaveSome, draining bool) error {
	switch {
	case isEnd(err):
		return io.EOF
	case gaveSome && err == nil:
	case ctx.Err() != nil:
		if draining && !gaveSome {
			return errStopped
		}
	case err == nil:
		f.pause = true
	case topology.Classify(err).Kind == topology.KindPermanent:
		f.run.Fail(f.c.Blame(err))
		return errStopped
	default:
		f.c.Outages.Set(f.reporter, f.c.Secrets.Scrub(err))
		f.pause = true
	}
	return nil
}

// isEnd reports whether the error of a spout's Next says that its input is over.
func isEnd(err error) bool {
	_, classified := errors.AsType[*topology.Failure](err) // a lost connection often wraps io.EOF
	return errors.Is(err, io.EOF) && !classified
}

func (*messages) Weigh(m *topology.Message) (uint64, int) { return weigh(m) }

func weigh(m *topology.Message) (uint64, int) { return m.Ref, m.Fields.Size() }

func (f *messages) Send(messages []topology.Message, shares []ack.Share) {
	f.roots.emit(messages, shares)
}
