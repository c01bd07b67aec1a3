package nexmark

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var standardEvents = flag.Int("events", 0, "run the test or the benchmark on this many events of the standard input")

type query struct {
	name  string
	model model
	// consume gives what a consumer holds after the lines of the output. Without it, that is all of them.
	consume func(t *testing.T, lines iter.Seq[[]byte]) []row
}

var queries = []query{
	{"q0", q0, nil},
	{"q1", q1, nil},
	{"q2", q2, nil},
	{"q3", q3, nil},
	{"q4", q4, upsertBy("category")},
	{"q5", q5, nil},
	{"q6", q6, upsertBy("seller")},
	{"q7", q7, nil},
	{"q8", q8, nil},
	{"q9", q9, upsertBy("id")},
	{"q10", q10, nil},
	{"q11", q11, nil},
	{"q12", q12, addUpClockWindows},
	{"q13", q13, nil},
	{"q14", q14, nil},
	{"q15", q15, upsertBy("day")},
	{"q16", q16, upsertBy("channel", "day")},
	{"q17", q17, upsertBy("auction", "day")},
	{"q18", q18, upsertBy("bidder", "auction")},
	{"q19", q19, upsertBy("auction")},
	{"q20", q20, nil},
	{"q21", q21, nil},
	{"q22", q22, nil},
}

func TestEachQueryAgreesWithItsModel(t *testing.T) {
	in := aroundMidnight(t)
	if *standardEvents > 0 {
		in = standardInput(t, *standardEvents)
	}
	for _, q := range queries {
		t.Run(q.name, func(t *testing.T) { q.compare(t, in) })
	}
}

func TestTiesAndHoursOfTheDay(t *testing.T) {
	in := dayOfBursts(t)
	for _, q := range []query{queries[5], queries[14], queries[16], queries[18]} {
		t.Run(q.name, func(t *testing.T) { q.compare(t, in) })
	}
}

// compare runs the query, and fails unless its result has the model's rows, each as often.
func (q query) compare(t *testing.T, in *input) {
	want := q.model(in)
	if len(want) == 0 {
		t.Fatal("the model has no rows, so this input does not test the query")
	}
	output := filepath.Join(t.TempDir(), "output.jsonl")
	run(t, q.name, in.files, output)
	if q.consume == nil {
		q.consume = decodeAll
	}
	got := q.consume(t, linesOf(t, output))
	t.Logf("the model has %d rows, and the query %d", len(want), len(got))

	surplus := map[string]int{} // by a row's JSON, which has its members in order of their names
	for _, r := range got {
		surplus[string(must(json.Marshal(r)))]++
	}
	for _, r := range want {
		surplus[string(must(json.Marshal(r)))]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	for _, text := range slices.Sorted(maps.Keys(surplus))[:min(6, len(surplus))] {
		t.Errorf("%+d times, as one of %d rows that differ: %s", surplus[text], len(surplus), text)
	}
}

// linesOf reads a line at a time, since an updating result can be far larger than what it leaves.
func linesOf(t *testing.T, path string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		file := must(os.Open(path))
		defer file.Close()
		scanner := bufio.NewScanner(file)
		for scanner.Scan() && yield(slices.Clone(scanner.Bytes())) {
		}
		check(t, scanner.Err())
	}
}

func decodeAll(t *testing.T, lines iter.Seq[[]byte]) []row {
	return each(slices.Collect(lines), func(line []byte) (r row) {
		check(t, json.Unmarshal(line, &r))
		return r
	})
}

// upsertBy is a consumer of an updating result: each row replaces the one that has the same values in these columns.
func upsertBy(columns ...string) func(*testing.T, iter.Seq[[]byte]) []row {
	return func(t *testing.T, lines iter.Seq[[]byte]) []row {
		latest := map[string][]byte{}
		for line := range lines {
			var members map[string]json.RawMessage
			check(t, json.Unmarshal(line, &members))
			key := each(columns, func(column string) string { return string(members[column]) })
			latest[fmt.Sprint(key)] = line
		}
		return decodeAll(t, maps.Values(latest))
	}
}

var testsBegan = time.Now()

// addUpClockWindows gives each bidder's total. It checks that the rows are of different
// windows of 10 seconds, which were open while the test ran.
func addUpClockWindows(t *testing.T, lines iter.Seq[[]byte]) (rows []row) {
	type window struct {
		Bidder, Bids int64
		Start, End   time.Time
	}
	windows := each(slices.Collect(lines), func(line []byte) (w window) {
		check(t, json.Unmarshal(line, &w))
		if w.End.Sub(w.Start) != 10*time.Second || w.End.Before(testsBegan) || w.Start.After(time.Now()) {
			t.Fatalf("this is not 10 seconds of the present: %s", line)
		}
		return w
	})
	for bidder, own := range groupBy(windows, func(w window) int64 { return w.Bidder }) {
		if len(groupBy(own, func(w window) int64 { return w.Start.Unix() })) != len(own) {
			t.Errorf("a window has several rows: %v", own)
		}
		rows = append(rows, row{"bidder": bidder, "bids": sum(each(own, func(w window) int64 { return w.Bids }))})
	}
	return rows
}
