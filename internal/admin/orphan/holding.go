// Package orphan finds the state and backlogs that a topology has in the store, tells
// which of them a plan has no place for or would give messages again, and deletes what the user gives up.
package orphan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/durable"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
)

type kind uint8

const (
	keyed kind = iota
	joining
	backlog
)

// holding is one log of a bolt.
type holding struct {
	log  string
	kind kind
	bolt string
	// from is the input of a backlog.
	from topology.Port
	// items is its cells or tuples, and outputs those that it emitted and are not done.
	items, outputs int64
	// ofOneRun says that it is state which a fresh run would begin without.
	ofOneRun bool
}

func parse(log string) (h holding, ok bool) {
	h.log = log
	if k, bolt, isState := state.ParseLogName(log); isState {
		h.bolt = bolt
		if k == state.Join {
			h.kind = joining
		}
		return h, true
	}
	h.kind = backlog
	h.bolt, h.from, ok = durable.ParseLogName(log)
	return h, ok
}

// holdings returns a topology's state, join and durable logs, not yet measured.
func holdings(ctx context.Context, s *store.Store, name string) (all []holding, err error) {
	logs, err := s.Logs(ctx, name)
	slices.Sort(logs)
	for _, log := range logs {
		if h, ok := parse(log); ok {
			all = append(all, h)
		}
	}
	return all, err
}

func (h *holding) measure(ctx context.Context, s *store.Store, name string) (err error) {
	if h.kind == backlog {
		h.items, err = durable.Count(ctx, s.Log(name, h.log))
	} else {
		var stats state.Description
		stats, err = state.Describe(ctx, s, name, h.log)
		h.items, h.outputs, h.ofOneRun = int64(stats.Cells), int64(stats.Outputs), !stats.Lasting
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", h.title(), err)
	}
	return nil
}

func (h *holding) empty() bool { return h.items+h.outputs == 0 }

func (h *holding) title() string {
	switch h.kind {
	case backlog:
		return fmt.Sprintf("the backlog of %q from %s", h.bolt, h.from)
	case joining:
		return fmt.Sprintf("the join of %q", h.bolt)
	default:
		return fmt.Sprintf("the state of %q", h.bolt)
	}
}

// String says what it is and how much it holds.
func (h *holding) String() string {
	var amounts []string
	if h.items > 0 {
		amounts = append(amounts, english.Plural(int(h.items), [...]string{keyed: "value", joining: "waiting item", backlog: "tuple"}[h.kind], ""))
	}
	if h.outputs > 0 {
		amounts = append(amounts, english.Plural(int(h.outputs), "undelivered tuple", ""))
	}
	if len(amounts) == 0 {
		return h.title()
	}
	return h.title() + " (" + strings.Join(amounts, ", ") + ")"
}

// Holds reports whether a topology has any state or backlog.
func Holds(ctx context.Context, s *store.Store, name string) (bool, error) {
	all, err := holdings(ctx, s, name)
	if err != nil {
		return false, err
	}
	for _, h := range all {
		if err := h.measure(ctx, s, name); err != nil || !h.empty() {
			return err == nil, err
		}
	}
	return false, nil
}
