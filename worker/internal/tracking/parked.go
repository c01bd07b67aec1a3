package tracking

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/pump"
)

// Parked follows the tuples that are parked, and so were acknowledged without being done. Those
// of earlier starts are sent before anything else, so that nothing overtakes them. The others are
// stragglers, which a task has parked while they wait.
//
// Until they are done, they count against the windows of the sources that feed their bolts:
// otherwise an outage would take one windowful after another from the source.
type Parked struct {
	run   *control.Run
	graph *graph.Graph
	pumps map[*graph.Domain][]*pump.Pump

	sending control.Phase
	left    atomic.Pointer[[]int] // the sum of the counts, once all of the earlier starts are sent
	news    beacon.Beacon

	mu sync.Mutex
	// counts has the stragglers of each member, and the resumer's tuples, by the place of their bolt.
	counts map[int][]int
}

// resumer stands for the tuples of earlier starts, in place of a member.
const resumer = -1

func newParked(run *control.Run, g *graph.Graph) *Parked {
	return &Parked{run: run, graph: g, pumps: map[*graph.Domain][]*pump.Pump{}, sending: control.NewPhase(run.Intake), counts: map[int][]int{}}
}

// Charge has the parked tuples that a domain feeds counted against one of its pumps.
func (p *Parked) Charge(d *graph.Domain, to *pump.Pump) { p.pumps[d] = append(p.pumps[d], to) }

// set takes how many a member, or the resumer, has left at each component. Tuples at different
// bolts may be of different messages, so they add up.
func (p *Parked) set(member int, counts []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[member] = slices.Clone(counts)
	if p.counts[resumer] == nil {
		return
	}
	left, resumed := make([]int, len(p.graph.Nodes)), make([]int, len(p.graph.Nodes))
	copy(resumed, p.counts[resumer])
	for _, counts := range p.counts {
		for place, n := range counts {
			left[place] += n
		}
	}
	debts := map[*graph.Domain]float64{} // as a part of the window
	for place, n := range left {
		if n == 0 {
			continue
		}
		feeders, room := p.graph.Nodes[place].Feeders, 0
		for _, d := range feeders {
			room += d.Window * d.Tasks
		}
		// At a start all windows are empty, so they can share what was parked. But stragglers may all
		// be of one source while the others' windows are full, so each window counts them all.
		for _, d := range feeders {
			debts[d] += float64(resumed[place])/float64(room) + float64(n-resumed[place])/float64(d.Window)
			if d.Kind == graph.Spout && d.Node.Spout.Info.Triggers {
				debts[d] = 1 // its runs never overlap
			}
		}
	}
	for d, pumps := range p.pumps {
		for _, to := range pumps {
			to.SetParked(int(math.Ceil(debts[d]*float64(d.Window) - 1e-6)))
		}
	}
	p.left.Store(&left)
	p.news.Notify()
	p.sending.End()
}

// Sending reports whether parked tuples are still being sent, so that all else must wait.
func (p *Parked) Sending() bool { return p.sending.Going() }

// AwaitSent waits until all parked tuples are sent. It returns false if the drain came first.
func (p *Parked) AwaitSent() bool {
	<-p.sending.Done()
	return p.left.Load() != nil
}

// AwaitFew waits until no bolt downstream of a component has more than so many parked
// tuples left. It returns false if the halt came first.
func (p *Parked) AwaitFew(below *graph.Node, most int) bool {
	for p.run.Dispatch.Going() {
		news, left := p.news.Changed(), p.left.Load()
		if left != nil && !slices.ContainsFunc(p.graph.Nodes, func(n *graph.Node) bool {
			return (*left)[n.Place] > most && n != below && n.DescendsFrom(below)
		}) {
			return true
		}
		select {
		case <-news:
		case <-p.run.Dispatch.Done():
		}
	}
	return false
}

// noneBefore reports whether no parked tuple has yet to reach a store. Until then no report
// holds there, since a parked tuple was acknowledged without having arrived.
func (p *Parked) noneBefore(store *graph.Domain) bool {
	left := p.left.Load()
	return left != nil && !slices.ContainsFunc(store.Node.Ancestors, func(place int) bool { return (*left)[place] > 0 }) &&
		(store.Kind == graph.Queue || (*left)[store.Node.Place] == 0)
}

// noneBetween reports whether no parked tuple is at a bolt, or on the way to it from a spout.
func (p *Parked) noneBetween(spout, bolt *graph.Node) bool {
	left := p.left.Load()
	return left != nil && !slices.ContainsFunc(p.graph.Nodes, func(n *graph.Node) bool {
		return (*left)[n.Place] > 0 && n.DescendsFrom(spout) && bolt.DescendsFrom(n)
	})
}
