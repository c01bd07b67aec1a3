package tracking

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/tracking/watermark"
)

// An event time up to this many milliseconds ahead is put down to a producer's clock.
const clockSkew = 60_000

// Watermarker has the watermark of a bolt that goes by event time, for its tasks on this
// member. The tasks each see only some of a partition's tuples, so the members share what
// they have seen. It is safe for concurrent use.
type Watermarker struct {
	// Time says how the watermark advances.
	Time topology.EventTime

	tracker           *Tracker
	bolt              *graph.Node
	watermark, latest atomic.Int64

	mu    sync.Mutex
	gauge *watermark.Gauge
}

// NewWatermarker returns a bolt's watermarker, which follows the tracker's views. Call it
// before anything is received.
func (t *Tracker) NewWatermarker(bolt *graph.Node) *Watermarker {
	time := *bolt.Bolt.State.Time
	options := watermark.Options{
		Lag: time.Lag, Idle: time.Idle, OwnTime: time.Of.IsSet(), Eager: t.Run.Limits.Lockstep,
		Members: len(slices.Compact(slices.Sorted(slices.Values(bolt.Homes)))),
	}
	for _, input := range bolt.Bolt.Inputs {
		for _, origin := range t.Graph.Plan.Origins(input.From) {
			options.Sources = addOrigin(options.Sources, t.Graph.Node(origin.Component), origin.Stream, time.Of)
		}
	}
	w := &Watermarker{Time: time, tracker: t, bolt: bolt, gauge: watermark.New(options)}
	w.watermark.Store(topology.Beginning)
	w.latest.Store(topology.Beginning)
	t.watermarkers[bolt.Place] = w
	return w
}

// addOrigin adds the sources at which the tuples of one of a component's streams begin,
// for a bolt that reads its time with that selector.
func addOrigin(sources []watermark.Source, n *graph.Node, stream string, timeOf expr.Selector) []watermark.Source {
	domain := n.Domain
	if stream == topology.UnmatchedStream {
		domain = n.Join
	}
	if domain == nil { // a bolt that is only called
		return sources
	}
	claims := domain.Kind == graph.State && n.Timed()
	timed := claims || n.Spout != nil && n.Spout.Info.Timed && stream != topology.EndStream
	var holds time.Duration
	if claims && timeOf.Code().Plain() != n.Bolt.State.Time.Ahead {
		holds = n.Bolt.State.Time.Holds
	}
	for _, number := range domain.Numbers() {
		if i := slices.IndexFunc(sources, func(s watermark.Source) bool { return s.Number == number }); i >= 0 {
			sources[i].Timed = sources[i].Timed || timed
		} else {
			sources = append(sources, watermark.Source{Number: number, Timed: timed, Claims: claims, Holds: holds})
		}
	}
	return sources
}

// Times returns the watermark, and the latest event time that has been seen.
func (w *Watermarker) Times() (watermark, latest int64) { return w.watermark.Load(), w.latest.Load() }

func (w *Watermarker) follow(v View) {
	now := v.Now.UnixMilli()
	w.mu.Lock()
	defer w.mu.Unlock()
	if reading := w.gauge.Follow(now, v.Reports); reading != nil {
		_ = w.gauge.Hear(w.tracker.Graph.Me, reading) // it has just made the reading
		w.tracker.Broadcast(wire.Control{Reading: &wire.Reading{Component: w.bolt.Place, Data: reading}})
	}
	watermark, latest := w.gauge.Advance(now)
	w.watermark.Store(watermark)
	w.latest.Store(latest)
}

func (w *Watermarker) hear(member int, reading []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.gauge.Hear(member, reading)
}

// Restore takes the times that a task's stored state had.
func (w *Watermarker) Restore(watermark, latest int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gauge.Restore(watermark, latest)
}

// Observe takes the places and the event times of tuples that the bolt has counted, by the
// time now. It returns the latest time among them and their forerunners that is no stray.
func (w *Watermarker) Observe(origins []topology.Origin, now int64) (latest int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gauge.SetClock(now)
	latest = topology.Beginning
	for i, o := range origins {
		if !o.OnTrack() {
			o.Track = 0
		}
		w.gauge.Observe(o.Track, o.Position, o.Time)
		if o.Time > now && o.Time <= now+clockSkew {
			latest = now
		}
		if i+1 == len(origins) || origins[i+1].Track != o.Track {
			latest = max(latest, w.gauge.Likely())
		}
	}
	return latest
}

// TimeOf returns a tuple's event time, and false if it has none but its arrival.
func (w *Watermarker) TimeOf(t *topology.Tuple) (millis int64, own bool, err error) {
	if !w.Time.Of.IsSet() {
		return t.Origin.Time, t.Origin.Time != 0, nil
	}
	v, err := w.Time.Of.One(w.tracker.Run.Life, t.Scope())
	var at time.Time
	if err == nil {
		at, err = isotime.Read(v)
	}
	if err != nil {
		return 0, false, fmt.Errorf("time: %w", err)
	}
	return at.UnixMilli(), true, nil
}
