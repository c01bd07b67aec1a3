package state

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/internal/wire"
)

// Warm has the key groups of one topology that a worker holds while no task has them open: those
// that its tasks have left, and those that it has loaded ahead. It is safe for concurrent use.
//
// Each is what a replay of the log gives up to some record, which it names. Whoever takes it
// checks that the log still has that record, and replays only what follows. So it does not matter
// who has written meanwhile. If others have deleted records, an image of the group comes after those.
type Warm struct {
	mu      sync.Mutex
	groups  map[place]*kept
	account cache.Account
}

type place struct {
	log   string
	group int
}

type kept struct {
	group
	past
	// clock is that of its values, by which the timers on disk were sorted.
	clock Clock
}

// Share is the key groups of a log that one task has.
type Share struct {
	Log string
	Options
}

func (s Share) has(p place) bool { return p.log == s.Log && spanOf(s.Task, s.Tasks).has(p.group) }

func anyHas(shares []Share, p place) bool {
	return slices.ContainsFunc(shares, func(s Share) bool { return s.has(p) })
}

// Reason is why state is read from the store.
type Reason int

// The reasons.
const (
	// ToStart is while the task waits for it, and Ahead while another task still has it.
	ToStart Reason = iota
	Ahead
	ToRepair
	reasons
)

func (r Reason) String() string { return [...]string{"start", "ahead", "repair"}[r] }

// Loads counts, by reason, what was read from the store.
type Loads [reasons]Load

// Load counts the key groups that were read from their beginning, and the bytes of all records.
type Load struct{ Groups, Bytes atomic.Int64 }

func (l *Loads) of(r Reason) *Load {
	if l == nil {
		return nil
	}
	return &l[r]
}

// NewWarm returns an empty one, whose memory counts in a cache.
func NewWarm(c *cache.Cache) *Warm {
	return &Warm{groups: map[place]*kept{}, account: cache.Account{Cache: c}}
}

// KeepOnly drops the groups that are in none of the shares.
func (w *Warm) KeepOnly(shares []Share) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p := range w.groups {
		if !anyHas(shares, p) {
			w.remove(p).drop()
		}
	}
}

// remove is called with mu held.
func (w *Warm) remove(p place) *kept {
	k := w.groups[p]
	delete(w.groups, p)
	w.account.Set(w.account.Bytes() - k.memory())
	return k
}

// lend gives a replay the groups that it can go on from.
func (w *Warm) lend(log string, p *replay) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for number := p.table.span.first; number < p.table.span.end; number++ {
		if w.groups[place{log, number}] == nil || p.past(number).skip {
			continue
		}
		k := w.remove(place{log, number})
		if k.cold != nil && (k.cold.Lost() || k.clock != p.table.opts.Clock) {
			k.drop()
		} else {
			*p.table.group(number), *p.past(number) = k.group, k.past
		}
	}
	p.table.Trim()
}

// take takes the groups of a replay that has read up to the end of some record, and releases it.
func (w *Warm) take(log string, p *replay) {
	defer p.table.Release()
	if w == nil || p.table.err != nil {
		return
	}
	p.prune()
	p.table.account.Set(0)
	w.mu.Lock()
	defer w.mu.Unlock()
	for number := p.table.span.first; number < p.table.span.end; number++ {
		at, k := place{log, number}, &kept{*p.table.group(number), *p.past(number), p.table.opts.Clock}
		if k.mark.Seq == 0 {
			continue
		}
		if w.groups[at] != nil {
			w.remove(at).drop()
		}
		w.groups[at], *p.table.group(number) = k, group{}
		w.account.Set(w.account.Bytes() + k.memory())
	}
}

// CatchUp reads what a share's log has so far, without fencing or writing, for those of its groups
// that are in none of the open shares. What it has read before an error is kept too.
func (w *Warm) CatchUp(ctx context.Context, s *store.Store, topologyName string, share Share, open []Share) error {
	log, p := s.Log(topologyName, share.Log), newReplay(share.Options)
	p.loads, p.follows, p.rest = share.Loads.of(Ahead), true, giveWay(ctx, share.Cache)
	for number := p.table.span.first; number < p.table.span.end; number++ {
		p.past(number).skip = anyHas(open, place{share.Log, number})
	}
	if !slices.ContainsFunc(p.pasts, func(past past) bool { return !past.skip }) {
		return nil
	}
	w.lend(share.Log, p)
	defer w.take(share.Log, p)
	end, err := p.verify(ctx, log)
	if err != nil {
		return err
	}
	// Writers go on meanwhile. Past end, one topic could be read further than another.
	topics, err := log.Topics(ctx, "*")
	if err != nil {
		return err
	}
	return p.read(ctx, log, slices.Collect(maps.Keys(topics)), end)
}

// giveWay returns a function for a load to call between its steps. A load can fill the disk faster than
// that compacts, and the tasks that are running would then wait for it at each write. So while the disk is
// busy, the load rests three times as long as it has worked. It never stops, since they may keep the disk busy themselves.
func giveWay(ctx context.Context, c *cache.Cache) func() {
	if c == nil {
		return nil
	}
	began := time.Now()
	return func() {
		worked := time.Since(began)
		if worked < 10*time.Millisecond { // asking the disk has its price
			return
		}
		if c.Busy() {
			select {
			case <-time.After(3 * worked):
			case <-ctx.Done():
			}
		}
		began = time.Now()
	}
}

// verify drops the groups that are not known to come from this log. It returns how far the log has come.
func (p *replay) verify(ctx context.Context, log *store.Log) (uint64, error) {
	end, err := log.End(ctx)
	if err != nil {
		return 0, err
	}
	holds := map[store.Mark]bool{}
	for number := p.table.span.first; number < p.table.span.end; number++ {
		past := p.past(number)
		if past.mark.Seq == 0 {
			continue
		}
		if _, asked := holds[past.mark]; !asked {
			if holds[past.mark], err = log.Holds(ctx, past.mark); err != nil {
				return 0, err
			}
		}
		if !holds[past.mark] || !past.created.Equal(end.Created) {
			p.forget(number)
		}
	}
	p.created = end.Created
	return end.Seq, nil
}

// Leave writes all that a table has pending, so that it is just what the log holds, and leaves
// its groups in its [Options.Warm]. No Write may be under way. After an error nothing is left.
// The table is released in any case.
func (l *Log) Leave(ctx context.Context, t *Table) error {
	defer t.Release()
	if t.err != nil {
		return t.err
	}
	if t.unwritten != nil {
		if err := l.Write(ctx, t.unwritten, true); err != nil {
			return err
		}
	}
	last := t.cut(l.run, span{})
	if err := l.Write(ctx, last, true); err != nil {
		return err
	}
	p := newReplay(t.opts)
	// The record's header says all else that a replay knows of the groups.
	p.at, p.created = l.journal.Mark(), l.created
	p.header(&reader{wire.Reader{Rest: string(last.data[1:])}}, t.span)
	if err := p.outputs(&reader{wire.Reader{Rest: string(appendOutputs(nil, t.outputs.list, t.span))}}); err != nil {
		return err
	}
	for c := range t.idsInFlight(t.span) {
		p.keep(c)
	}
	for i := range t.groups {
		g := &t.groups[i]
		g.skew += t.now - liveStart
		p.table.groups[i], *g = *g, group{}
		p.pasts[i].weight = (l.replaced + l.weight + weigh(last.data)) / int64(len(t.groups))
	}
	t.account.Set(0)
	t.opts.Warm.take(l.name, p)
	return nil
}
