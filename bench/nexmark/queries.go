package nexmark

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// Input is what a query reads, both in files for an engine and in memory for a model.
type Input struct {
	Files
	people   []Person
	auctions []Auction
	bids     []Bid
	side     []SideRow
}

// NewInput writes its files in a folder.
func NewInput(dir string, events []any, sideRows int) (in *Input, err error) {
	in = &Input{side: slices.Collect(SideRows(sideRows))}
	for _, event := range events {
		switch event := event.(type) {
		case Person:
			in.people = append(in.people, event)
		case Auction:
			in.auctions = append(in.auctions, event)
		case Bid:
			in.bids = append(in.bids, event)
		}
	}
	in.Files, err = WriteFiles(dir, slices.Values(events), sideRows)
	return in, err
}

// Query is one of the benchmark's queries, with the means to check its result.
type Query struct {
	Name  string
	model model
	// key is set if the result updates: a row replaces the earlier one with the same values in these columns.
	key []string
	// reshape, if it is set, brings the rows that are left into the form of the model's.
	reshape func([]row) ([]row, error)
}

// Queries are in the order of their numbers.
var Queries = []Query{
	{Name: "q0", model: q0},
	{Name: "q1", model: q1},
	{Name: "q2", model: q2},
	{Name: "q3", model: q3},
	{Name: "q4", model: q4, key: []string{"category"}},
	{Name: "q5", model: q5},
	{Name: "q6", model: q6, key: []string{"seller"}},
	{Name: "q7", model: q7},
	{Name: "q8", model: q8},
	{Name: "q9", model: q9, key: []string{"id"}},
	{Name: "q10", model: q10},
	{Name: "q11", model: q11},
	{Name: "q12", model: q12, reshape: addUpClockWindows},
	{Name: "q13", model: q13},
	{Name: "q14", model: q14},
	{Name: "q15", model: q15, key: []string{"day"}},
	{Name: "q16", model: q16, key: []string{"channel", "day"}},
	{Name: "q17", model: q17, key: []string{"auction", "day"}},
	{Name: "q18", model: q18, key: []string{"bidder", "auction"}},
	{Name: "q19", model: q19, key: []string{"auction", "place"}, reshape: gatherPlaces},
	{Name: "q20", model: q20},
	{Name: "q21", model: q21},
	{Name: "q22", model: q22},
}

// Verify returns an error unless a file of JSON Lines leaves its reader with the model's rows, each as often.
func (q Query) Verify(in *Input, output string) error {
	want := q.model(in)
	if len(want) == 0 {
		return errors.New("the model has no rows, so this input does not test the query")
	}
	got, err := q.read(output)
	if err == nil && q.reshape != nil {
		got, err = q.reshape(got)
	}
	if err != nil {
		return err
	}
	surplus := map[string]int{} // by a row's JSON, which has its members in order of their names
	for _, r := range got {
		surplus[string(must(json.Marshal(r)))]++
	}
	for _, r := range want {
		surplus[string(must(json.Marshal(r)))]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	for _, text := range slices.Sorted(maps.Keys(surplus))[:min(6, len(surplus))] {
		err = errors.Join(err, fmt.Errorf("%s has %+d times, as one of %d rows that differ: %s", q.Name, surplus[text], len(surplus), text))
	}
	return err
}

// read takes a line at a time, since an updating result can be far larger than what it leaves.
func (q Query) read(path string) ([]row, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, lines := map[any]row{}, bufio.NewScanner(file)
	for lines.Scan() {
		var r row
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return nil, err
		}
		if q.key == nil {
			rows[len(rows)] = r
		} else {
			rows[fmt.Sprint(each(q.key, func(column string) any { return r[column] }))] = r
		}
	}
	return slices.Collect(maps.Values(rows)), lines.Err()
}

// gatherPlaces turns Flink's rows for each place in an auction's ranking into one for the auction, as Gale gives.
func gatherPlaces(rows []row) ([]row, error) {
	place := func(r row) float64 {
		n, _ := r["place"].(float64)
		return n
	}
	whole := where(rows, func(r row) bool { return place(r) == 0 })
	for auction, bids := range groupBy(where(rows, func(r row) bool { return place(r) != 0 }), func(r row) any { return r["auction"] }) {
		slices.SortFunc(bids, func(a, b row) int { return cmp.Compare(place(a), place(b)) })
		for _, bid := range bids {
			delete(bid, "auction")
			delete(bid, "place")
		}
		whole = append(whole, row{"auction": auction, "bids": bids})
	}
	return whole, nil
}

var programBegan = time.Now()

// addUpClockWindows gives each bidder's total. It checks that the rows are of different
// windows of 10 seconds, which were open while this program ran.
func addUpClockWindows(rows []row) (totals []row, err error) {
	type window struct {
		Bidder, Bids int64
		Start, End   time.Time
	}
	var windows []window
	if err := json.Unmarshal(must(json.Marshal(rows)), &windows); err != nil {
		return nil, err
	}
	for _, w := range windows {
		if w.End.Sub(w.Start) != 10*time.Second || w.End.Before(programBegan) || w.Start.After(time.Now()) {
			return nil, fmt.Errorf("this is not 10 seconds of the present: %v", w)
		}
	}
	for bidder, own := range groupBy(windows, func(w window) int64 { return w.Bidder }) {
		if len(groupBy(own, func(w window) int64 { return w.Start.Unix() })) != len(own) {
			return nil, fmt.Errorf("a window has several rows: %v", own)
		}
		totals = append(totals, row{"bidder": bidder, "bids": sum(each(own, func(w window) int64 { return w.Bids }))})
	}
	return totals, nil
}
