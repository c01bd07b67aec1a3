package worker

import (
	"slices"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
)

// station is a place in the graph where trees start: a spout, or a store that has
// acknowledged its inputs. On its way into and through a bolt, a tuple passes the
// queue of a durable input, the join, and the state, where the bolt has them.
//
// Every member lays out the same stations.
type station struct {
	c     *component
	kind  stationKind
	input topology.Input // of a queue
	// first is the source number of its first task, and the others follow.
	first  uint32
	tasks  int
	window int // the most trees that a task has unfinished

	inlet    *inlet     // nil for a spout
	feeders  []*station // the nearest upstream
	upstream []*station // all of them
	// readers are the source numbers of the tasks of all stations downstream.
	readers []uint32
	// paths has one for each task upstream that makes reports.
	paths []path
	// above has the places in the plan of its component's ancestors.
	above []int
	here  []stationTask
}

type stationKind int

const (
	spoutStation stationKind = iota
	queueStation
	joinStation
	stateStation
)

// path is the ways by which one source's reports come to a station.
type path struct {
	source uint32
	by     []uint32
	// over is the level at which the source has nothing more for the station.
	over progress.Level
}

// stationTask is a task of a station that is no spout.
type stationTask interface {
	// keep stores what the task is given, until the instance's life ends.
	keep()
	// send starts trees from what is stored, and returns when the last is done.
	send()
	trees() *source
	// follow is called at each look of the watch, and does not wait.
	follow(view)
	// quiet reports whether it has nothing to send, nor with the input over, to give up.
	quiet(over bool) bool
	addTo(*ComponentStatus)
}

func (s *station) numbers() (numbers []uint32) {
	for task := range uint32(s.tasks) {
		numbers = append(numbers, s.first+task)
	}
	return numbers
}

// staged reports whether a bolt's outputs go by way of the store. A tick's have no
// input whose tree they could join.
func (c *component) staged() bool { return c.Bolt != nil && (c.Bolt.State != nil || c.Bolt.Tick > 0) }

// layStations adds a bolt's stations, in the order in which a tuple passes them.
// Those of its parents are there already.
func (in *instance) layStations(c *component) {
	for _, input := range c.Bolt.Inputs {
		feeders := in.feedersOf(input.From)
		if input.Durable && !in.replayOnly { // a replay leaves the backlog to the run
			queue := in.addStation(c, queueStation, 1, feeders)
			queue.input, c.queues, feeders = input, append(c.queues, queue), []*station{queue}
		}
		c.feeders = union(c.feeders, feeders...)
	}
	if c.Bolt.Join != nil {
		tasks := c.Parallelism
		if !c.Bolt.Join.Key.IsSet() && newKeyer(c) != nil {
			tasks = 1 // pairing by message would spread a key over the tasks, and lose its order
		}
		c.join = in.addStation(c, joinStation, tasks, c.feeders)
		c.feeders = []*station{c.join}
	}
	if c.staged() {
		c.station = in.addStation(c, stateStation, c.Parallelism, c.feeders)
	}
}

func (in *instance) feedersOf(port topology.Port) []*station {
	c := in.component(port.Component)
	switch {
	case c.join != nil && port.Stream == topology.UnmatchedStream:
		return []*station{c.join}
	case c.station == nil:
		return c.feeders
	case c.join != nil && port.Stream == topology.ErrorStream:
		return []*station{c.join, c.station}
	}
	return []*station{c.station}
}

func union(set []*station, more ...*station) []*station {
	for _, s := range more {
		if !slices.Contains(set, s) {
			set = append(slices.Clip(set), s)
		}
	}
	return set
}

func (in *instance) addStation(c *component, kind stationKind, tasks int, feeders []*station) *station {
	s := &station{c: c, kind: kind, first: uint32(len(in.ackers)), tasks: tasks, feeders: feeders, inlet: &inlet{c: c}}
	for _, feeder := range feeders {
		s.upstream, s.window = union(union(s.upstream, feeder.upstream...), feeder), max(s.window, feeder.window)
	}
	if s.window == 0 {
		s.window = topology.DefaultMaxPending
	}
	if in.pacer != nil {
		s.window = trialWindow
	}
	for at, other := range in.components {
		if other != c && c.descendsFrom(other) {
			s.above = append(s.above, at)
		}
	}
	for _, origin := range s.upstream {
		origin.readers = append(origin.readers, s.numbers()...)
		if origin.kind != queueStation {
			s.addPaths(origin)
		}
	}
	in.stations = append(in.stations, s)
	for task := range tasks {
		in.ackers = append(in.ackers, remoteSource{in.peers, in.home(c, task)}) // unless it is put here
	}
	return s
}

func (s *station) addPaths(origin *station) {
	var by []uint32
	for _, feeder := range s.feeders {
		if slices.Contains(feeder.upstream, origin) {
			by = append(by, feeder.numbers()...)
		}
	}
	over := progress.Ended
	if origin.kind == spoutStation && !s.hearsEndOf(origin.c) {
		over = progress.Drained
	}
	for _, source := range origin.numbers() {
		p := path{source, by, over}
		if slices.Contains(s.feeders, origin) {
			p.by = append(slices.Clip(by), source)
		}
		s.paths = append(s.paths, p)
	}
}

// hearsEndOf reports whether something that derives from a spout's end tuple may come.
func (s *station) hearsEndOf(spout *component) bool {
	reads := func(c *component) bool {
		return c.Bolt != nil && slices.ContainsFunc(c.Bolt.Inputs, func(input topology.Input) bool {
			return input.From == topology.Port{Component: spout.Ref, Stream: topology.EndStream}
		})
	}
	return reads(s.c) || slices.ContainsFunc(s.above, func(at int) bool { return reads(s.c.in.components[at]) })
}

// staff makes a station's tasks that are here, and its links to the others.
func (in *instance) staff(s *station) {
	for index := range s.tasks {
		home := in.home(s.c, index)
		var task stationTask
		var local target
		switch {
		case home != in.me:
		case s.kind == queueStation:
			t := newQueueTask(s)
			task, local = t, t
		case s.kind == joinStation:
			t := newJoinTask(s, index)
			task, local = t, t
		default:
			task = newKeeper(s, s.c.tasks.targets[index].(*boltTask))
		}
		if task != nil {
			s.here, in.ackers[s.first+uint32(index)] = append(s.here, task), task.trees()
			task.trees().followed = len(s.readers) > 0
		}
		if s.kind != stateStation {
			s.inlet.add(home, local)
		}
	}
}
