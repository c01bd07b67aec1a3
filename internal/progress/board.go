package progress

import "slices"

// Board has the latest report of each source that has come by way of each source.
// A source's own reports come by way of itself. The zero Board is empty.
type Board struct{ heard map[way]*Report }

type way struct{ by, source uint32 }

// Hear takes reports that a source has made or passed on.
func (b *Board) Hear(by uint32, reports []*Report) {
	if b.heard == nil {
		b.heard = map[way]*Report{}
	}
	for _, r := range reports {
		if old := b.heard[way{by, r.Source}]; old == nil || old.Seq < r.Seq {
			b.heard[way{by, r.Source}] = r
		}
	}
}

// Least returns the latest report of a source that has come by all these ways, or nil.
func (b *Board) Least(source uint32, by []uint32) (least *Report) {
	for _, by := range by {
		r := b.heard[way{by, source}]
		if r == nil {
			return nil
		}
		if least == nil || r.Seq < least.Seq {
			least = r
		}
	}
	return least
}

// Behind a long backlog, every second waiting view is dropped at this many.
const mostWaiting = 1024

// Passage holds reports back at a store until what it held when they came is done.
// The store numbers what it holds with rising marks. The zero Passage is empty.
type Passage struct {
	waiting []view
	passed  map[uint32]uint64 // the last Seq, by source
}

type view struct {
	mark    uint64
	reports []*Report
}

// Offer takes the latest reports of all sources, when the store's last mark is mark.
func (p *Passage) Offer(mark uint64, reports []*Report) {
	if last := len(p.waiting) - 1; last >= 0 && p.waiting[last].mark == mark {
		p.waiting = p.waiting[:last]
	}
	if len(p.waiting) >= mostWaiting {
		thinned := p.waiting[:0]
		for pair := range slices.Chunk(p.waiting, 2) {
			thinned = append(thinned, pair[len(pair)-1])
		}
		p.waiting = thinned
	}
	p.waiting = append(p.waiting, view{mark, reports})
}

// Release returns the news that may be passed on, now that all up to a mark is done.
func (p *Passage) Release(done uint64) (news []*Report) {
	n := 0
	for n < len(p.waiting) && p.waiting[n].mark <= done {
		n++
	}
	if n == 0 {
		return nil
	}
	if p.passed == nil {
		p.passed = map[uint32]uint64{}
	}
	for _, r := range p.waiting[n-1].reports {
		if r.Seq > p.passed[r.Source] {
			p.passed[r.Source], news = r.Seq, append(news, r)
		}
	}
	p.waiting = slices.Delete(p.waiting, 0, n)
	return news
}
