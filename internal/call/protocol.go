// Package call carries calls to bolts over NATS request/reply, as plain JSON.
// docs/calls.md describes the protocol for other clients.
package call

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// DefaultTimeout is for a call that names none.
const DefaultTimeout = 30 * time.Second

// Request is a call as it travels.
type Request struct {
	topology.Call
	TimeoutMillis int64 `json:"timeoutMillis,omitempty"`
	// Key makes the tuple's id. Calls with one key count as replays of each other.
	Key string `json:"idempotencyKey,omitempty"`
	Context
	// Joined asks for the rows' streams, in place of their being sent on.
	Joined bool `json:"joined,omitempty"`
	// Round is set when a bolt reads state in its own topology, and is that of the caller's start.
	Round uint64 `json:"round,omitempty"`
	// Browse is set by [Client.Browse]. It is no part of a [topology.Call], so no script and no
	// client of an HTTP endpoint can list a bolt's keys.
	Browse *Browse `json:"browse,omitempty"`
}

// endBefore sets the time limit from the deadline of ctx. The callee should give up first, since it knows why.
func (r *Request) endBefore(ctx context.Context) {
	deadline, _ := ctx.Deadline()
	left := time.Until(deadline)
	r.TimeoutMillis = max((left - min(left/10, 250*time.Millisecond)).Milliseconds(), 1)
}

// Browse asks a bolt with state for its keys' timers and further parts too.
type Browse struct {
	// From, if set, asks for a run of entries in the place of one key's. It is a place in the order
	// of the keys, which is the same at any parallelism and begins with 0.
	From *uint64 `json:"from,omitempty"`
}

// Context is what a call passes on to those that it makes.
type Context struct {
	TraceID string `json:"traceId,omitempty"`
	// Chain is the callers, outermost first, each as "topology/bolt".
	Chain []string `json:"chain,omitempty"`
	// ReadOnly says that one of them was called by list or mono.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Answer is a response, with what only Gale's own client reads.
type Answer struct {
	topology.Response
	// Streams has the stream of each row of a joined call, which Results then
	// has all of, whatever the mode.
	Streams []string `json:"streams,omitempty"`
	// Mono says that such a caller is to see the first row alone.
	Mono bool `json:"mono,omitempty"`
	// Moving says that the call was not begun, and another worker will take it soon.
	Moving bool `json:"moving,omitempty"`
	// Acted says that a call which failed may have had its effect all the same.
	Acted bool `json:"mayHaveActed,omitempty"`
	// Resume is the [Browse.From] of the entries that follow, or zero after the last.
	Resume uint64 `json:"resume,omitempty"`

	// Ready, if set, is closed when the answer may be given. Until then the caller
	// gets empty pages, so that it can wait for any time, and on this worker.
	Ready <-chan struct{} `json:"-"`
	// Sent, if set, is called when the last page is sent or has expired.
	Sent func() `json:"-"`
}

func (a *Answer) finish() {
	if a.Sent != nil {
		a.Sent()
	}
}

// page is one reply. Every page repeats the status and the meta.
type page struct {
	Answer
	// Next is the subject to request the next page from.
	Next string `json:"next,omitempty"`
	// Fragment is a part of the JSON of a row that no page can hold, in base64.
	// The last part has FragmentEnd.
	Fragment    []byte `json:"fragment,omitempty"`
	FragmentEnd bool   `json:"fragmentEnd,omitempty"`
}

// lookup asks any worker of a topology for the reference of a bolt's name.
type lookup struct {
	Name  string   `json:"name"`
	Ref   string   `json:"ref,omitempty"`
	Bolts []string `json:"bolts,omitempty"`
}

func boltSubject(s *store.Store, name, ref string) string { return s.Subject("call", name, ref) }
func lookupSubject(s *store.Store, name string) string    { return s.Subject("bolts", name) }
func probeSubject(s *store.Store, name string) string     { return s.Subject("running", name) }

// Owner names a worker that has tasks of a bolt with state, in one start of the topology.
type Owner struct {
	Topology, Ref string
	Round         uint64
	Member        int
}

func (o Owner) subject(s *store.Store) string {
	return s.Subject("owner", o.Topology, o.Ref, strconv.FormatUint(o.Round, 10), strconv.Itoa(o.Member))
}

func encode(v any) ([]byte, error) {
	var data bytes.Buffer
	enc := json.NewEncoder(&data)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return data.Bytes(), err
}
