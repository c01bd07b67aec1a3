package topologytest

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Rehearsal is a rehearsed bolt, with what it has asked of its stand-in.
type Rehearsal struct {
	topology.Bolt

	mu       sync.Mutex
	answers  []string
	requests []value.Value
}

// Rehearse opens a bolt for a rehearsal, and closes it when the test ends. integration
// may be nil. Its requests get the answers in turn, each given as JSON, and then null.
func Rehearse(t testing.TB, config topology.Rehearser, integration topology.IntegrationConfig, answers ...string) *Rehearsal {
	t.Helper()
	r := &Rehearsal{answers: answers}
	var err error
	if r.Bolt, err = config.Rehearse(t.Context(), NewTask(t, nil), integration, r.answer); err != nil {
		t.Fatalf("opening the bolt: %v", err)
	}
	if closer, ok := r.Bolt.(io.Closer); ok {
		closeAtEnd(t, closer)
	}
	return r
}

func (r *Rehearsal) answer(_ context.Context, _ *topology.Tuple, request value.Value) (value.Value, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.requests = append(r.requests, request.Clone()); len(r.requests) > len(r.answers) {
		return value.Null, nil
	}
	return value.MustParse(r.answers[len(r.requests)-1]), nil
}

// Requests returns the list of the requests so far.
func (r *Rehearsal) Requests() value.Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	return value.Array(r.requests...)
}

// Expect fails the test unless the requests so far are these, given as a JSON list.
func (r *Rehearsal) Expect(t testing.TB, requests string) {
	t.Helper()
	if got, want := r.Requests(), value.MustParse(requests); !value.Equal(got, want) {
		t.Errorf("the requests differ:\n got %s\nwant %s", got, want)
	}
}
