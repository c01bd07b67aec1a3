package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology/beat"
)

// The pause between looks at the cluster is short while the task is waiting for the group.
// It is longest while nothing is written to the topics, and no window or join goes by that.
const shortPause, longPause, idlePause = 50 * time.Millisecond, time.Second, 5 * time.Second

// watcher looks at the cluster for what the consuming client does not tell: an
// outage, a missing topic, the lag, and how far the group has come.
type watcher struct {
	*session
	settled  bool
	topicIDs map[string][16]byte
	// reached is where each owned partition was at the last look.
	reached map[place]int64
	// position is the sum of the owned partitions' positions, and movedAt is when
	// that last changed or had no reason to.
	position int64
	movedAt  time.Time
}

func (s *session) watch() {
	w := watcher{session: s, topicIDs: map[string][16]byte{}, movedAt: s.task.Clock.Now()}
	for pause := shortPause; s.life.Err() == nil; pause = min(max(pause+pause/4, shortPause), longPause) {
		ctx, cancel := context.WithTimeout(s.life, kafka.RequestLimit)
		before := s.layout // which only this goroutine changes
		err := w.look(ctx)
		cancel()
		var waiting, idle bool
		s.update(func() {
			s.surveyErr, s.stallErr, waiting = err, w.stall(), s.waitsForOthers()
			idle = err == nil && !s.tracked && !s.catchingUp && len(w.reached) == 0 && maps.Equal(before, s.layout)
		})
		if w.settled && idle {
			pause = beat.Until(time.Now(), idlePause)
		} else if w.settled && !waiting {
			pause = beat.Until(time.Now(), longPause)
		}
		if s.awaitWithin(s.life, pause, func() bool { return !waiting && s.waitsForOthers() }) {
			pause = shortPause
		}
	}
}

func (w *watcher) look(ctx context.Context) error {
	before := w.task.Clock.Now().UnixMilli()
	l, missing := w.survey(ctx)
	if l == nil {
		return missing
	}
	incomplete := cmp.Or(missing, l.err())
	if w.pin == nil && l.err() == nil {
		w.pin = pinOf(l)
	}
	if w.goal == nil && incomplete != nil {
		return incomplete
	}
	w.update(func() {
		if w.goal == nil {
			w.goal = l
		}
		w.settled = w.settled && len(l) == len(w.layout)
		w.layout = l
		w.ledger.sight(before, l)
		w.reportLag()
	})
	if err := w.replaced(); err != nil {
		w.fail(err)
		return err
	}
	var err error
	if !w.settled {
		w.settled, err = w.settle(ctx, l)
	}
	return cmp.Or(incomplete, err, w.passGaps(ctx), w.follow(ctx))
}

// stallLimit is longer than any rebalance should take.
const stallLimit = rebalanceLimit + 15*time.Second

// stall says why a task that should be reading has long got nothing. The client
// retries many faults in silence, so this goes by the outcome alone. mu is held.
func (w *watcher) stall() (reason error) {
	var position int64
	for at, p := range w.ledger.byPlace {
		if p.owned {
			position += p.next.Offset
			if len(w.backlog) == 0 && p.next.Offset < w.layout[at].end {
				reason = fmt.Errorf("topic %q, partition %d has unread records, and its broker sends none", at.topic, at.partition)
			}
		}
	}
	if !w.ready() {
		reason = fmt.Errorf("group %q has not settled which partitions this task reads; look at its other members", w.config.Group)
	}
	now := w.task.Clock.Now()
	if reason == nil || position != w.position {
		w.position, w.movedAt = position, now
	}
	if now.Sub(w.movedAt) < stallLimit {
		return nil
	}
	return fmt.Errorf("nothing was read for over %v: %w", stallLimit, reason)
}

// replaced says which topic was deleted and made again. The client never reads the new one.
func (w *watcher) replaced() error {
	for at, e := range w.layout {
		if id, known := w.topicIDs[at.topic]; known && id != e.topicID {
			return fmt.Errorf("topic %q was deleted and created again", at.topic)
		}
		w.topicIDs[at.topic] = e.topicID
	}
	return nil
}

// passGaps moves partitions that have stalled short of their end over what cannot be read.
func (w *watcher) passGaps(ctx context.Context) error {
	stalled, reached := map[*partition]int64{}, map[place]int64{}
	w.mu.Lock()
	for at, p := range w.ledger.byPlace {
		if p.owned && len(w.backlog) == 0 && p.next.Offset < w.layout[at].end {
			if before, ok := w.reached[at]; ok && before == p.next.Offset {
				stalled[p] = before
			}
			reached[at] = p.next.Offset
		}
	}
	w.mu.Unlock()
	w.reached = reached
	for p, from := range stalled {
		if start := w.layout[p.place].start; from < start {
			w.update(func() {
				if p.next.Offset == from {
					w.noteDeletion(p.place, start)
				}
			})
			continue
		}
		to, err := w.nextVisible(ctx, p.place, w.layout[p.place], from)
		if err != nil {
			return err
		}
		w.update(func() {
			if p.next.Offset == from && to > from {
				p.next = position{Epoch: -1, Offset: to}
			}
		})
	}
	return nil
}

// follow learns how far the group has come in the partitions of other members, and whether all are rewound.
func (w *watcher) follow(ctx context.Context) error {
	w.mu.Lock()
	catchingUp, rewinding := w.catchingUp, w.rewinding
	w.mu.Unlock()
	if !catchingUp && !rewinding {
		return nil
	}
	offsets, err := kadm.NewClient(w.admin).FetchOffsets(ctx, w.config.Group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("group %q: %w", w.config.Group, err)
	}
	progress := map[place]int64{}
	offsets.Each(func(o kadm.OffsetResponse) {
		if !rewinding || w.rewound(o.Metadata) {
			progress[place{o.Topic, o.Partition}] = o.At
		}
	})
	moved := rewinding
	for at := range w.layout {
		_, has := progress[at]
		moved = moved && has
	}
	if moved {
		if err := w.task.Rewind.Done(ctx); err != nil {
			return fmt.Errorf("recording that it is rewound: %w", err)
		}
	}
	w.update(func() { w.progress, w.rewinding = progress, rewinding && !moved })
	return nil
}

// rewound reports whether a commit, by its metadata, was made since the task's rewind.
func (s *spout) rewound(metadata string) bool {
	n, ours := parseNote(metadata)
	return ours && n.rewind == s.task.Rewind.ID.Lo
}

// behind says whether this task's partitions, and the others, have yet to reach the ends
// that they had at the start. The others count by their commits, so that no task ends while a
// rebalance could still give it something to read. A task that is not
// catching up is always behind. mu is held.
func (s *session) behind() (own, others bool) {
	if !s.catchingUp {
		return true, true
	}
	for at, goal := range s.goal {
		now, exists := s.layout[at]
		end := goal.end
		if exists && now.err == nil {
			end = min(end, now.end) // the broker may have lost records
		}
		switch p := s.ledger.byPlace[at]; {
		case exists && now.topicID != goal.topicID:
		case p != nil && p.owned:
			own = own || p.next.Offset < end
		case end > goal.start:
			others = others || s.progress[at] < end
		}
	}
	return own, others
}

func (s *session) caughtUp() bool {
	own, others := s.behind()
	return !own && !others && !s.rewinding
}

func (s *session) waitsForOthers() bool {
	own, others := s.behind()
	return !own && (others || s.rewinding)
}
