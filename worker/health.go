package worker

import (
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"
)

// health is what keeps a component from working, by who reported it.
type health struct {
	log *zap.Logger

	mu       sync.Mutex
	troubles map[string]string
}

// set records a reporter's trouble, or with nil that it has none.
func (h *health) set(reporter string, trouble error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasHealthy := len(h.troubles) == 0
	if trouble == nil {
		if delete(h.troubles, reporter); !wasHealthy && len(h.troubles) == 0 {
			h.log.Info("healthy again")
		}
		return
	}
	if wasHealthy {
		h.troubles = map[string]string{}
		h.log.Warn("unavailable; waiting for it", zap.Error(trouble))
	}
	h.troubles[reporter] = trouble.Error()
}

// reason returns one of the troubles, or "" if there is none.
func (h *health) reason() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.troubles) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Values(h.troubles)))
}
