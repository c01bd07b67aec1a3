package receipt

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology/tupleid"
)

// destination keeps records in memory.
type destination struct {
	t       *testing.T
	clock   *clockwork.FakeClock
	records map[string][]byte
}

func newDestination(t *testing.T) *destination {
	return &destination{t, clockwork.NewFakeClock(), map[string][]byte{}}
}

func (d *destination) enter(b *Book) error {
	leave, err := b.Enter(d.t.Context(), func(context.Context) (all []Record, _ error) {
		d.records[b.Key()] = b.Registration().Data
		for key, data := range d.records {
			all = append(all, Record{key, data})
		}
		return all, nil
	})
	if err == nil {
		leave()
	}
	return err
}

// write commits a transaction with these tuples.
func (d *destination) write(b *Book, ids ...tupleid.ID) {
	d.t.Helper()
	if err := d.enter(b); err != nil {
		d.t.Fatal(err)
	}
	r := b.Begin()
	for _, id := range ids {
		r.Add(id, []byte(id.String()))
	}
	for _, key := range r.Obsolete {
		delete(d.records, key)
	}
	if !r.Empty() {
		d.records[r.Key] = r.Data
	}
	r.Committed()
}

// want compares the keys, without their runs.
func (d *destination) want(keys ...string) {
	d.t.Helper()
	var got []string
	for key := range maps.Keys(d.records) {
		_, rest, _ := strings.Cut(key, ".")
		got = append(got, rest)
	}
	if slices.Sort(got); !slices.Equal(got, keys) {
		d.t.Errorf("the destination has %q, want %q", got, keys)
	}
}

var run, x, y = tupleid.New(), tupleid.New(), tupleid.New()

func TestAReceiptGoesWhenAllOfItsIDsAreReleased(t *testing.T) {
	d := newDestination(t)
	b := NewBook(Writer{run, 1, 0}, d.clock)
	d.write(b, x, y)
	b.Release([]tupleid.ID{x})
	d.write(b)
	d.want("1.0", "1.0.1")
	b.Release([]tupleid.ID{y})
	b.Begin().Failed() // which must give the deletion back
	d.write(b)
	d.want("1.0")
}

func TestALaterStartFindsTheReceiptsAndFencesTheEarlier(t *testing.T) {
	d := newDestination(t)
	first, second := NewBook(Writer{run, 1, 3}, d.clock), NewBook(Writer{run, 2, 0}, d.clock)
	d.write(first, x)
	d.write(second)
	d.want("1.3.1", "2.0")
	if result, found := second.Find(x); !found || string(result) != x.String() {
		t.Errorf("found %v, with %q", found, result)
	}
	if _, found := second.Find(y); found {
		t.Error("it found a tuple that was never written")
	}
	first.Doubt()
	if err := d.enter(first); !errors.Is(err, ErrFenced) {
		t.Errorf("the earlier writer got %v", err)
	}
}

func TestAbandonedRecordsGoButNotRightAfterALongStop(t *testing.T) {
	d := newDestination(t)
	d.write(NewBook(Writer{tupleid.New(), 9, 0}, d.clock), y)
	d.write(NewBook(Writer{run, 1, 0}, d.clock), x)
	d.want("1.0", "1.0.1", "9.0", "9.0.1")
	d.clock.Advance(abandonedAfter + time.Hour)
	b := NewBook(Writer{run, 2, 0}, d.clock)
	d.write(b)
	d.want("1.0.1", "2.0")
	d.clock.Advance(settledAfter + time.Second)
	d.write(b)
	d.want("2.0")
	if b.entries.Len()+len(b.records) > 0 {
		t.Errorf("the book still has %d entries of %d records", b.entries.Len(), len(b.records))
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	d := newDestination(t)
	d.write(NewBook(Writer{run, 1, 0}, d.clock), x)
	d.records[run.String()+".1.0.1"][0] = 9
	if err := d.enter(NewBook(Writer{run, 2, 0}, d.clock)); err == nil || !strings.Contains(err.Error(), "format 9") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(appendEntry(appendHeader(nil, time.Now()), x, []byte("result")))
	f.Fuzz(func(t *testing.T, data []byte) {
		size := headerBytes
		_, err := decode(data, func(_ tupleid.ID, result []byte) { size += idBytes + 1 + len(result) })
		if err == nil && size > len(data) {
			t.Errorf("%d bytes gave entries of %d", len(data), size)
		}
	})
}
