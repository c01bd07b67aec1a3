package tap

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// A worker picks this many messages a second for one watcher, after a first burst. A condition
// that is not a simple one gets a part of the spout's time.
const (
	picksASecond, picksAtOnce = 10, 100
	testingInRound            = round / 5
)

// Pick asks the watchers of a spout whether to trace a message. It returns zero, or the watcher's
// number and a number for the message. The condition runs here and now, since the message must
// carry its mark from the start.
func (p *Point) Pick(spout string, fields value.Value) (watch topology.ID) {
	if taps := p.taps.Load(); taps != nil {
		for _, t := range *taps {
			if t.picker.picks(&t.where, spout, fields) {
				return topology.ID{Hi: t.picker.watcher, Lo: rand.Uint64()}
			}
		}
	}
	return watch
}

// picker is the part of a tap that picks messages for package trace.
type picker struct {
	watcher uint64
	limit   int
	rate    *rate.Limiter

	mu     sync.Mutex
	picked int
	// These are of the round under way. resting says that no more are picked in it.
	news    News
	spent   time.Duration
	resting bool
}

func newPicker(filter Filter) *picker {
	return &picker{watcher: filter.Watcher, limit: filter.Limit, rate: rate.NewLimiter(picksASecond, picksAtOnce)}
}

func (p *picker) picks(where *expr.Selector, spout string, fields value.Value) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.limit > 0 && p.picked == p.limit:
		return false
	case p.resting:
		p.news.Skipped++
		return false
	case where.IsSet() && !p.meets(where, spout, fields):
		return false
	case !p.rate.Allow():
		p.resting, p.news.Skipped = true, p.news.Skipped+1
		return false
	}
	p.picked++
	return true
}

func (p *picker) meets(where *expr.Selector, spout string, fields value.Value) bool {
	if met, sure := where.TestFields(fields); sure {
		return met
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), slowest)
	defer cancel()
	met, err := where.Test(ctx, expr.Scope{Fields: fields, Parent: spout})
	if err != nil {
		p.news.Failed, p.news.Failure = p.news.Failed+1, fmt.Sprintf("%.300s", err)
	}
	p.spent += time.Since(start)
	p.resting = p.spent > testingInRound
	return met && err == nil
}

// endRound returns what there is to tell. A slow condition pays for its time in later rounds.
func (p *picker) endRound() *News {
	p.mu.Lock()
	defer p.mu.Unlock()
	news := p.news
	p.news, p.spent = News{}, max(p.spent-testingInRound, 0)
	p.resting = p.spent > testingInRound
	return &news
}
