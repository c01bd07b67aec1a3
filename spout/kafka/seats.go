package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// siblingWait is how long a task waits for the spout's others before it reads their partitions too.
const siblingWait = 5 * time.Second

// seat is a task's static member id, under which its successor takes over at once.
func (s *spout) seat(index int) string { return s.seatPrefix() + strconv.Itoa(index) }

func (s *spout) seatPrefix() string {
	return fmt.Sprintf("gale.%s.%s.", s.task.Topology, s.task.Component)
}

// roll is who is in the group.
type roll struct {
	stable bool
	// siblings counts the seats of this spout's tasks, and surplus is those left from a higher parallelism.
	siblings int
	surplus  []string
	assigned map[place]bool
}

func (s *spout) callRoll(ctx context.Context) (roll, error) {
	r := roll{assigned: map[place]bool{}}
	groups, err := kadm.NewClient(s.admin).DescribeGroups(ctx, s.config.Group)
	group := groups[s.config.Group]
	if err = cmp.Or(err, group.Err); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return r, fmt.Errorf("group %q: %w", s.config.Group, err)
	}
	r.stable = group.State == "Stable"
	for _, member := range group.Members {
		if assignment, ok := member.Assigned.AsConsumer(); ok {
			for _, topic := range assignment.Topics {
				for _, partition := range topic.Partitions {
					r.assigned[place{topic.Topic, partition}] = true
				}
			}
		}
		if member.InstanceID == nil {
			continue
		}
		number, ours := strings.CutPrefix(*member.InstanceID, s.seatPrefix())
		switch index, err := strconv.Atoi(number); {
		case !ours || err != nil:
		case index < s.task.Parallelism:
			r.siblings++
		default:
			r.surplus = append(r.surplus, *member.InstanceID)
		}
	}
	return r, nil
}

// vacate takes seats out of the group, whose partitions would otherwise go unread
// until their sessions time out.
func (s *spout) vacate(ctx context.Context, seats ...string) error {
	if len(seats) == 0 {
		return nil
	}
	left, err := kadm.NewClient(s.admin).LeaveGroup(ctx, kadm.LeaveGroup(s.config.Group).InstanceIDs(seats...))
	// Another task may have been quicker.
	if err = cmp.Or(err, left.Error()); err != nil && !errors.Is(err, kerr.UnknownMemberID) {
		return fmt.Errorf("removing %s from group %q: %w", strings.Join(seats, ", "), s.config.Group, err)
	}
	return nil
}

// settle does what a group of static members does not do by itself, and reports
// whether all is in place.
func (s *session) settle(ctx context.Context, l layout) (settled bool, err error) {
	r, err := s.callRoll(ctx)
	if err == nil {
		err = s.vacate(ctx, r.surplus...)
	}
	if err != nil {
		return false, err
	}
	if s.client == nil {
		return false, s.join()
	}
	s.mu.Lock()
	assigned, caughtUp := s.assigned, s.caughtUp()
	s.mu.Unlock()
	if !assigned || !r.stable || len(r.surplus) > 0 {
		return false, nil
	}
	// Seats keep their partitions, even if the topics have changed since.
	for at := range l {
		if !r.assigned[at] {
			s.client.ForceMetadataRefresh()
			s.client.ForceRebalance()
			return false, nil
		}
	}
	// Reading before the others have joined would put records in flight from
	// partitions that are about to move. With nothing left to read, the others may have left.
	if r.siblings < s.task.Parallelism && !caughtUp && time.Since(s.began) < siblingWait {
		return false, nil
	}
	s.update(func() { s.complete = true })
	return true, nil
}
