package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/galestream/gale/integration/kafka"
)

// commitPause lies between commits while they are not holding up Next.
const commitPause = 100 * time.Millisecond

func (s *session) commitOften() {
	dirty := func() bool {
		for _, p := range s.ledger.byPlace {
			if p.owned && p.dirty() {
				return true
			}
		}
		return false
	}
	for s.await(s.life, dirty) && s.life.Err() == nil {
		ok := s.commit()
		s.awaitWithin(s.life, commitPause, func() bool {
			uncommitted, finished, saved := s.ledger.load()
			return ok && (s.closing || !saved || finished > 0 && 2*uncommitted >= s.window.size(time.Now()))
		})
	}
}

// commit commits the finished prefix of each owned partition, and reports whether that worked.
func (s *session) commit() bool {
	s.committing.Lock()
	defer s.committing.Unlock()
	type sent struct {
		*partition
		note  note
		count uint64
	}
	all, offsets := map[place]sent{}, map[string]map[int32]position{}
	s.mu.Lock()
	client := s.client
	for at, p := range s.ledger.byPlace {
		if p.owned && p.dirty() {
			if offsets[at.topic] == nil {
				offsets[at.topic] = map[int32]position{}
			}
			offsets[at.topic][at.partition] = p.finished()
			all[at] = sent{p, note{p.topicID, p.lineage, p.finished().Offset, s.task.Rewind.ID.Lo}, p.first}
		}
	}
	s.mu.Unlock()
	if len(all) == 0 || client == nil {
		return true
	}

	err := send(s.life, client, offsets, func(at place) string { return all[at].note.String() })
	var gained uint64
	s.update(func() {
		s.commitErr = nil
		if err == nil {
			for _, c := range all {
				gained += c.count - c.committedCount
				c.saved, c.committed, c.committedCount = true, c.note.offset, c.count
				c.reach()
			}
			s.window.committed(time.Now(), int(gained))
			s.reportLag()
		} else if !rebalancing(err) {
			s.commitErr = fmt.Errorf("committing the offsets of group %q: %w", s.config.Group, err)
		}
	})
	if gained > 0 && s.task.Committed != nil {
		s.task.Committed(int64(gained))
	}
	return err == nil
}

func send(ctx context.Context, client *kgo.Client, offsets map[string]map[int32]position, metadata func(place) string) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestLimit)
	defer cancel()
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(metadata(place{topic.Topic, p.Partition}))
			}
		}
		return nil
	})
	client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		failure = err
		if err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				failure = cmp.Or(failure, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	})
	return failure
}

// reportLag counts offsets, so the gaps among them too. mu is held.
func (s *session) reportLag() {
	if s.task.Lag == nil {
		return
	}
	var lag int64
	for at, p := range s.ledger.byPlace {
		if p.owned {
			lag += max(s.layout[at].end, p.next.Offset) - p.finished().Offset
		}
	}
	s.task.Lag(lag)
}

// A broker holds each commit back for some milliseconds, so a small window caps the
// rate. A large one in front of a slow sink would only give a rebalance more to wait
// for. So the window is the records that were lately committed in this long.
const windowTime = 100 * time.Millisecond

// window is how many records may be read past the commit.
type window struct {
	least, most int
	// count is the records that were committed from since on, and rate those of the spell before.
	since       time.Time
	count, rate int
}

func (w *window) committed(now time.Time, records int) {
	if elapsed := now.Sub(w.since); elapsed >= windowTime {
		w.since, w.count, w.rate = now, 0, int(float64(w.count)*windowTime.Seconds()/elapsed.Seconds())
	}
	w.count += records
}

func (w *window) size(now time.Time) int {
	if now.Sub(w.since) >= 3*windowTime {
		return w.least
	}
	return min(max(w.least, w.rate, w.count), w.most)
}
