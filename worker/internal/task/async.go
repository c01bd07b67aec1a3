package task

import (
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// takeNews gives the backlog what an asynchronous bolt has done since the last call. No turn
// may be under way, since the news can be of its tuples. The caller holds mu.
func (t *Task) takeNews() {
	if t.inbox == nil {
		return
	}
	t.news = t.inbox.Take(t.news[:0])
	for _, news := range t.news {
		if news.Finished != nil {
			t.backlog.Finish(news.Finished)
		} else {
			t.backlog.AddOwn(t.ownRow(news.Own), news.Anchors, t.holdShares)
		}
	}
	clear(t.news)
}

// ownRow returns the tuple that stands for a row which the bolt has emitted for no single input.
func (t *Task) ownRow(answer *turn.Answer) backlog.Entry {
	row, e := answer.Rows[0], backlog.Entry{Born: t.run.Clock.Now().UnixMilli()}
	e.ID, e.Fields, e.Parent = topology.NewID(), row.Fields, &topology.Port{Component: t.c.Ref, Stream: row.Stream}
	e.Origin.ID, e.Past = e.ID, turn.RareOf(turn.Past{Row: true, Answer: answer})
	return e
}

// isOwnRow reports whether a tuple is one that [Task.ownRow] has made.
func isOwnRow(e *backlog.Entry) bool { return e.Answer() != nil && e.Past.Get().Row }

// holdShares starts a tree that returns the shares when it is complete.
func (t *Task) holdShares(shares []ack.Share) ack.Share {
	return t.Relay.Begin(func() {
		acks := t.Routes.NewAcks()
		for _, share := range shares {
			acks.Add(share)
		}
		acks.Flush()
	})
}

// awaitPending lets the bolt finish the tuples that it has begun, until the drain cancels what is running.
func (t *Task) awaitPending() {
	for {
		t.mu.Lock()
		t.takeNews()
		pending := t.backlog.Pending()
		t.mu.Unlock()
		if pending == 0 || !t.run.Work.Going() {
			return
		}
		select {
		case <-t.wake:
		case <-t.run.Work.Done():
		}
	}
}

// timeAnswers counts the time that the bolt took for each tuple of a second turn.
func (x *executor) timeAnswers(results []turn.Result) {
	var count int
	var total time.Duration
	for i := range results {
		if e := &x.turn.Entries[i]; results[i].Reached && !isOwnRow(e) {
			count, total = count+1, total+e.Answer().Took
		}
	}
	x.c.Latency.Add(count, total)
}
