package state

import (
	"context"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/cache"
)

// DeleteOutputs marks all outputs in a log as done without sending them, keeps the rest, and returns
// how many they were. If there are any it takes the log over, as the one task of that run.
func DeleteOutputs(ctx context.Context, s *store.Store, topologyName, logName string, run Run) (int, error) {
	if d, err := Describe(ctx, s, topologyName, logName); err != nil || d.Outputs == 0 {
		return 0, err
	}
	c := cache.New(cache.Options{Memory: readMemory})
	defer c.Close()
	log, t, err := Open(ctx, s, topologyName, logName, Options{Tasks: 1, Cache: c}, run)
	if err != nil {
		return 0, err
	}
	defer t.Release()
	var refs []uint64
	for _, output := range t.Unsent(nil, t.Stats().Outputs) {
		refs = append(refs, output.Ref)
	}
	t.Done(refs)
	return len(refs), log.Write(ctx, log.Cut(t), true)
}
