package run

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/tracer"
)

// Host is what a process gives all of its instances. It is safe for concurrent use.
type Host struct {
	Session *natsconn.Session
	Log     *zap.Logger
	Clock   clockwork.Clock
	Env     setting.Env
	Stdin   io.Reader
	Stdout  io.Writer
	// Tracer may be nil.
	Tracer *tracer.Tracer
	// Drain is the longest that a stop may take.
	Drain time.Duration
	// OnOverrun, which may be nil, is as in the worker's options.
	OnOverrun func()
	// Cache limits the memory of state, unless it is nil. Loads counts what was read from the store.
	Cache *cache.Cache
	Loads state.Loads

	mu    sync.Mutex
	shown []*Instance
}

// Storage returns where a topology keeps its state. warm may be nil.
func (h *Host) Storage(warm *state.Warm) keyed.Storage {
	return keyed.Storage{Cache: h.Cache, Warm: warm, Loads: &h.Loads}
}

// Show puts an instance in the host's status.
func (h *Host) Show(in *Instance) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shown = append(h.shown, in)
}

// Hide takes an instance out of the host's status, if it is there.
func (h *Host) Hide(in *Instance) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shown = slices.DeleteFunc(h.shown, func(other *Instance) bool { return other == in })
}

// Status returns a snapshot of each topology that has tasks here, by name.
func (h *Host) Status() (all []observe.Status) {
	h.mu.Lock()
	shown := slices.Clone(h.shown)
	h.mu.Unlock()
	for _, in := range shown {
		status := in.Status()
		i, found := slices.BinarySearchFunc(all, status.Topology, func(s observe.Status, name string) int { return strings.Compare(s.Topology, name) })
		if found { // a listener is an instance of its own
			all[i].Merge(status)
		} else {
			all = slices.Insert(all, i, status)
		}
	}
	return all
}

// AnswerStatus answers a request, whose data is a topology's name, with that topology's status.
func (h *Host) AnswerStatus(request *nats.Msg) {
	answer := observe.Status{Topology: string(request.Data)}
	for _, status := range h.Status() {
		if status.Topology == answer.Topology {
			answer = status
		}
	}
	answer.NATS = h.Session.Connections()
	if data, err := json.Marshal(answer); err == nil {
		_ = request.Respond(data) // the asker times out
	}
}
