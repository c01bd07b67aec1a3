// Package receipt lets a bolt write each tuple exactly once to a destination that has transactions.
//
// The engine keeps the ids of such a bolt's tuples as it does for any state, and drops the repeats.
// But it stores an id only after the bolt has returned, so a crash can come between the write
// and that. A receipt covers the gap. It lists the ids of one transaction's tuples, with what the
// destination answered for each, and is written in that same transaction. Once the engine has
// stored all of its ids, a later transaction deletes it.
//
// A task that starts must see every receipt of earlier starts, even that of a frozen process which
// is about to commit. So each task is a [Writer] with a record of its own at the destination, and
// before its first transaction it loads the receipts in these steps:
//
//  1. End any transaction of its own that is still open, and store [Book.Registration].
//  2. Fence each stored writer that it [Book.Supersedes]: wait for that writer's open transactions,
//     or abort them, and see to it that the writer commits no other.
//  3. Read all records.
//
// A fenced writer can only begin again with step 1. It then finds the later writer in step 3, and
// stops. The same steps settle a commit that got no answer: its receipt is either there or not.
package receipt

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology/tupleid"
)

const (
	// A record that nobody comes back for, such as the last receipt before a crash, is deleted at this age.
	abandonedAfter = 7 * 24 * time.Hour
	// After a long stop its tuples may still be about to come, so the task must also have run this long.
	settledAfter = 10 * time.Minute
	// A writer registers again this often, so that its own record never seems abandoned.
	registerEvery = 24 * time.Hour
	// maxObsolete is the most records that one transaction deletes.
	maxObsolete = 64
)

// ErrFenced says that a later start of the topology has taken the bolt over.
var ErrFenced = errors.New("a later start of the topology has taken this bolt over")

// Book is what one task knows of the receipts at its destination. It is safe for concurrent use.
type Book struct {
	// OnRepeat, unless it is nil, is called for each tuple that [Book.Find] finds.
	OnRepeat func()

	writer Writer
	clock  clockwork.Clock
	opened time.Time
	// transactions is shared by those that are under way, and a load has it alone.
	transactions sync.RWMutex

	mu sync.Mutex
	// loaded is the time of the last load, or zero if the destination may have changed since.
	loaded   time.Time
	sequence uint64
	records  map[string]*stored
	entries  tupleid.Map[entry]
	// obsolete has the keys of the records that can be deleted, and are in no transaction.
	obsolete []string
}

// stored is a record that is at the destination.
type stored struct {
	key string
	// open counts its entries whose ids the engine has yet to store.
	open int
	// expires is when it counts as abandoned, and zero once it is obsolete.
	expires time.Time
}

type entry struct {
	in     *stored
	result []byte
}

// NewBook is for the engine, which gives a book to each task of a bolt that has exactly_once.
func NewBook(writer Writer, clock clockwork.Clock) *Book {
	return &Book{writer: writer, clock: clock, opened: clock.Now(), records: map[string]*stored{}}
}

// Registration returns the writer's own record.
func (b *Book) Registration() Record {
	return Record{b.Key(), appendHeader(nil, b.clock.Now())}
}

// Key returns the key of the writer's own record.
func (b *Book) Key() string { return b.writer.Key() }

// Supersedes reports whether a key is that of a writer in an earlier start of the same run.
func (b *Book) Supersedes(text string) bool {
	k, err := parseKey(text)
	return err == nil && !k.isReceipt && k.run == b.writer.Run.String() && k.round < b.writer.Round
}

// Enter comes before [Book.Find] and any transaction, and leave after them. If the receipts have to
// be loaded, it calls load while no transaction of the task is under way. load takes the three steps
// that the package's comment lists.
func (b *Book) Enter(ctx context.Context, load func(context.Context) ([]Record, error)) (leave func(), err error) {
	if b.outdated() {
		if err := b.reload(ctx, load); err != nil {
			return nil, err
		}
	}
	b.transactions.RLock()
	return b.transactions.RUnlock, nil
}

func (b *Book) outdated() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.loaded.IsZero() || b.clock.Since(b.loaded) > registerEvery
}

// Doubt says that the destination may have what the book does not know of, so the next Enter loads.
func (b *Book) Doubt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loaded = time.Time{}
}

func (b *Book) reload(ctx context.Context, load func(context.Context) ([]Record, error)) error {
	b.transactions.Lock()
	defer b.transactions.Unlock()
	if !b.outdated() { // another executor came first
		return nil
	}
	records, err := load(ctx)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range records {
		if err := b.learn(r); errors.Is(err, ErrFenced) {
			return err
		} else if err != nil {
			return fmt.Errorf("the receipt %.100q: %w", r.Key, err)
		}
	}
	b.loaded = b.clock.Now()
	return nil
}

// learn takes a record that is at the destination. The caller holds mu.
func (b *Book) learn(r Record) error {
	k, err := parseKey(r.Key)
	ownRun := k.run == b.writer.Run.String()
	switch {
	case err != nil:
		return errDamaged
	case ownRun && k.round > b.writer.Round:
		return ErrFenced
	case ownRun && k.round == b.writer.Round && (!k.isReceipt || k.task != b.writer.Task):
		return nil // within one start, a tuple always goes to the same task
	case k.isReceipt && b.records[r.Key] != nil:
		return nil
	}
	written, err := decode(r.Data, func(tupleid.ID, []byte) {})
	if err != nil {
		return err
	}
	s := b.keep(r, written)
	if settled := b.opened.Add(settledAfter); ownRun && s.expires.Before(settled) {
		s.expires = settled
	}
	if b.Supersedes(r.Key) {
		b.discard(s)
	}
	return nil
}

// keep notes a sound record and its entries. The caller holds mu.
func (b *Book) keep(r Record, written time.Time) *stored {
	s := &stored{key: r.Key, expires: written.Add(abandonedAfter)}
	b.records[r.Key] = s
	_, _ = decode(r.Data, func(id tupleid.ID, result []byte) { // it is sound
		b.entries.Set(id, entry{s, result})
		s.open++
	})
	return s
}

// discard has a record deleted. The caller holds mu.
func (b *Book) discard(s *stored) {
	if s.open > 0 {
		b.entries.DeleteFunc(func(_ tupleid.ID, e *entry) bool { return e.in == s })
	}
	s.expires, b.obsolete = time.Time{}, append(b.obsolete, s.key)
}

// Find reports whether a tuple is written already, and returns its result. The bolt then emits
// what it would have emitted the first time, and writes nothing.
func (b *Book) Find(id tupleid.ID) (result []byte, found bool) {
	b.mu.Lock()
	e := b.entries.Get(id)
	b.mu.Unlock()
	if e.in != nil && b.OnRepeat != nil {
		b.OnRepeat()
	}
	return e.result, e.in != nil
}

// Release is for the engine, which says that it has stored these ids, and will drop their repeats.
func (b *Book) Release(ids []tupleid.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		if s := b.entries.Get(id).in; s != nil {
			b.entries.Delete(id)
			if s.open--; s.open == 0 {
				b.discard(s)
			}
		}
	}
}

// Receipt is Gale's part of one transaction. It is not safe for concurrent use.
type Receipt struct {
	// Record is to be stored, unless the receipt is empty.
	Record
	// Obsolete has the keys of the records that are to be deleted.
	Obsolete []string

	book *Book
}

// Begin returns an empty receipt. The caller adds its tuples, and ends it with Committed or Failed.
func (b *Book) Begin() *Receipt {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.clock.Now()
	for _, s := range b.records {
		if !s.expires.IsZero() && now.After(s.expires) {
			b.discard(s)
		}
	}
	b.sequence++
	n := min(len(b.obsolete), maxObsolete)
	r := &Receipt{Record{b.Key() + "." + strconv.FormatUint(b.sequence, 10), appendHeader(nil, now)}, b.obsolete[:n:n], b}
	b.obsolete = b.obsolete[n:]
	return r
}

// Add notes that the transaction writes a tuple. result is whatever the bolt needs to emit for it again.
func (r *Receipt) Add(id tupleid.ID, result []byte) { r.Data = appendEntry(r.Data, id, result) }

// Empty reports whether no tuple was added.
func (r *Receipt) Empty() bool { return len(r.Data) == headerBytes }

// Committed says that the transaction has taken effect.
func (r *Receipt) Committed() {
	b := r.book
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range r.Obsolete {
		delete(b.records, key)
	}
	if !r.Empty() {
		b.keep(r.Record, b.clock.Now())
	}
}

// Failed says that the transaction has not taken effect. If that is not certain, also call [Book.Doubt].
func (r *Receipt) Failed() {
	b := r.book
	b.mu.Lock()
	defer b.mu.Unlock()
	b.obsolete = append(b.obsolete, r.Obsolete...)
}
