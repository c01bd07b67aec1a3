package window_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// table is a task's state that counts its reads and writes. Unlike a Keeper, it stays quick when it
// is large. Only one value of a key may have a due.
type table struct {
	turn.StoredState
	bolt      topology.Bolt
	watermark int64
	keys      map[topology.ID]*tableKey

	reads, writes, rows int
	changes             turn.Changes
	ledger              turn.Ledger
}

type tableKey struct {
	values map[uint64]value.Value
	parts  []uint64 // in order
	due    turn.Cell
}

func newTable(t testing.TB, settings string) *table {
	return &table{bolt: open(t, settings), watermark: topology.Beginning, keys: map[topology.ID]*tableKey{}}
}

func (s *table) of(key *turn.Key) *tableKey {
	if s.keys[key.ID] == nil {
		s.keys[key.ID] = &tableKey{values: map[uint64]value.Value{}}
	}
	return s.keys[key.ID]
}

func (s *table) Load(key *turn.Key, part uint64) value.Value {
	s.reads++
	return s.of(key).values[part]
}

func (s *table) Next(key *turn.Key, from uint64) (part uint64, v value.Value, found bool) {
	parts := s.of(key).parts
	if i, _ := slices.BinarySearch(parts, from); i < len(parts) {
		return parts[i], s.Load(key, parts[i]), true
	}
	s.reads++
	return 0, value.Null, false
}

func (s *table) set(c turn.Change) {
	k := s.of(c.Key)
	_, had := k.values[c.Part]
	k.values[c.Part] = c.Value
	if c.Due != 0 {
		k.due = turn.Cell{Key: *c.Key, Part: c.Part, Value: c.Value, Due: c.Due}
	}
	if had != c.Value.IsNull() {
		return
	}
	i, _ := slices.BinarySearch(k.parts, c.Part)
	if had {
		k.parts = slices.Delete(k.parts, i, i+1)
		delete(k.values, c.Part)
	} else {
		k.parts = slices.Insert(k.parts, i, c.Part)
	}
}

func (s *table) run(t testing.TB, tuples []topology.Tuple, keys []turn.Key) {
	for len(tuples) > 0 {
		s.changes.Reset()
		s.changes.Stored, s.changes.Watermark, s.changes.Keys = s, s.watermark, append(s.changes.Keys, keys...)
		batch := topology.NewBatch(tuples, nil, s.ledger.Reset(len(tuples), turn.Host{State: &s.changes}))
		results, emitted := s.ledger.Finish(s.bolt.Execute(t.Context(), batch))
		for i := 0; i < len(results) && results[i].Reached; i++ {
			if tuples, keys = tuples[1:], keys[1:]; results[i].Err != nil {
				t.Fatal(results[i].Err)
			}
		}
		for _, c := range s.changes.List {
			s.set(c)
		}
		s.writes, s.rows = s.writes+len(s.changes.List), s.rows+len(emitted)
	}
}

func (s *table) expire(t testing.TB, watermark int64) {
	for s.watermark = watermark; ; {
		var tuples []topology.Tuple
		var keys []turn.Key
		for _, k := range s.keys {
			if c := k.due; c.Due != 0 && c.Due <= watermark && len(tuples) < 256 {
				k.due = turn.Cell{}
				s.set(turn.Change{Key: &c.Key, Part: c.Part})
				tuples, keys = append(tuples, topology.Tuple{Parent: &topology.ExpiredPort, Fields: c.Fields(false)}), append(keys, c.Key)
			}
		}
		if len(tuples) == 0 {
			return
		}
		s.run(t, tuples, keys)
	}
}

// batchOf returns tuples that are spread over keys, from the one with some number on.
func batchOf(first, n, spread int, at int64) (tuples []topology.Tuple, keys []turn.Key) {
	for i := first; i < first+n; i++ {
		key := value.Int(int64(i % spread))
		keys = append(keys, turn.NewKey(key, key.AppendCanonical(nil)))
		tuples = append(tuples, topology.Tuple{Fields: value.MustParse(fmt.Sprintf(`{"v":%d}`, i*7919%100_003)), Origin: topology.Origin{Time: at}})
	}
	return tuples, keys
}

const minute, day = 60_000, 24 * 60 * 60_000

func TestATupleCostsASlidingWindowWhatItCostsATumblingOne(t *testing.T) {
	const keys, minutes = 2000, 10
	writes := func(slide string) int {
		s := newTable(t, `{"size":"24h","slide":"`+slide+`","aggregate":{"n":{"count":"."},"most":{"max":".v"}}}`)
		for i := 0; i < keys*minutes; i += 250 {
			tuples, batchKeys := batchOf(i, 250, keys, int64(i/keys*minute))
			s.run(t, tuples, batchKeys)
		}
		return s.writes
	}
	// Each key also has a head and a timer.
	if tumbling, sliding := writes("24h"), writes("1m"); tumbling != keys*minutes || sliding != tumbling+2*keys {
		t.Errorf("%d tuples took %d writes when tumbling, and %d when sliding", keys*minutes, tumbling, sliding)
	}
}

func TestASlidingRowReadsFewOfItsSlices(t *testing.T) {
	for _, every := range []int{1, 7, 500} { // minutes from one tuple to the next
		s := newTable(t, `{"size":"24h","slide":"1m","aggregate":{"n":{"count":"."},"users":{"distinct":".v"}}}`)
		for m := 0; m < 2*day/minute; m += every {
			tuples, keys := batchOf(m, 1, 1, int64(m*minute))
			s.run(t, tuples, keys)
		}
		s.reads, s.writes = 0, 0
		s.expire(t, topology.Forever)
		if s.rows < 2*day/minute || s.reads > 30*s.rows || s.writes > 4*s.rows {
			t.Errorf("with a tuple every %d minutes, %d rows took %d reads and %d writes", every, s.rows, s.reads, s.writes)
		}
	}
}

func TestABatchWritesAKeyOnce(t *testing.T) {
	for kind, want := range map[string]int{`"size":"1h"`: 1, `"size":"1h","slide":"1m"`: 1, `"count":1000`: 1, `"gap":"1h"`: 1, `"emit":"each"`: 1, `"count":1000,"slide":500`: 2} {
		s := newTable(t, `{`+kind+`,"aggregate":{"n":{"avg":".v"},"p":{"percentile":".v","at":50},"about":{"approx_distinct":".v"},"top":{"top":".v"}}}`)
		tuples, keys := batchOf(0, 200, 2, 1)
		s.run(t, tuples, keys)
		s.writes = 0
		if s.run(t, tuples, keys); s.writes != 2*want {
			t.Errorf("%s: two keys took %d writes", kind, s.writes)
		}
	}
}

func TestDistinctWritesLittleHoweverManyValuesItHas(t *testing.T) {
	const n = 20_000
	for _, kind := range []string{`"size":"1h"`, `"size":"1h","slide":"30m"`, `"gap":"1h"`, `"count":1000000`} {
		ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{`+kind+`,"emit":"each","aggregate":{"n":{"distinct":".v"}}}`))
		for i := 0; i < n; i += 100 {
			var inputs []topologytest.Input
			for v := i; v < i+100; v++ {
				inputs = append(inputs, at(1, fmt.Sprint(v)), at(1, fmt.Sprint(v/2)))
			}
			expect(t, k.Execute(ctx, inputs...)[199:], fmt.Sprintf(`"final":false,"n":%d}`, i+100))
		}
		written, writes := k.Written, k.Writes
		outcomes := k.Expire(ctx, topology.Forever)
		expect(t, outcomes[:1], fmt.Sprintf(`"final":true,"n":%d}`, n))
		if step := (k.Writes - writes) / len(outcomes); written > n*1500 || step > 600 || k.Len() != 0 {
			t.Errorf("%s: %d bytes written for each value, %d deleted in a step, and %d left", kind, written/n, step, k.Len())
		}
	}
}

func BenchmarkTuple(b *testing.B) {
	const count, four = `"n":{"count":"."}`, `"n":{"count":"."},"least":{"min":".v"},"most":{"max":".v"},"mean":{"avg":".v"}`
	for _, c := range []struct{ name, kind, aggregates string }{
		{"count", `"size":"5m"`, count},
		{"four", `"size":"5m"`, four},
		{"sliding", `"size":"24h","slide":"1m"`, count},
		{"session", `"gap":"5m"`, count},
		{"last ten", `"count":10,"slide":1`, `"mean":{"avg":".v"}`},
		{"running", `"emit":"each"`, four},
		{"distinct", `"emit":"each"`, `"n":{"distinct":".v"}`},
		{"approx_distinct", `"size":"5m"`, `"n":{"approx_distinct":".v"}`},
		{"percentile", `"size":"5m"`, `"p":{"percentile":".v","at":95}`},
		{"top", `"size":"5m"`, `"top":{"top":".v"}`},
	} {
		for _, spread := range []int{4, 256} {
			b.Run(fmt.Sprintf("%s/%d keys", c.name, spread), func(b *testing.B) {
				const batches, size = 100, 256
				s := newTable(b, `{`+c.kind+`,"aggregate":{`+c.aggregates+`}}`)
				tuples, keys := batchOf(0, batches*size, spread, 1_700_000_100_001)
				for i := 0; b.Loop(); i = (i + size) % len(tuples) {
					s.run(b, tuples[i:i+size], keys[i:i+size])
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/tuple")
			})
		}
	}
}

func BenchmarkSlidingRow(b *testing.B) {
	const keys = 16
	s := newTable(b, `{"size":"24h","slide":"1m","aggregate":{"n":{"count":"."}}}`)
	for m := int64(1); b.Loop(); m++ {
		tuples, batchKeys := batchOf(0, keys, keys, m*minute)
		s.run(b, tuples, batchKeys)
		s.expire(b, m*minute)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(max(s.rows, 1)), "ns/row")
}
