package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gammazero/deque"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/topology"
)

// place names a partition.
type place struct {
	topic     string
	partition int32
}

// position is the offset to read next, with the leader epoch of the record before it.
type position = kgo.EpochOffset

// partition is the state of one reading of a partition. A reading lasts as long as the task
// goes on from record to record, and a jump to another offset starts a new one. A message's
// ref names its reading, so the ack for an earlier reading cannot move the commit.
type partition struct {
	place
	number  uint64
	topicID [16]byte
	// lineage is a random number that goes into the tuples' ids. It is stored with each commit, and
	// changes when the group's offset is reset, so that records which are read again count as new.
	lineage uint64
	id      topology.ID
	named   *topology.Place // nil until a record is given
	// owned says that the group has given it to this task, and taken says that it is taking it back.
	owned, taken bool

	next position
	// open is the records from the first that is unfinished. first counts those before it.
	open  deque.Deque[entry]
	first uint64
	// saved says that the group has a commit with this lineage. committed is that commit's
	// offset, and committedCount is how many records this reading gave before it.
	saved          bool
	committed      int64
	committedCount uint64
	// through is a time at which the partition held nothing beyond the commit. sightings
	// are the later ends that were seen, oldest first.
	through   int64
	sightings []sighting
}

type entry struct {
	// from is where to read from to get the record again.
	from position
	done bool
}

// finished is the end of the finished prefix.
func (p *partition) finished() position {
	if p.open.Len() > 0 {
		return p.open.Front().from
	}
	return p.next
}

// offsets names the partition in dead letters.
func (p *partition) offsets() *topology.Place {
	if p.named == nil {
		p.named = &topology.Place{Name: fmt.Sprintf("topic %s, partition %d", p.topic, p.partition), Unit: "offset"}
	}
	return p.named
}

func (p *partition) dirty() bool { return !p.saved || p.finished().Offset != p.committed }

// A ref is a reading's number and, in this many bits, a record's count within it.
const countBits, countMask = 40, 1<<40 - 1

// give notes a record that is handed over, and returns its ref.
func (p *partition) give(r *kgo.Record) uint64 {
	ref := p.number<<countBits | (p.first+uint64(p.open.Len()))&countMask
	p.open.PushBack(entry{from: p.next})
	p.pass(r)
	return ref
}

func (p *partition) pass(r *kgo.Record) {
	p.next = position{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}
}

// note is the metadata of a commit. A tool that resets offsets drops it, or leaves
// one that names another offset.
type note struct {
	topicID [16]byte
	lineage uint64
	offset  int64
	// rewind stands for the id of the spout's latest rewind, or is zero.
	rewind uint64
}

const noteFormat = "gale1 %x %x %d %x"

func (n note) String() string {
	return strings.TrimSuffix(fmt.Sprintf(noteFormat, n.topicID[:], n.lineage, n.offset, n.rewind), " 0")
}

func parseNote(text string) (n note, ok bool) {
	var id []byte
	_, err := fmt.Sscanf(text+" 0", noteFormat, &id, &n.lineage, &n.offset, &n.rewind)
	return n, copy(n.topicID[:], id) == len(n.topicID) && err == nil
}

// ledger is the latest reading of each partition that the task has had. It does no I/O.
type ledger struct {
	byPlace  map[place]*partition
	byNumber map[uint64]*partition
	readings uint64
}

func newLedger() ledger {
	return ledger{byPlace: map[place]*partition{}, byNumber: map[uint64]*partition{}}
}

// resume takes a partition at the group's commit. If nobody has got further with it
// than this task, the earlier reading goes on, so that what is in flight is not repeated.
func (l *ledger) resume(at place, n note, epoch int32) {
	p := l.byPlace[at]
	if p == nil || p.lineage != n.lineage || n.offset < p.committed || n.offset > p.finished().Offset {
		p = l.begin(at, n.topicID, n.lineage, position{Epoch: epoch, Offset: n.offset})
	}
	p.owned, p.saved = true, true
}

// truncated reports whether the task has read a lineage beyond where its partition now
// ends. Those offsets will go to other records, which must not get the same ids.
func (l *ledger) truncated(at place, lineage uint64, mark int64) bool {
	p := l.byPlace[at]
	return p != nil && p.lineage == lineage && p.next.Offset > mark
}

// restart takes a partition at a position that no earlier reading led to.
func (l *ledger) restart(at place, topicID [16]byte, from position) *partition {
	return l.begin(at, topicID, topology.NewID().Lo, from)
}

func (l *ledger) begin(at place, topicID [16]byte, lineage uint64, from position) *partition {
	if old := l.byPlace[at]; old != nil {
		delete(l.byNumber, old.number)
	}
	l.readings++
	p := &partition{
		place: at, number: l.readings % (1 << (64 - countBits)), topicID: topicID, lineage: lineage,
		id:    topology.ID{Lo: lineage}.Named(fmt.Sprintf("%x %s %d", topicID[:], at.topic, at.partition)),
		owned: true, next: from, committed: from.Offset,
	}
	l.byPlace[at], l.byNumber[p.number] = p, p
	return p
}

// finish notes that records are done.
func (l *ledger) finish(refs []uint64) {
	var p *partition
	for _, ref := range refs {
		if p == nil || p.number != ref>>countBits {
			if p = l.byNumber[ref>>countBits]; p == nil {
				continue
			}
		}
		if i := (ref - p.first) & countMask; i < uint64(p.open.Len()) {
			p.open.Set(int(i), entry{from: p.open.At(int(i)).from, done: true})
		}
		for p.open.Len() > 0 && p.open.Front().done {
			p.open.PopFront()
			p.first++
		}
	}
}

// load counts the records of owned partitions that are past the commit, and those of them
// that a commit would cover. saved says that the group has the lineage of every owned partition.
func (l *ledger) load() (uncommitted, finished int, saved bool) {
	saved = true
	for _, p := range l.byPlace {
		if p.owned {
			finished += int(p.first - p.committedCount)
			uncommitted += int(p.first-p.committedCount) + p.open.Len()
			saved = saved && p.saved
		}
	}
	return uncommitted, finished, saved
}

// mostSightings bounds what a partition remembers while its commit is behind.
const mostSightings = 64

// sighting is where a partition ended at some moment after at, in Unix milliseconds.
type sighting struct{ at, end int64 }

// sight notes a partition's end. When there is no room it replaces the newest, since
// the oldest are the ones that the commit reaches first.
func (p *partition) sight(s sighting) {
	if n := len(p.sightings); n == mostSightings || n > 0 && p.sightings[n-1].end == s.end {
		p.sightings = p.sightings[:n-1]
	}
	p.sightings = append(p.sightings, s)
	p.reach()
}

// reach moves through to the last sighting that the confirmed commit covers.
func (p *partition) reach() {
	for p.saved && len(p.sightings) > 0 && p.sightings[0].end <= p.committed {
		p.through, p.sightings = max(p.through, p.sightings[0].at), p.sightings[1:]
	}
}

// track is shared by the readings whose tuples have the same ids.
func (p *partition) track() uint64 { return max(p.id.Lo, 1) }

// sight notes the ends in a survey that began at a moment. mu is held.
func (l *ledger) sight(at int64, survey layout) {
	for place, p := range l.byPlace {
		if e, ok := survey[place]; ok && p.owned && e.err == nil && e.topicID == p.topicID {
			p.sight(sighting{at, e.end})
		}
	}
}

// standing is what Tracks returns.
type standing struct {
	tracks  []topology.Track
	settled bool
}

// standing leaves out a lineage that the group does not have yet: nothing of it was
// emitted, and its offset is not confirmed. mu is held.
func (s *session) standing() standing {
	var tracks []topology.Track
	for _, p := range s.ledger.byPlace {
		if p.owned && p.saved {
			// The commit is the offset to read next, which is the position of the record before it.
			tracks = append(tracks, topology.Track{ID: p.track(), Floor: uint64(p.committed), Through: p.through})
		}
	}
	slices.SortFunc(tracks, func(a, b topology.Track) int { return cmp.Compare(a.ID, b.ID) })
	return standing{tracks, s.failure == nil && s.ready()}
}

// Tracks implements [topology.Tracked]. After Close it gives those of the last commit.
func (s *spout) Tracks() (tracks []topology.Track, settled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var now standing
	s.tracked = true
	if s.last != nil {
		now = *s.last
	} else if s.session != nil {
		now = s.session.standing()
	}
	return slices.Clone(now.tracks), now.settled
}
