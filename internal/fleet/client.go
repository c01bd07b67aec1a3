package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
)

// Client steers a fleet, and has a full view of it as of its last call.
type Client struct {
	*View
	Store *store.Store
}

// NewClient reads the fleet's records.
func NewClient(ctx context.Context, s *store.Store) (*Client, error) {
	c := &Client{NewView(true), s}
	_, err := c.Sync(ctx, s)
	return c, err
}

// Names returns the active topologies.
func (c *Client) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Topologies)), func(name string) bool { return !c.Active(name) })
}

// Submitted returns a topology that was submitted and not killed, or an error that
// names those that were.
func (c *Client) Submitted(name string) (*Topology, error) {
	if t := c.Topologies[name]; t != nil && !t.Killed {
		return t, nil
	}
	return nil, c.Unknown(name)
}

// Unknown is the error for a name that is not in the fleet.
func (c *Client) Unknown(name string) error {
	if c.Topologies[name] != nil {
		return fmt.Errorf("the topology %q was killed; submit it again", name)
	}
	return fmt.Errorf("no topology named %q was submitted; the fleet has %q", name, c.Names())
}

// Steer changes a submitted topology's record.
func (c *Client) Steer(ctx context.Context, name string, change func(*Topology)) error {
	for {
		t, err := c.Submitted(name)
		if err != nil {
			return err
		}
		next := *t
		change(&next)
		if err := c.swap(ctx, &next); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// swap writes a record over the one in the view, and syncs the view either way.
func (c *Client) swap(ctx context.Context, t *Topology) error {
	key := topologyPrefix + t.Name
	_, err := c.Store.Swap(ctx, key, c.rows[key].Revision, t)
	PlanBell(c.Store).Ring()
	if _, syncErr := c.Sync(ctx, c.Store); syncErr != nil {
		return syncErr
	}
	return err
}

// Submit stores a revision, gives it its number and makes it the wanted one.
func (c *Client) Submit(ctx context.Context, r *Revision) error {
	name := r.Spec.Name
	base := c.Topologies[name]
	if base == nil {
		base = &Topology{Name: name, Killed: true}
	}
	if err := r.fits(int(c.Store.Conn().MaxPayload())); err != nil {
		return err
	}
	epoch, err := c.prepare(ctx, base)
	if err != nil {
		return err
	}
	r.Number = base.Last + 1
	if err := r.save(ctx, c.Store); err != nil {
		return err
	}
	for t := base; t.Last == base.Last && t.Killed == base.Killed; t = c.Topologies[name] {
		next := t.want(Version{r.Number, r.place.Seq, r.Components}, epoch, c.Assignments[name])
		if err := c.swap(ctx, next); err == nil {
			_ = c.prune(ctx, next) // it has taken effect, and the next submit prunes too
			return nil
		} else if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	if c.Topologies[name].Kept[r.Number] == r.place.Seq {
		return nil // a write that got no answer had landed, and the leader has written since
	}
	return errors.Join(fmt.Errorf("another command has just changed %s; try again", name), revisionLog(c.Store, name).Delete(ctx, r.place))
}

// want returns the record after a submit. The history keeps, however old, the
// revisions that workers must be able to read: the proven one and that of a.
func (t *Topology) want(v Version, epoch topology.ID, a *Assignment) *Topology {
	next := *t
	if t.Killed {
		next.Killed, next.Paused, next.Rewinding, next.Proven = false, false, "", nil
	}
	next.Epoch, next.Last, next.Wanted = epoch, v.Number, v
	forgotten := func(number int) bool {
		return number <= v.Number-KeptRevisions && (next.Proven == nil || number != next.Proven.Number) && (a == nil || number != a.Revision)
	}
	next.Kept, next.Rejected = map[int]uint64{v.Number: v.Seq}, maps.Clone(t.Rejected)
	maps.Copy(next.Kept, t.Kept)
	maps.DeleteFunc(next.Kept, func(number int, _ uint64) bool { return forgotten(number) })
	maps.DeleteFunc(next.Rejected, func(number int, _ string) bool { return forgotten(number) })
	next.Started = slices.DeleteFunc(slices.Clone(t.Started), forgotten)
	return &next
}

// prepare returns the epoch of a submit. For a topology that is not running, it
// begins or resumes a run as `gale run` does.
func (c *Client) prepare(ctx context.Context, t *Topology) (topology.ID, error) {
	if !t.Killed {
		return t.Epoch, nil
	}
	if c.Active(t.Name) {
		return topology.ID{}, fmt.Errorf("%s is still being killed; try again when it has gone", t.Name)
	}
	if alone, err := RunsAlone(ctx, c.Store, t.Name); err != nil {
		return topology.ID{}, err
	} else if alone {
		return topology.ID{}, fmt.Errorf("%s is running under `gale run`; stop that first", t.Name)
	}
	epoch, err := runstate.Begin(ctx, c.Store, t.Name)
	if err != nil {
		return topology.ID{}, err
	}
	// Every handover parks, and on a cluster a new stream takes an election.
	return epoch, resume.Log(c.Store, t.Name).Create(ctx)
}

// prune deletes what was stored before the wanted revision and is not in the history.
func (c *Client) prune(ctx context.Context, t *Topology) error {
	log, kept := revisionLog(c.Store, t.Name), slices.Collect(maps.Values(t.Kept))
	for seq := uint64(0); ; {
		for slices.Contains(kept, seq+1) {
			seq++
		}
		record, err := log.Next(ctx, ">", seq)
		if record == nil || record.Seq >= t.Wanted.Seq {
			return err
		}
		if seq = record.Seq; !slices.Contains(kept, seq) {
			if err := log.Delete(ctx, record.Place); err != nil {
				return err
			}
		}
	}
}

// DropHistory deletes the revisions of a topology that is killed and gone. Their numbers
// are not used again, since a worker may still know a revision by its number.
func (c *Client) DropHistory(ctx context.Context, name string) error {
	t := c.Topologies[name]
	if t == nil {
		return nil
	}
	if err := c.swap(ctx, &Topology{Name: name, Last: t.Last, Killed: true}); err != nil {
		return err
	}
	return revisionLog(c.Store, name).Drop(ctx)
}

// Await syncs the view until done returns true or an error.
func (c *Client) Await(ctx context.Context, done func() (bool, error)) error {
	var news beacon.Beacon
	stop, err := PlanBell(c.Store).Listen(news.Notify)
	if err != nil {
		return err
	}
	defer stop()
	for {
		changed := news.Changed()
		if _, err := c.Sync(ctx, c.Store); err != nil {
			return err
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Attended reports whether any worker answers. A lease does not tell, because the
// lease of the last worker to die has nobody left to end it.
func (c *Client) Attended(ctx context.Context) bool {
	const answerTime = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	var answered atomic.Bool
	var asking sync.WaitGroup
	for _, w := range c.Workers {
		asking.Go(func() {
			if _, err := c.Store.Conn().RequestWithContext(ctx, StatusSubject(c.Store, w.Holder), nil); err == nil {
				answered.Store(true)
				cancel()
			}
		})
	}
	asking.Wait()
	return answered.Load()
}

// Claim is the value of the lease that `gale run` holds on a topology's name.
type Claim struct {
	// Locked says that the holder also has the data folder's lock of that name,
	// so that whoever gets that lock knows the holder to be gone.
	Locked bool `json:"locked"`
}

// ClaimKey is the key of that lease.
func ClaimKey(name string) string { return "claim." + name }

// RunsAlone reports whether `gale run` is running a topology. After a crash of
// that, finding out takes as long as its lease.
func RunsAlone(ctx context.Context, s *store.Store, name string) (bool, error) {
	_, err := lease.AwaitFree[Claim](ctx, s, ClaimKey(name), nil)
	if errors.Is(err, lease.ErrHeld) {
		return true, nil
	}
	return false, err
}

// InFleet reports whether a topology is active in the fleet.
func InFleet(ctx context.Context, s *store.Store, name string) (bool, error) {
	v := NewView(false)
	v.pattern = "fleet.plan.*." + name
	_, err := v.Sync(ctx, s)
	return v.Active(name), err
}

// AwaitKilled waits until a killed topology has gone.
func (c *Client) AwaitKilled(ctx context.Context, name string) error {
	return c.awaitStop(ctx, name, func() bool { return !c.Active(name) })
}

// AwaitHeld waits until a topology that is [Topology.Rewinding] has no task, and will get none.
func (c *Client) AwaitHeld(ctx context.Context, name string) error {
	return c.awaitStop(ctx, name, func() bool {
		a := c.Assignments[name]
		return !c.Active(name) || a != nil && a.Unplaced[c.Topologies[name].Rewinding] == beingRewound
	})
}

// awaitStop waits for the leader to stop a topology. If every worker is dead there
// is none, so it does that itself, once their leases have run out.
func (c *Client) awaitStop(ctx context.Context, name string, stopped func() bool) error {
	stand := &Candidate{Store: c.Store, Log: zap.NewNop(), view: c.View, watches: map[string]*lease.Watch{}}
	return c.Await(ctx, func() (bool, error) {
		err := stand.expel(ctx)
		if len(c.Workers) == 0 {
			for _, change := range Reconcile(c.View) {
				if change.Name == name {
					err = stand.write(ctx, change)
				}
			}
		}
		if errors.Is(err, store.ErrConflict) {
			err = nil // a worker was quicker
		}
		return stopped(), err
	})
}
