// Package fleet is how workers and commands agree on what runs where.
//
// Everything goes through three kinds of record in the table. A command writes
// what it wants of a topology, the leader writes the topology's assignment, and
// each worker writes its lease, with how far it has followed each assignment.
// Nobody keeps anything else, so any of them may die at any moment.
package fleet

import (
	"slices"
	"time"

	"github.com/galestream/gale/internal/fleet/schedule"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

const (
	leaderKey       = "fleet.leader"
	workerPrefix    = "fleet.worker."
	successorPrefix = "fleet.successor."
	topologyPrefix  = "fleet.plan.topology."
	assignedPrefix  = "fleet.plan.assignment."

	// Every worker follows the plans, and only the leader the workers too.
	planPattern = "fleet.plan.>"
	allPattern  = "fleet.>"
)

// WorkerKey is the key of a worker's lease.
func WorkerKey(name string) string { return workerPrefix + name }

// PlanBell rings when a topology or an assignment changes, or the leader leaves.
func PlanBell(s *store.Store) store.Bell { return s.Bell("plan") }

// WorkerBell rings when a worker has news.
func WorkerBell(s *store.Store) store.Bell { return s.Bell("workers") }

// StatusSubject is where a worker answers for the topology that a request names.
func StatusSubject(s *store.Store, holder string) string { return s.Subject("status", holder) }

// RunStatusSubject is where `gale run` answers for its topology.
func RunStatusSubject(s *store.Store, name string) string { return s.Subject("run-status", name) }

// Topology is what is wanted of a submitted topology.
type Topology struct {
	Name string `json:"name"`
	// Epoch is that of the run. A new one runs the topology afresh.
	Epoch topology.ID `json:"epoch"`
	// Wanted is the revision to run. Until it has started it is on trial, and
	// Proven, the last one that did start, is what the leader falls back to.
	Wanted Version  `json:"wanted"`
	Proven *Version `json:"proven,omitempty"`
	// Last is the highest revision number so far.
	Last int `json:"last"`
	// Kept has the Seq of each revision in the history. Any other in the log is
	// from a submit that has not taken effect.
	Kept map[int]uint64 `json:"kept,omitempty"`
	// Started and Rejected say what became of the revisions in the history.
	Started  []int          `json:"started,omitempty"`
	Rejected map[int]string `json:"rejected,omitempty"`

	Paused bool `json:"paused,omitempty"`
	Killed bool `json:"killed,omitempty"`
	// Rewinding names a spout that a command is rewinding. No task runs meanwhile.
	Rewinding string `json:"rewinding,omitempty"`
}

// OnTrial reports whether the wanted revision has yet to start.
func (t *Topology) OnTrial() bool { return t.Proven == nil || t.Proven.Number != t.Wanted.Number }

// Version names a stored [Revision], with all that the leader needs of it.
type Version struct {
	Number     int                  `json:"number"`
	Seq        uint64               `json:"seq"`
	Components []schedule.Component `json:"components"`
}

// Phase is how far an assignment has come.
type Phase string

// A generation goes through Starting and Running, and then Draining, or Aborting
// if a member is lost. The next begins only when all of its members have stopped
// or lost their leases, so no task has two owners. One that is still Starting has
// run nothing, and is replaced at once.
const (
	// Starting: the members open their tasks.
	Starting Phase = "starting"
	Running  Phase = "running"
	// Draining: the members finish or park every tuple.
	Draining Phase = "draining"
	// Aborting: the members drop what they hold, and the sources give it again.
	Aborting Phase = "aborting"
	// Waiting: it cannot start; the placement says why.
	Waiting Phase = "waiting"
	// Stopped: it was killed.
	Stopped Phase = "stopped"
)

// Assignment is one generation of a topology: a fixed set of tasks on fixed workers.
type Assignment struct {
	Generation uint64      `json:"generation"`
	Phase      Phase       `json:"phase"`
	Epoch      topology.ID `json:"epoch"`
	Revision   int         `json:"revision"`
	Seq        uint64      `json:"seq"`
	// Paused says that no spout is read.
	Paused bool `json:"paused,omitempty"`
	// Tries counts the starts of this revision just before that did not get to run.
	Tries int `json:"tries,omitempty"`
	// Final says that some component has no generation after this drain, so it
	// should take its time.
	Final bool `json:"final,omitempty"`
	// Members are the workers with tasks. The first also delivers parked tuples,
	// and holds the tuples of the bolts that are unplaced.
	Members []Member `json:"members,omitempty"`
	schedule.Placement
	// Left names the members of the generation before that have stopped in good order.
	Left []string `json:"left,omitempty"`
	// WarmUp is set while the generation goes on only until the state that moves is loaded.
	WarmUp *WarmUp `json:"warmUp,omitempty"`
}

// WarmUp asks the workers of the generation that is to follow to load the key groups that they
// will get, and to follow their logs. It gives them no task, so it can change or go at any time.
type WarmUp struct {
	// ID differs from that of every earlier one.
	ID       uint64 `json:"id"`
	Revision int    `json:"revision"`
	// Workers is as in a placement, for the components whose state moves.
	Workers map[string][]string `json:"workers"`
}

// Member is one holding of a worker's lease. A worker that comes back is another.
type Member struct {
	Name   string `json:"name"`
	Holder string `json:"holder"`
}

// Index returns a holder's place among the members, or -1.
func (a *Assignment) Index(holder string) int {
	return slices.IndexFunc(a.Members, func(m Member) bool { return m.Holder == holder })
}

// Worker is the value of a worker's lease.
type Worker struct {
	Name    string            `json:"name"`
	Host    string            `json:"host"`
	Labels  map[string]string `json:"labels,omitempty"`
	Version string            `json:"version,omitempty"`
	Since   time.Time         `json:"since"`
	// Links is the format of its links to other workers. Format 1 is not recorded.
	Links int `json:"links,omitempty"`
	// Settling says that it has only just joined.
	Settling bool `json:"settling,omitempty"`
	// Leaving asks the leader to move its tasks away.
	Leaving bool              `json:"leaving,omitempty"`
	Reports map[string]Report `json:"reports,omitempty"`
}

// WorkerLease is a worker as it is stored.
type WorkerLease = lease.Record[Worker]

// Report is what a worker says of one topology.
type Report struct {
	// Refusals has an entry for each revision that the worker has checked, with
	// the reason for each component that it cannot run.
	Refusals map[int]map[string]string `json:"refusals,omitempty"`

	Generation uint64 `json:"generation,omitempty"`
	State      State  `json:"state,omitempty"`
	// Error says why the State is Failed.
	Error string `json:"error,omitempty"`
	// Ended says, of a member that is Done, that all its spouts had reached their end.
	Ended bool `json:"ended,omitempty"`

	// Warmed is the ID of the last WarmUp that the worker has caught up with.
	Warmed uint64 `json:"warmed,omitempty"`
	// Hurry says that a member cannot wait for a WarmUp any longer.
	Hurry bool `json:"hurry,omitempty"`
}

// State is how far a member has followed a generation.
type State string

const (
	// Ready: its tasks are open.
	Ready State = "ready"
	// Failed: they could not be opened, and are closed again.
	Failed State = "failed"
	// Done: its spouts have had every message acknowledged. Its bolts still
	// take tuples, and park them.
	Done State = "done"
	// Aborted: it has dropped its tasks.
	Aborted State = "aborted"
)
