package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/galestream/gale/topology/isotime"
)

// start is where to begin in a partition for which the group has no offset.
type start struct {
	latest bool
	offset int64
	time   time.Time
}

func parseStart(text string) (start, error) {
	if text == "earliest" || text == "latest" {
		return start{latest: text == "latest"}, nil
	}
	digits, isOffset := strings.CutPrefix(text, "offset ")
	if offset, err := strconv.ParseUint(digits, 10, 63); err == nil {
		if meant := timeLike(int64(offset)); meant != "" && !isOffset {
			return start{}, fmt.Errorf(`%s may be a time or an offset; write %s for the time, or "offset %[1]s"`, text, meant)
		}
		return start{offset: int64(offset)}, nil
	}
	switch at, ok := isotime.Parse(text); {
	case ok && at.HasClock && !at.HasOffset:
		return start{}, fmt.Errorf("the time %q has no offset from UTC; add Z, or one such as +01:00", text)
	case ok:
		return start{time: at.Time}, nil
	}
	return start{}, fmt.Errorf("must be earliest, latest, an offset, or a time such as 2026-01-02T15:04:05Z, not %.60q", text)
}

// timeLike returns the time of this century that a number may stand for, as a date
// without hyphens or as an epoch in seconds or a finer unit. If there is none it returns "".
func timeLike(n int64) string {
	if date, err := time.Parse("20060102", strconv.FormatInt(n, 10)); err == nil && date.Year()/100 == 20 {
		return date.Format(time.DateOnly)
	}
	for ; n > 0; n /= 1000 {
		if at := time.Unix(n, 0).UTC(); at.Year()/100 == 20 {
			return at.Format(time.RFC3339)
		}
	}
	return ""
}

// pin is what "latest" means: the ends of the partitions at one moment. A partition
// that it does not have is newer, and is read from its start.
type pin struct {
	// Ends is by [extent.name]. It is nil if the cluster could not be asked.
	Ends map[string]int64 `json:"ends"`
	Time time.Time        `json:"time"`
}

func pinOf(l layout) *pin {
	p := &pin{Ends: map[string]int64{}}
	for at, e := range l {
		p.Ends[e.name(at)] = e.end
	}
	return p
}

// pinLatest fixes "latest" for a spout that is first read later. The pin is kept
// for the whole run, since the task may be opened again in between.
func (s *spout) pinLatest(ctx context.Context) error {
	data, err := s.task.Checkpoint.Load(ctx)
	if err != nil {
		return err
	}
	if data != nil && json.Unmarshal(data, &s.pin) == nil { // another type of spout may have left it
		return nil
	}
	s.pin = &pin{Time: s.task.Clock.Now().Add(-time.Second)} // allowing for the producers' clocks
	short, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if l, _ := s.survey(short); l != nil && l.err() == nil {
		s.pin = pinOf(l)
	}
	if data, err = json.Marshal(s.pin); err != nil {
		return err
	}
	return s.task.Checkpoint.Save(ctx, data)
}

// startOffsets applies a start to the partitions of l.
func (s *spout) startOffsets(ctx context.Context, from start, l layout) (_ map[place]int64, err error) {
	since := from.time
	if from.latest {
		since = s.pin.Time
	}
	var byTime kadm.ListedOffsets
	if !since.IsZero() {
		if byTime, err = kadm.NewClient(s.admin).ListOffsetsAfterMilli(ctx, max(since.UnixMilli(), 0), l.topics()...); err != nil {
			return nil, err
		}
	}
	offsets := map[place]int64{}
	for at, e := range l {
		offset := from.offset
		if !since.IsZero() {
			if offset, err = listed(byTime, at); err != nil {
				return nil, err
			}
		} else if from.latest {
			offset = s.pin.Ends[e.name(at)]
		}
		offsets[at] = min(max(offset, e.start), e.end)
	}
	return offsets, nil
}
