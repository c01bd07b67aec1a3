package builtin

import (
	"cmp"
	"slices"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

// The functions whose names end in By take an array, and an array of as many keys. An element's
// key is the array of what the f of sort_by(f) gives for it.

func sortAll(r *data.Run, in data.Value) data.Value  { return sortBy(r, in, in) }
func unique(r *data.Run, in data.Value) data.Value   { return uniqueBy(r, in, in) }
func greatest(r *data.Run, in data.Value) data.Value { return greatestBy(r, in, in) }

func sortBy(r *data.Run, in, keys data.Value) data.Value {
	elements, quick, failure := prepareKeys(r, in, keys, checkSortable)
	if failure.Absent() {
		return failure
	}
	sorted := r.NewValues(len(elements))
	for i, place := range sortedPlaces(r, quick) {
		sorted[i] = elements[place]
	}
	return data.Array(sorted)
}

func groupBy(r *data.Run, in, keys data.Value) data.Value { return grouped(r, in, keys, data.Array) }

func uniqueBy(r *data.Run, in, keys data.Value) data.Value {
	return grouped(r, in, keys, func(group []data.Value) data.Value { return group[0] })
}

// grouped returns what summary gives for each run of elements with one key, in the order of the keys.
func grouped(r *data.Run, in, keys data.Value, summary func([]data.Value) data.Value) data.Value {
	elements, quick, failure := prepareKeys(r, in, keys, checkGroupable)
	if failure.Absent() {
		return failure
	}
	places, sorted, start, mark := sortedPlaces(r, quick), r.NewValues(len(elements)), 0, r.Mark()
	for i, place := range places {
		sorted[i] = elements[place]
		if i+1 == len(places) || data.Compare(r, quick[places[start]], quick[places[i+1]]) != 0 {
			r.Push(summary(sorted[start : i+1]))
			start = i + 1
		}
	}
	return data.Array(r.Collect(mark))
}

// least passes over nulls.
func least(r *data.Run, in data.Value) data.Value {
	return best(r, in, in, true, data.Value.IsNull)
}

func leastBy(r *data.Run, in, keys data.Value) data.Value {
	return best(r, in, keys, true, func(key data.Value) bool {
		parts := key.Elements(r)
		return len(parts) == 1 && parts[0].IsNull()
	})
}

func greatestBy(r *data.Run, in, keys data.Value) data.Value {
	return best(r, in, keys, false, func(data.Value) bool { return false })
}

// best returns the first of the least elements, or the last of the greatest. One whose key is
// missing is returned only if all are.
func best(r *data.Run, in, keys data.Value, least bool, isMissing func(key data.Value) bool) data.Value {
	elements, quick, failure := prepareKeys(r, in, keys, checkRankable)
	if failure.Absent() || len(elements) == 0 {
		return failure
	}
	at := -1
	for i, key := range keys.Elements(r) {
		if !isMissing(key) && (at < 0 || (data.Compare(r, quick[at], quick[i]) > 0) == least) {
			at = i
		}
	}
	return elements[max(at, 0)]
}

// prepareKeys checks the keys, and returns them in the form that is quickest to compare. The
// outcome is null unless it has failed.
func prepareKeys(r *data.Run, in, keys data.Value, check func(keyColumn) error) (elements, quick []data.Value, outcome data.Value) {
	elements, written := in.Elements(r), keys.Elements(r)
	if err := checkKeys(r, written, check); err != nil {
		return nil, nil, r.Fail(err)
	} else if in.Kind() != value.KindArray || keys.Kind() != value.KindArray || len(elements) != len(written) {
		return nil, nil, data.Refused
	}
	allSingle := !slices.ContainsFunc(written, func(key data.Value) bool { return len(key.Elements(r)) != 1 })
	quick = r.NewValues(len(written))
	for i, key := range written {
		if allSingle {
			key = key.Elements(r)[0]
		}
		if text, isText := key.Text(r); isText {
			key = data.String(text)
		}
		quick[i] = key.Parsed(r)
	}
	return elements, quick, data.Null
}

// sortedPlaces returns the indexes of the keys in their order. Equal keys keep theirs.
func sortedPlaces(r *data.Run, keys []data.Value) []int32 {
	places := make([]int32, len(keys))
	for i := range places {
		places[i] = int32(i)
	}
	slices.SortFunc(places, func(a, b int32) int {
		r.Spend(1)
		return cmp.Or(data.Compare(r, keys[a], keys[b]), int(a-b))
	})
	return places
}
