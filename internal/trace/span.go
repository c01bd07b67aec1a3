// Package trace puts together what happened to one message, for `gale trace` and the console.
//
// A watcher asks the spouts, through a tap, to pick messages. All that derives from such a message
// carries a mark, and each worker that handles a marked tuple sends the watcher a [Span]. Nothing
// is stored, and nothing waits for a watcher.
package trace

import (
	"strconv"
	"time"

	"github.com/galestream/gale/internal/store"
)

// Kind says what a span stands for.
type Kind string

// The kinds of span.
const (
	// Receive is a message that leaves its spout.
	Receive Kind = "receive"
	// Process is one try of a tuple at a bolt.
	Process Kind = "process"
	Call    Kind = "call"
	// Queue is a tuple that is stored in a durable input.
	Queue Kind = "queue"
	Join  Kind = "join"
)

// Outcome says how a span ended.
type Outcome string

// The outcomes. After Retry, Unavailable and Parked the tuple has another try.
const (
	Done        Outcome = "done"
	Dropped     Outcome = "dropped"
	Repeat      Outcome = "repeat"
	Failed      Outcome = "failed"
	Retry       Outcome = "retry"
	Unavailable Outcome = "unavailable"
	Parked      Outcome = "parked"
	// Waiting is an event that a join keeps for its partners.
	Waiting Outcome = "waiting"
	// Unmatched is an event that a join has given up on.
	Unmatched Outcome = "unmatched"
)

// Span is one step of a message, or of a tuple that derives from it.
type Span struct {
	// Trace, ID and Parent are as in a traceparent header, and Pick tells apart the messages of one watcher.
	Trace, ID, Parent string
	Pick              uint64

	Kind                        Kind
	Topology, Component, Worker string
	Task                        int
	// Tuple is the tuple's id, and Stream the one that it came on.
	Tuple, Stream string
	Start         time.Time
	// Took is the time of the whole batch that the tuple was in.
	Took    time.Duration
	Outcome Outcome
	// Emitted counts the emitted tuples by stream, and Sent the spans that must follow from them.
	Emitted map[string]int `json:",omitempty"`
	Sent    int
	// Continues is another message's trace, which has what this tuple made together with that message.
	Continues string `json:",omitempty"`

	// The rest may hold a user's data, and goes only to a watcher.

	// Reason is why it failed.
	Reason string `json:",omitempty"`
	// StateKey is the JSON of the key whose state the tuple has changed.
	StateKey string `json:",omitempty"`
	// Source says where the message is in its source, and Message is the beginning of its JSON.
	Source, Message string `json:",omitempty"`
}

// Subject is where a watcher hears the spans of its messages.
func Subject(s *store.Store, watcher uint64) string {
	return s.Subject("trace", strconv.FormatUint(watcher, 16))
}
