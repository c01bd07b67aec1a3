package progress_test

import (
	"testing"

	"github.com/galestream/gale/internal/progress"
)

func report(source uint32, seq uint64) []*progress.Report {
	return []*progress.Report{{Source: source, Seq: seq}}
}

func TestBoardGivesWhatHasComeByEveryWay(t *testing.T) {
	var b progress.Board
	ways := []uint32{0, 5}
	b.Hear(0, report(0, 9))
	b.Hear(5, report(1, 3))
	if r := b.Least(0, ways); r != nil {
		t.Errorf("got %+v before it came by the second way", r)
	}
	b.Hear(5, report(0, 7))
	b.Hear(5, report(0, 6)) // it was overtaken
	if r := b.Least(0, ways); r.Seq != 7 {
		t.Errorf("got %+v", r)
	}
}

func TestPassageReleasesNothingEarlyHoweverLongTheBacklog(t *testing.T) {
	const views = 10_000
	var p progress.Passage
	for n := uint64(1); n <= views; n++ {
		p.Offer(n, report(0, n))
	}
	var passed []uint64
	for done := range uint64(views + 1) {
		for _, r := range p.Release(done) {
			if passed = append(passed, r.Seq); r.Seq > done {
				t.Fatalf("report %d passed at mark %d", r.Seq, done)
			}
		}
	}
	if len(passed) > 1024 || passed[len(passed)-1] != views {
		t.Errorf("%d reports passed, the last %d", len(passed), passed[len(passed)-1])
	}
	if p.Offer(views, report(0, views)); p.Release(views) != nil {
		t.Error("a report passed twice")
	}
}
