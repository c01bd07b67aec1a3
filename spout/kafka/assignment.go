package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/galestream/gale/integration/kafka"
)

// rebalanceLimit is the longest that a rebalance waits for records in flight.
const rebalanceLimit = 45 * time.Second

func (s *session) onAssigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	s.update(func() {
		s.assigned, s.groupErr = true, nil
		for _, topic := range s.config.Topics { // a seat may still have the topics of earlier settings
			for _, partition := range added[topic] {
				s.awaited[place{topic, partition}] = true
			}
		}
	})
}

// onOffsets enters the partitions that were assigned in the ledger.
func (s *session) onOffsets(ctx context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	if err := s.claimAll(ctx, response); err != nil {
		// It is not wrapped, since the client would take a context's error for its own closing.
		return fmt.Errorf("finding where to read: %s", err.Error())
	}
	return nil
}

func (s *session) claimAll(ctx context.Context, response *kmsg.OffsetFetchResponse) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestLimit)
	defer cancel()
	commits, all, err := s.commits(ctx, response)
	if err != nil || len(commits) == 0 {
		return err
	}
	s.mu.Lock()
	from, rewinding := s.start, s.rewinding
	s.mu.Unlock()
	if rewinding {
		from = start{time: s.task.Rewind.To}
	}
	starts, err := s.startOffsets(ctx, from, all)
	if err != nil {
		return err
	}
	marks, err := kadm.NewClient(s.admin).ListEndOffsets(ctx, all.topics()...)
	for at := range commits {
		if _, missing := listed(marks, at); missing != nil {
			return cmp.Or(err, missing)
		}
	}
	s.update(func() {
		for at, commit := range commits {
			if rewinding && !s.rewound(*cmp.Or(commit.Metadata, new(""))) {
				commit.Offset = -1
			}
			if s.awaited[at] {
				s.claim(at, all[at], commit, starts[at], marks[at.topic][at.partition].Offset)
				delete(s.awaited, at)
			}
		}
	})
	return nil
}

type commit = kmsg.OffsetFetchResponseGroupTopicPartition

// commits returns the group's offsets in a response, and the layout of those partitions.
func (s *session) commits(ctx context.Context, response *kmsg.OffsetFetchResponse) (map[place]commit, layout, error) {
	all, err := s.survey(ctx)
	if all == nil {
		return nil, nil, err
	}
	commits, assigned := map[place]commit{}, layout{}
	for _, topic := range response.Groups[0].Topics {
		name := topic.Topic
		for at, e := range all {
			if name == "" && e.topicID == topic.TopicID {
				name = at.topic
			}
		}
		for _, c := range topic.Partitions {
			at := place{name, c.Partition}
			if e, ok := all[at]; ok {
				if err := cmp.Or(e.err, kerr.ErrorForCode(c.ErrorCode)); err != nil {
					return nil, nil, err
				}
				commits[at], assigned[at] = c, e
			}
		}
	}
	return commits, assigned, nil
}

// claim decides where a partition is read from. mark is its high-water mark. mu is held.
func (s *session) claim(at place, e extent, c commit, start, mark int64) {
	n, ours := parseNote(*cmp.Or(c.Metadata, new("")))
	from := position{Epoch: -1, Offset: c.Offset}
	switch {
	case c.Offset < 0:
		from.Offset = start
	case c.Offset > mark || ours && n.topicID != e.topicID:
		s.task.Log.Warn("the group's offset belongs to records that the partition no longer has; reading it from its start",
			zap.String("topic", at.topic), zap.Int32("partition", at.partition), zap.Int64("offset", c.Offset))
		from.Offset = e.start
	case ours && n.offset == c.Offset && !s.ledger.truncated(at, n.lineage, mark):
		s.ledger.resume(at, n, c.LeaderEpoch)
		return
	}
	s.ledger.restart(at, e.topicID, from)
}

// positions tells the client to read where the ledger has got to.
func (s *session) positions(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for topic, partitions := range offsets {
		for number := range partitions {
			p := s.ledger.byPlace[place{topic, number}]
			if p == nil || !p.owned {
				return nil, fmt.Errorf("topic %q has no partition %d", topic, number)
			}
			partitions[number] = kgo.NewOffset().At(p.next.Offset).WithEpoch(p.next.Epoch)
		}
	}
	return offsets, nil
}

// onRevoked lets the records in flight finish, and commits, before others read on.
func (s *session) onRevoked(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	s.update(func() { s.withdraw(revoked) })
	ctx, cancel := context.WithTimeout(s.life, rebalanceLimit)
	defer cancel()
	for before, over := -1, false; !over; {
		over = !s.awaitWithin(ctx, s.config.RebalanceWait, func() bool {
			open := s.unfinished()
			moved := open != before
			before, over = open, open == 0 || s.closing
			return moved || over
		}) || over
	}
	s.commit()
	s.release()
}

func (s *session) onLost(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	s.update(func() { s.withdraw(lost) })
	s.release()
}

// withdraw stops the handing over of records from partitions. mu is held.
func (s *session) withdraw(partitions map[string][]int32) {
	s.assigned = false
	s.revocations++
	for topic, numbers := range partitions {
		for _, number := range numbers {
			delete(s.awaited, place{topic, number})
			if p := s.ledger.byPlace[place{topic, number}]; p != nil {
				p.taken = p.owned
			}
		}
	}
	// Next may be reading the old slice.
	s.backlog = slices.DeleteFunc(slices.Clone(s.backlog), func(r *kgo.Record) bool {
		return s.ledger.byPlace[place{r.Topic, r.Partition}].taken
	})
}

// unfinished counts the records in flight from partitions that are being taken. mu is held.
func (s *session) unfinished() (count int) {
	for _, p := range s.ledger.byPlace {
		for i := 0; p.taken && i < p.open.Len(); i++ {
			if !p.open.At(i).done {
				count++
			}
		}
	}
	return count
}

func (s *session) release() {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.update(func() {
		s.commitErr = nil
		for _, p := range s.ledger.byPlace {
			if p.taken {
				p.owned, p.taken = false, false
			}
		}
	})
}

// OnGroupManageError implements [kgo.HookGroupManageError].
func (s *session) OnGroupManageError(err error) {
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		s.update(func() {
			if s.failure == nil {
				s.failure = s.fenced()
			}
		})
	case !rebalancing(err):
		s.update(func() { s.groupErr = fmt.Errorf("group %q: %w", s.config.Group, err) })
	}
}

// rebalancing reports whether err only says that the task must join again.
func rebalancing(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID)
}
