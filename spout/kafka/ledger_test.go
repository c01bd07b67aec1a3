package kafka

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/galestream/gale/topology"
)

func TestFinishedPrefixStopsAtTheFirstUnfinishedRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLedger()
		p := l.restart(place{"t", 0}, [16]byte{}, position{})
		var refs []uint64
		ends := []int64{0} // ends[n] is the offset after n records
		for _, gap := range rapid.SliceOf(rapid.Int64Range(0, 3)).Draw(t, "gaps") {
			offset := ends[len(refs)] + gap
			refs, ends = append(refs, p.give(&kgo.Record{Offset: offset})), append(ends, offset+1)
		}
		done := make([]bool, len(refs)+1)
		for _, ref := range rapid.Permutation(refs).Draw(t, "order") {
			l.finish([]uint64{ref, ref})
			done[slices.Index(refs, ref)] = true
			if got, want := p.finished().Offset, ends[slices.Index(done, false)]; got != want {
				t.Fatalf("the prefix ends at %d, want %d", got, want)
			}
		}
	})
}

func TestReusedOffsetGetsANewID(t *testing.T) {
	s := &session{spout: &spout{ledger: newLedger()}}
	s.ledger.restart(place{"t", 0}, [16]byte{}, position{}).saved = true
	s.backlog = []*kgo.Record{{Topic: "t", Offset: 0}, {Topic: "t", Offset: 1}, {Topic: "t", Offset: 1}}
	buf := make([]topology.Message, 3)
	n := s.take(offer{records: s.backlog}, 3, buf)
	if _, _, saved := s.ledger.load(); n != 2 || saved {
		t.Fatalf("took %d records; the new lineage counts as saved: %v", n, saved)
	}
	s.take(offer{records: s.backlog}, 1, buf[2:])
	s.ledger.finish([]uint64{buf[0].Ref, buf[1].Ref})
	if at := s.ledger.byPlace[place{"t", 0}].finished().Offset; buf[2].ID == buf[1].ID || at != 1 {
		t.Errorf("the ids are %v and %v, and the prefix ends at %d", buf[1].ID, buf[2].ID, at)
	}
}

func TestWindowFollowsTheFlow(t *testing.T) {
	w, now := window{least: 1000, most: 16384}, time.Unix(1e9, 0)
	for _, step := range []struct{ perSecond, want int }{{50, 1000}, {50_000, 5000}, {1_000_000, 16384}, {5000, 1000}, {1_000_000, 16384}, {0, 1000}} {
		for range 50 {
			if now = now.Add(20 * time.Millisecond); step.perSecond > 0 {
				w.committed(now, step.perSecond/50)
			}
		}
		if got := w.size(now); got != step.want {
			t.Errorf("at %d records a second the window is %d, want %d", step.perSecond, got, step.want)
		}
	}
}
