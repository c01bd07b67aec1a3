// Package tap shows the live tuples of a topology to whoever asks.
//
// A watcher repeats its request to every worker of the topology, and a worker forgets
// one that is not repeated. Nothing is stored, and nothing waits for a watcher: what
// does not fit is counted and left out.
package tap

import (
	"time"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology/value"
)

const (
	repeatEvery = 500 * time.Millisecond
	forgetAfter = 3 * time.Second
)

// Filter says which tuples to show.
type Filter struct {
	// Stream is empty for all of the component's, or for a sink, for what it delivers.
	Component string `json:"component"`
	Stream    string `json:"stream,omitempty"`
	// Where is a jq condition, or empty.
	Where string `json:"where,omitempty"`
	// Watcher, unless it is zero, has messages picked for package trace instead. They are those of
	// the spouts that feed the component, or of all. Limit, unless it is zero, is the most that a worker picks.
	Watcher uint64 `json:"watcher,omitempty"`
	Limit   int    `json:"limit,omitempty"`
}

// Tuple is one that was seen.
type Tuple struct {
	Time      time.Time `json:"time"`
	Component string    `json:"component"`
	// Stream is empty for a tuple that a sink has delivered.
	Stream string      `json:"stream,omitempty"`
	Worker string      `json:"worker,omitempty"`
	Fields value.Value `json:"tuple"`
}

// News is what a worker has to tell.
type News struct {
	Tuples []Tuple `json:"tuples,omitempty"`
	// Skipped counts tuples that were not looked at, or that matched and were left out,
	// because of the load. TooLarge counts those that matched and are too large to show.
	Skipped  int64 `json:"skipped,omitempty"`
	TooLarge int64 `json:"tooLarge,omitempty"`
	// Failed counts those on which the condition failed, and Failure says why one did.
	Failed  int64  `json:"failed,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Absent is [ErrNobody] or [ErrCutOff] if no worker has answered for a while. Any
	// other news says that one has.
	Absent error `json:"-"`
	// Refusal says why the filter does not fit the topology.
	Refusal string `json:"refusal,omitempty"`
}

type request struct {
	Filter
	Stop bool `json:"stop,omitempty"`
}

func subject(s *store.Store, name string) string { return s.Subject("tap", name) }

// started rings when a worker has opened the topology, so that no watcher misses much of a new generation.
func started(s *store.Store, name string) store.Bell { return s.Bell("tap", name) }
