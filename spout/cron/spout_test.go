package cron

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// settable is a clock whose reading can be changed without its timers noticing.
type settable struct {
	*clockwork.FakeClock
	shift atomic.Int64
}

func (c *settable) Now() time.Time { return c.FakeClock.Now().Add(time.Duration(c.shift.Load())) }

// rig reads a spout as a worker does. Its clock starts at 08:10 on 1 January 2026.
type rig struct {
	t     *testing.T
	task  *topology.Task
	clock *settable
	spout topology.Spout
	got   chan topology.Message
	stop  func()
}

func scenario(t *testing.T, name string, run func(*rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{t: t, task: topologytest.NewTask(t, nil), got: make(chan topology.Message, 10), stop: func() {}}
			r.clock = &settable{FakeClock: clockwork.NewFakeClockAt(at(t, "2026-01-01T08:10:00Z"))}
			r.task.Clock = r.clock
			defer func() { r.stop() }()
			run(r)
		})
	})
}

func (r *rig) open(schedule string) {
	r.stop()
	spout, err := Config{Schedule: schedule}.Open(r.t.Context(), r.task)
	check(r.t, err)
	r.spout = spout
}

// start replaces any spout that runs, which gets no chance to save anything.
func (r *rig) start(schedule string) {
	r.open(schedule)
	ctx, cancel := context.WithCancel(r.t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for buf := make([]topology.Message, 2); ; r.got <- buf[0] {
			if n, err := r.spout.Next(ctx, buf); n != 1 {
				if !errors.Is(err, context.Canceled) {
					r.t.Errorf("got %d messages and %v", n, err)
				}
				return
			}
		}
	})
	r.stop = func() { cancel(); reader.Wait() }
	synctest.Wait()
}

func (r *rig) pass(d time.Duration) {
	synctest.Wait()
	r.clock.Advance(d)
}

// want takes all that has been emitted, each given as a day and a time in January.
func (r *rig) want(times string) (last topology.Message) {
	r.t.Helper()
	synctest.Wait()
	var got []string
	for len(r.got) > 0 {
		last = <-r.got
		got = append(got, strings.TrimSuffix(strings.TrimPrefix(last.Fields.Get("time").Plain(), "2026-01-"), ":00Z"))
	}
	if strings.Join(got, " ") != times {
		r.t.Fatalf("at %v got %q, want %q", r.clock.Now(), got, times)
	}
	return last
}

func (r *rig) ack(m topology.Message) {
	check(r.t, r.spout.Ack(r.t.Context(), []uint64{m.Ref}))
}

func TestRuns(t *testing.T) {
	scenario(t, "on time, and never overlapping", func(r *rig) {
		r.start("@hourly")
		r.pass(50*time.Minute - time.Second)
		r.want("")
		r.pass(time.Second)
		first := r.want("01T09:00")
		r.pass(3*time.Hour + time.Minute)
		r.want("")
		r.ack(first)
		second := r.want("01T12:00")
		if first.ID == second.ID || first.Ref == 0 || second.Ref <= first.Ref {
			r.t.Errorf("got %+v and then %+v", first, second)
		}
		r.ack(second)
		r.start("@hourly")
		r.want("")
	})
	scenario(t, "downtime before the first tick", func(r *rig) {
		r.start("0 9 * * *")
		r.want("")
		r.stop()
		r.pass(72 * time.Hour)
		r.start("0 9 * * *")
		r.ack(r.want("03T09:00"))
		r.want("")
	})
	scenario(t, "a crash", func(r *rig) {
		r.start("@hourly")
		r.pass(time.Hour)
		first := r.want("01T09:00")
		r.pass(2 * time.Hour)
		r.start("@hourly")
		if again := r.want("01T09:00"); again != first {
			r.t.Errorf("got %+v, want %+v", again, first)
		}
		r.ack(first)
		r.want("01T11:00")
	})
	scenario(t, "an interval keeps its phase", func(r *rig) {
		r.start("@every 1h")
		r.pass(40 * time.Minute)
		r.start("@every 1h")
		r.pass(100 * time.Minute)
		r.ack(r.want("01T10:10"))
		r.pass(40 * time.Minute)
		r.want("01T11:10")
	})
}

func TestChangedSchedule(t *testing.T) {
	scenario(t, "adds no run", func(r *rig) {
		r.start("0 9 * * *")
		r.pass(2 * time.Hour)
		first := r.want("01T09:00")
		r.start("30 9 * * *")
		r.ack(r.want("01T09:00"))
		r.want("")
		r.pass(24 * time.Hour)
		if second := r.want("02T09:30"); second.Ref <= first.Ref {
			r.t.Errorf("the refs are %d and %d", first.Ref, second.Ref)
		}
	})
	scenario(t, "loses no run", func(r *rig) {
		r.start("0 9 * * *")
		r.stop()
		r.pass(2 * time.Hour)
		r.start("0 9 * * mon-fri")
		r.want("01T09:00")
	})
}

func TestClockJumps(t *testing.T) {
	jump := func(r *rig, by time.Duration) {
		synctest.Wait()
		r.clock.shift.Add(int64(by))
		r.pass(time.Minute)
	}
	scenario(t, "ahead, and a little back", func(r *rig) {
		r.start("@hourly")
		jump(r, 5*time.Hour)
		r.ack(r.want("01T13:00"))
		jump(r, -2*time.Hour)
		for range 2 {
			r.pass(time.Hour)
			r.want("")
		}
		r.pass(time.Hour)
		r.want("01T14:00")
	})
	scenario(t, "from a wrong future", func(r *rig) {
		r.start("@hourly")
		jump(r, 20*24*time.Hour)
		r.ack(r.want("21T08:00"))
		jump(r, -20*24*time.Hour)
		r.want("")
		r.pass(time.Hour)
		r.want("01T09:00")
	})
	scenario(t, "to a wrong past and back", func(r *rig) {
		const decades = 50 * 365 * 24 * time.Hour
		r.start("0 9 * * *")
		r.pass(time.Hour)
		r.ack(r.want("01T09:00"))
		jump(r, -decades)
		jump(r, decades)
		r.want("")
		r.pass(24 * time.Hour)
		r.want("02T09:00")
	})
}

type unwritable struct{ topology.Checkpoint }

func (unwritable) Save(context.Context, []byte) error { return errors.New("down") }

func TestCheckpointTrouble(t *testing.T) {
	scenario(t, "an outage", func(r *rig) {
		ctx, buf, working := r.t.Context(), make([]topology.Message, 1), r.task.Checkpoint
		waits := func(n int, err error) {
			r.t.Helper()
			if n != 0 || err == nil || topology.Classify(err).Kind != topology.KindUnavailable {
				r.t.Fatalf("got %d messages and %v, want an outage", n, err)
			}
		}
		fires := func(want string) {
			r.t.Helper()
			_, err := r.spout.Next(ctx, buf)
			check(r.t, err)
			r.got <- buf[0]
			r.want(want)
		}
		r.open("@hourly")
		r.task.Checkpoint = unwritable{working}
		waits(r.spout.Next(ctx, buf))
		r.pass(time.Hour)
		r.task.Checkpoint = working
		fires("01T09:00")

		r.task.Checkpoint = unwritable{working}
		waits(0, r.spout.Ack(ctx, []uint64{buf[0].Ref}))
		r.task.Checkpoint = working
		r.ack(buf[0])

		r.pass(time.Hour)
		r.task.Checkpoint = unwritable{working}
		waits(r.spout.Next(ctx, buf))
		r.task.Checkpoint = working
		fires("01T10:00")
	})
	scenario(t, "another type's", func(r *rig) {
		check(r.t, r.task.Checkpoint.Save(r.t.Context(), []byte(`{"start":1,"pending":"x"}`)))
		r.start("@hourly")
		r.want("")
	})
	scenario(t, "a later release's", func(r *rig) {
		check(r.t, r.task.Checkpoint.Save(r.t.Context(), []byte(`{"cron":2}`)))
		r.open("@hourly")
		if _, err := r.spout.Next(r.t.Context(), nil); err == nil || !strings.Contains(err.Error(), "version 2") {
			r.t.Errorf("got %v", err)
		}
	})
}
