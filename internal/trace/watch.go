package trace

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/tap"
)

const (
	// DefaultWait is longer than all tries of a tuple take with the default retry policy.
	DefaultWait = 30 * time.Second
	// settle is how long a tree that seems complete waits for spans from other workers.
	settle = 150 * time.Millisecond
	// MaxSpans is the most that are kept of one message, and maxMessages the most messages under way.
	MaxSpans    = 1000
	maxMessages = 1000
)

// News is what a tap says of its picking, and the trees that are ready.
type News struct {
	tap.News
	Trees []Tree
}

// Watch has messages picked as the filter says, and gives hear each one's tree when that is complete,
// or has been under way for wait. Otherwise it is like [tap.Watch]. At the end of ctx, hear gets the
// trees that are still under way.
func Watch(ctx context.Context, s *store.Store, name string, filter tap.Filter, wait time.Duration, hear func(News) error) error {
	filter.Watcher = rand.Uint64() | 1
	arrived := make(chan *nats.Msg, 8*MaxSpans)
	sub, err := s.Conn().ChanSubscribe(Subject(s, filter.Watcher), arrived)
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // it fails only on a closed connection

	picking, stop := context.WithCancel(ctx)
	told, ended := make(chan tap.News), make(chan struct{})
	var tapErr error
	go func() {
		defer close(ended)
		tapErr = tap.Watch(picking, s, name, filter, func(news tap.News) error {
			select {
			case told <- news:
			case <-picking.Done():
			}
			return nil
		})
	}()
	defer func() { stop(); <-ended }()

	var open messages
	look := time.NewTicker(settle / 3)
	defer look.Stop()
	for err == nil {
		select {
		case msg := <-arrived:
			var span Span
			if json.Unmarshal(msg.Data, &span) == nil {
				open.add(span, time.Now())
			}
		case news := <-told:
			err = hear(News{News: news})
		case now := <-look.C:
			if trees := open.take(now, wait); len(trees) > 0 {
				err = hear(News{Trees: trees})
			}
		case <-ended:
			if trees := open.take(time.Now(), 0); tapErr == nil && len(trees) > 0 {
				return hear(News{Trees: trees})
			}
			return tapErr
		}
	}
	return err
}

// messages are those that are under way, oldest first.
type messages []*message

type message struct {
	pick        uint64
	spans       spans
	first, last time.Time // when its spans came
	// judged says that it was found incomplete since the last came.
	judged bool
}

func (all *messages) add(span Span, now time.Time) {
	at := slices.IndexFunc(*all, func(m *message) bool { return m.pick == span.Pick })
	if at < 0 && len(*all) < maxMessages {
		at, *all = len(*all), append(*all, &message{pick: span.Pick, first: now})
	}
	if at >= 0 && len((*all)[at].spans) < MaxSpans {
		m := (*all)[at]
		m.spans, m.last, m.judged = append(m.spans, span), now, false
	}
}

// take removes the messages that are complete, have all the spans that are kept, or are older than wait.
func (all *messages) take(now time.Time, wait time.Duration) (trees []Tree) {
	*all = slices.DeleteFunc(*all, func(m *message) bool {
		overdue := now.Sub(m.first) >= wait || len(m.spans) == MaxSpans
		if !overdue && (m.judged || now.Sub(m.last) < settle) {
			return false
		}
		tree, found := m.spans.tree()
		if m.judged = true; found && (tree.Complete || overdue) {
			trees = append(trees, tree)
		}
		return tree.Complete || overdue
	})
	return trees
}
