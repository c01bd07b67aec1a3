package state

import (
	"context"
	"slices"

	"github.com/galestream/gale/internal/store"
)

// collectBytes is about how much of the log is gone through with one record, to delete what was replaced.
var collectBytes int64 = 32 << 20

// garbage is the messages of a topic before a sequence.
type garbage struct {
	topic  string
	before uint64
}

// collect deletes garbage, until that is gone or it has done as much as one record should wait for.
func (l *Log) collect(ctx context.Context) error {
	for len(l.garbage) > 0 {
		if done, err := l.log.TrimSome(ctx, l.garbage[0].topic, l.garbage[0].before, collectBytes); !done {
			return err
		}
		l.garbage = l.garbage[1:]
	}
	return nil
}

// findGarbage notes what finished snapshots have replaced. A topic's base is where its
// last finished snapshot began, so each of its groups has an image from there on.
// That stays true for good, and so the deletes of a fenced writer do no harm.
//
// A former owner's topic can be shared by several tasks. Each sets its base before it
// reads the others', so the last of them to finish deletes the topic.
func (l *Log) findGarbage(ctx context.Context) error {
	l.garbage = []garbage{{l.span.topic(), l.start}}
	topics, err := l.log.Topics(ctx, "*")
	if err != nil {
		return err
	}
	var all, former []span
	for topic := range topics {
		s, err := parseTopic(topic)
		if err != nil {
			return err
		}
		all = append(all, s)
		if s != l.span && s.overlaps(l.span) {
			former = append(former, s)
		}
	}
	heads := map[span]store.Head{}
	for _, s := range all {
		if slices.ContainsFunc(former, s.overlaps) {
			if heads[s], err = l.log.Head(ctx, s.topic()); err != nil {
				return err
			}
		}
	}
	for _, s := range former {
		// What came after its head was read, or in a later round, may be the opening of
		// a successor, whose chain must not break.
		if head := heads[s]; head.Round <= l.run.Round {
			l.garbage = append(l.garbage, garbage{s.topic(), min(replacedBefore(s, heads), head.Seq+1)})
		}
	}
	return nil
}

// replacedBefore returns a sequence from which on every group of s has an image.
func replacedBefore(s span, heads map[span]store.Head) uint64 {
	bases := make([]uint64, s.end-s.first)
	for other, head := range heads {
		shared := s.shared(other)
		for number := shared.first; number < shared.end; number++ {
			bases[number-s.first] = max(bases[number-s.first], head.Base)
		}
	}
	return slices.Min(bases)
}
