package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/topology/value"
)

// Replay queues the letters that match for the components that failed them, and
// returns how many. [Box.Begin] also checks and follows them.
func (b *Box) Replay(ctx context.Context, match func(Letter) bool) (int, error) {
	return b.requeue(ctx, Request{Match: match})
}

// requeue edits the letters that match, and addresses them to the request's To, or without one to their own components.
//
// A letter that may have had its effect keeps its id, so that its destination can tell
// a repeat. Any other gets a fresh one, since a destination may remember the old id
// with its refusal.
func (b *Box) requeue(ctx context.Context, request Request) (int, error) {
	return b.remove(ctx, ">", 0, request.Match, func(ctx context.Context, letters []Letter) error {
		target := cmp.Or(request.To, letters[0].Component)
		tuples := make([]wire.Stored, len(letters))
		for i, letter := range letters {
			t := &tuples[i]
			if err := request.edit(&letter); err != nil {
				return err
			}
			*t = letter.Stored
			past := letter.Past.Get()
			past.FirstReason = cmp.Or(past.FirstReason, letter.Reason)
			t.Time, t.Past = time.Time{}, turn.RareOf(past)
			if !letter.MayHaveActed {
				t.ID = topology.NewID()
			}
			if letter.Parent.Component == letter.Component { // a spout's message, or a row for the bolt's script
				t.Parent = &topology.Port{Component: target, Stream: letter.Parent.Stream}
			}
		}
		_, err := queue.Write(ctx, b.resume, resume.ReplayTopic(target), tuples)
		return err
	})
}

// Replaying reports whether any replayed letter is not yet done.
func (b *Box) Replaying(ctx context.Context) (bool, error) {
	topics, err := b.resume.Topics(ctx, resume.Replaying)
	return len(topics) > 0, err
}

func (b *Box) waiting(ctx context.Context) (n int, err error) {
	err = each(ctx, b.resume, resume.Replaying, 0, func(Letter) error { n++; return nil })
	return n, err
}

// Targets has the references of a topology's components, and whether each is a spout.
type Targets map[string]bool

// Request says which letters to replay, and where to.
type Request struct {
	Match func(Letter) bool
	// Targets are the components that the topology has now. A letter of any other stays as it is.
	Targets Targets
	// To takes every letter in place of the component that failed it, unless it is empty.
	To string
	// Edit, unless it is nil, returns the tuple that is to be replayed in place of a letter's.
	Edit func(Letter) (value.Value, error)
}

// ErrRefused says that a request does not fit its letters.
var ErrRefused = errors.New("nothing was replayed")

// edit gives a letter the tuple that Edit makes of it.
func (r Request) edit(l *Letter) error {
	if r.Edit == nil {
		return nil
	}
	fields, err := r.Edit(*l)
	switch {
	case err != nil:
	case fields.Kind() != value.KindObject:
		err = fmt.Errorf("it gives %.60s, and a tuple is an object", fields)
	case fields.Size() > topology.MaxTupleBytes:
		err = fmt.Errorf("it gives a tuple of %d bytes; the limit is %d", fields.Size(), topology.MaxTupleBytes)
	}
	if err != nil {
		return fmt.Errorf("the edit of %.12s: %w", l.ID, err)
	}
	if l.Source.JSON() == l.Fields.JSON() { // it was joined
		l.Source = fields
	}
	l.Fields = fields
	return nil
}

// check refuses an Edit that fails for a letter, and a To that the topology lacks or that is of the wrong kind for one.
// A spout would hand a bolt's tuple to all of its children, and a bolt cannot decode.
func (r Request) check(ctx context.Context, b *Box) error {
	if r.To == "" && r.Edit == nil {
		return nil
	}
	toSpout, found := r.Targets[r.To]
	if !found && r.To != "" {
		return fmt.Errorf("%w: %s has no component %q; it has %q", ErrRefused, b.name, r.To, slices.Sorted(maps.Keys(r.Targets)))
	}
	return b.Each(ctx, func(l Letter) error {
		if !r.Match(l) {
			return nil
		}
		switch err := r.edit(&l); {
		case err != nil:
			return fmt.Errorf("%w: %w", ErrRefused, err)
		case r.To == "":
		case toSpout && (l.Parent.Component != l.Component || l.Past.Get().Row):
			return fmt.Errorf("%w: %q is a spout, and the letters of %q need a bolt", ErrRefused, r.To, l.Component)
		case !toSpout && l.Undecoded:
			return fmt.Errorf("%w: the letters of %q need a running spout to decode them, which %q is not", ErrRefused, l.Component, r.To)
		}
		return nil
	})
}

// Replay is one that has begun. It includes what earlier ones have left waiting.
type Replay struct {
	box   *Box
	end   uint64 // of the letters from before it
	total int
	gone  map[string]int
}

// Begin queues the letters of a request.
func (b *Box) Begin(ctx context.Context, request Request) (*Replay, error) {
	if err := request.check(ctx, b); err != nil {
		return nil, err
	}
	end, endErr := b.log.Last(ctx)
	earlier, err := b.waiting(ctx)
	if err := errors.Join(endErr, err); err != nil {
		return nil, err
	}
	gone := map[string]int{}
	chosen := request.Match
	request.Match = func(l Letter) bool {
		if !chosen(l) {
			return false
		}
		_, found := request.Targets[cmp.Or(request.To, l.Component)]
		if !found {
			gone[l.Component]++
		}
		return found
	}
	queued, err := b.requeue(ctx, request)
	return &Replay{b, end, earlier + queued, gone}, err
}

// Await returns when every replayed letter is done, or after limit.
func (r *Replay) Await(ctx context.Context, limit time.Duration) error {
	for deadline := time.Now().Add(limit); ; {
		if busy, err := r.box.Replaying(ctx); err != nil || !busy || time.Now().After(deadline) {
			return err
		}
		if !beat.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// Outcome is what has become of a replay's letters.
type Outcome struct {
	Delivered, Failed, Waiting int
	// Reason is why the last of those that failed again did.
	Reason string
	// Others counts the new letters that are not the replayed ones, as of a later bolt.
	Others int
	// Gone counts, by component, the letters that stay because the topology lacks it.
	Gone map[string]int
}

// Outcome says how far the replay has come.
func (r *Replay) Outcome(ctx context.Context) (o Outcome, err error) {
	if o.Waiting, err = r.box.waiting(ctx); err != nil {
		return o, err
	}
	err = each(ctx, r.box.log, ">", r.end, func(l Letter) error {
		if l.FirstReason() == "" {
			o.Others++
		} else {
			o.Failed, o.Reason = o.Failed+1, l.Reason
		}
		return nil
	})
	// A letter that fails is stored before it leaves the queue, so it can be in both.
	o.Waiting = min(o.Waiting, max(r.total-o.Failed, 0))
	o.Delivered, o.Gone = max(r.total-o.Failed-o.Waiting, 0), r.gone
	return o, err
}

// String accounts for every letter, in one line.
func (o Outcome) String() string {
	total := o.Delivered + o.Failed + o.Waiting
	switch {
	case total == 0 && len(o.Gone) == 0:
		return "no dead letters to replay"
	case total == 0:
		return "nothing was replayed"
	case total == o.Delivered:
		return "replayed " + counted(total, "dead letter")
	}
	return fmt.Sprintf("of %s, %s delivered, %s failed again, %s still waiting", counted(total, "dead letter"),
		humanize.Comma(int64(o.Delivered)), humanize.Comma(int64(o.Failed)), humanize.Comma(int64(o.Waiting)))
}

// Troubles says what went wrong and what to do, a line each. The caller's advice says how
// to replay the letters of a component that is gone.
func (o Outcome) Troubles(advice func(gone string) string) (lines []string) {
	if o.Failed > 0 {
		lines = append(lines, fmt.Sprintf("%s failed again, the last with: %.300s", counted(o.Failed, "letter"), strings.Join(strings.Fields(o.Reason), " ")))
	}
	if o.Waiting > 0 {
		lines = append(lines, "what is still waiting is kept; the topology delivers it when it can, and so does another replay")
	}
	if o.Others > 0 {
		lines = append(lines, counted(o.Others, "new dead letter")+" came meanwhile")
	}
	for _, gone := range slices.Sorted(maps.Keys(o.Gone)) {
		lines = append(lines, fmt.Sprintf("left %s of %q, which the topology no longer has; %s", counted(o.Gone[gone], "letter"), gone, advice(gone)))
	}
	return lines
}

func counted(n int, noun string) string { return english.Plural(n, noun, "") }
