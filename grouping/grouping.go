// Package grouping decides which tasks of a bolt get a tuple. Its decisions are
// pure: it moves nothing, and learns about queues only through [Targets].
package grouping

import (
	"strings"

	"github.com/galestream/gale/topology/value"
)

// Kind names a grouping as topology files do.
type Kind string

// The groupings. Custom can be chosen only in Go.
const (
	// Shuffle deals tuples out evenly, passing over a task that is full.
	Shuffle Kind = "shuffle"
	// LocalOrShuffle shuffles among the tasks in the sender's worker, or among
	// all if it has none.
	LocalOrShuffle Kind = "local_or_shuffle"
	// Fields sends tuples with equal keys to one task.
	Fields Kind = "fields"
	// PartialKey sends a key to the less used of two tasks.
	PartialKey Kind = "partial_key"
	// All sends a copy to every task.
	All Kind = "all"
	// Global sends everything to the first task.
	Global Kind = "global"
	// Direct sends a tuple to the task that its emitter names.
	Direct Kind = "direct"
	// Custom asks a [Chooser].
	Custom Kind = "custom"
)

// Shuffles reports whether any task will do for any tuple.
func (k Kind) Shuffles() bool { return k == Shuffle || k == LocalOrShuffle }

// Chooser is a custom grouping. It returns the tasks, each from 0 up to tasks,
// that get a tuple with these fields. Senders call it concurrently.
type Chooser func(fields value.Value, tasks int) []int

// Spec is the grouping of one subscription.
type Spec struct {
	Kind Kind
	// Fields are the dotted paths that make the key, for Fields and PartialKey.
	Fields []string
	// Choose is set for Custom.
	Choose Chooser
}

// Targets is what a sender knows of the receiving bolt's tasks.
type Targets interface {
	// Count is the number of tasks. It does not change.
	Count() int
	// Local reports whether a task is in the sender's worker. It does not change.
	Local(task int) bool
	// Full reports whether a task has all that it can work off soon.
	Full(task int) bool
}

// Router makes one sender's decisions for one subscription. It is not safe for
// concurrent use.
type Router struct {
	spec    Spec
	targets Targets
	paths   [][]string
	ring    []int    // the tasks that a shuffle deals to
	turn    int      // the place in ring of the next deal
	sent    []uint64 // by task, for PartialKey
	chosen  []int
	scratch []byte
}

// New returns the router of one sending task. Senders with different numbers
// start their shuffles at different tasks.
func New(spec Spec, targets Targets, sender int) *Router {
	r := &Router{spec: spec, targets: targets, sent: make([]uint64, targets.Count())}
	for _, field := range spec.Fields {
		r.paths = append(r.paths, strings.Split(field, "."))
	}
	var all, local []int
	for task := range targets.Count() {
		all = append(all, task)
		if targets.Local(task) {
			local = append(local, task)
		}
	}
	r.ring = all
	if spec.Kind == LocalOrShuffle && len(local) > 0 {
		r.ring = local
	}
	r.turn = sender % len(r.ring)
	return r
}

// Decision is where one tuple goes.
type Decision struct {
	// Tasks are the receivers. The slice lasts until the next Route.
	Tasks []int
	// Key is the tuple's key under a fields grouping, and otherwise zero.
	Key uint64
	// Crowded says that a shuffle found every task full. A sender that can
	// should wait for room and ask again, so that the fastest task gets it.
	Crowded bool
}

// Route decides for one tuple. Under Direct, direct is the task that the emitter
// named. The tasks that a Direct or a Custom grouping gives are not checked.
func (r *Router) Route(fields value.Value, direct int) Decision {
	switch r.spec.Kind {
	case Fields:
		key := r.key(fields)
		return Decision{Tasks: r.one(Owner(Group(key), len(r.sent))), Key: key}
	case PartialKey:
		return Decision{Tasks: r.one(r.lessUsed(r.key(fields)))}
	case All:
		return Decision{Tasks: r.ring}
	case Global:
		return Decision{Tasks: r.one(0)}
	case Direct:
		return Decision{Tasks: r.one(direct)}
	case Custom:
		return Decision{Tasks: r.spec.Choose(fields, len(r.sent))}
	}
	return r.deal()
}

// Only is a quicker Route for the tuples that have one receiver, and no reason to wait
// for it. For any other, or with a nil Router, it decides nothing and returns false.
func (r *Router) Only(fields value.Value) (task int, key uint64, ok bool) {
	switch {
	case r == nil:
	case r.spec.Kind == Fields:
		key = r.key(fields)
		return Owner(Group(key), len(r.sent)), key, true
	case !r.spec.Kind.Shuffles():
	case len(r.ring) == 1 || !r.targets.Full(r.ring[r.turn]):
		return r.advance(), 0, true
	}
	return 0, 0, false
}

// To is the decision for a task that the emitter has chosen.
func (r *Router) To(task int) Decision { return Decision{Tasks: r.one(task)} }

func (r *Router) one(task int) []int {
	r.chosen = append(r.chosen[:0], task)
	return r.chosen
}

func (r *Router) deal() Decision {
	if len(r.ring) == 1 {
		return Decision{Tasks: r.ring}
	}
	for range r.ring {
		if task := r.advance(); !r.targets.Full(task) {
			return Decision{Tasks: r.one(task)}
		}
	}
	return Decision{Tasks: r.one(r.advance()), Crowded: true}
}

func (r *Router) advance() int {
	task := r.ring[r.turn]
	r.turn++
	if r.turn == len(r.ring) {
		r.turn = 0
	}
	return task
}

func (r *Router) lessUsed(key uint64) int {
	n := uint64(len(r.sent))
	task := key % n
	if n > 1 {
		if other := (task + 1 + (key>>32)%(n-1)) % n; r.sent[other] < r.sent[task] {
			task = other
		}
	}
	r.sent[task]++
	return int(task)
}

func (r *Router) key(fields value.Value) uint64 {
	r.scratch = r.scratch[:0]
	for _, path := range r.paths {
		r.scratch = fields.Get(path...).AppendCanonical(r.scratch)
	}
	return Hash(r.scratch)
}
