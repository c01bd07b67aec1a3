package orphan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/stored/runstate"
)

// Purge deletes all that a topology would resume from, and tells deleted of each thing.
// Dead letters stay, also those that are queued for replay, and so do revisions. The
// caller sees to it that the topology does not run. After an error it can be called again.
func Purge(ctx context.Context, s *store.Store, name string, deleted func(what string)) error {
	// This comes first, so that no run resumes with half of what it had.
	last, found, err := runstate.Last(ctx, s, name)
	if err == nil && found {
		err = runstate.Finish(ctx, s, name, last.Epoch)
	}
	if err != nil {
		return err
	}
	logs, err := s.Logs(ctx, name)
	if err = errors.Join(err, crash.Purge(ctx, s, name)); err != nil {
		return err
	}
	slices.Sort(logs)
	for _, log := range logs {
		what, goes, err := contents(ctx, s, name, log)
		if err == nil && goes {
			err = s.Log(name, log).Drop(ctx)
		}
		if err != nil {
			return err
		}
		if what != "" {
			deleted(what)
		}
	}
	if err := purgeParked(ctx, resume.Log(s, name), func(string) bool { return true }, deleted); err != nil {
		return err
	}
	if err := finishResets(ctx, s, name); err != nil {
		return err
	}
	// A replay moves letters from the first to the second, so none can slip past in this order.
	for _, log := range []*store.Log{deadletter.Log(s, name), resume.Log(s, name)} {
		size, err := log.Size(ctx)
		if err == nil && size == 0 {
			err = log.Drop(ctx)
		}
		if err != nil || size > 0 {
			return err
		}
	}
	return nil
}

// finishResets lets a topology start whose rewind was interrupted, now that all of its state is gone.
func finishResets(ctx context.Context, s *store.Store, name string) error {
	rewinds, err := runstate.Rewinds(ctx, s, name)
	for spout, rewind := range rewinds {
		if err == nil && rewind.Resetting {
			rewind.Resetting = false
			_, err = rewind.Save(ctx, s, name, spout)
		}
	}
	return err
}

// contents says whether a purge drops a log, and describes it unless it is empty.
func contents(ctx context.Context, s *store.Store, name, log string) (what string, goes bool, err error) {
	if h, ok := parse(log); ok {
		// A purge is also the way to be rid of a log that cannot be read.
		if unreadable := h.measure(ctx, s, name) != nil; unreadable || !h.empty() {
			what = h.String()
		}
		return what, true, nil
	}
	if spout, _, ok := queue.ParseLogName(log); ok {
		what = fmt.Sprintf("the stored messages of %q", spout)
	} else if log == "spool" {
		what = "the spooled rows"
	} else {
		return "", false, nil
	}
	size, err := s.Log(name, log).Size(ctx)
	if size == 0 {
		return "", true, err
	}
	return fmt.Sprintf("%s (%s)", what, humanize.IBytes(uint64(size))), true, err
}

func purgeParked(ctx context.Context, log *store.Log, chosen func(component string) bool, deleted func(what string)) error {
	topics, err := log.Topics(ctx, "parked.>")
	if err != nil {
		return err
	}
	var told string
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		component := resume.Component(topic)
		if !chosen(component) {
			continue
		}
		if err := log.Purge(ctx, topic); err != nil {
			return err
		}
		if component != told {
			told = component
			deleted(fmt.Sprintf("the parked tuples of %q", component))
		}
	}
	return nil
}
