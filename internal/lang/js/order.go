package js

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// orders mends a copy such as {...row}, in which JavaScript moves the names that
// are whole numbers to the front. It has the member order of each row with such
// names that a run has listed, by those names.
type orders map[string][]string

func isIndex(name string) bool {
	if name == "" || name[0] > '9' || name[0] == '0' && len(name) > 1 {
		return false
	}
	n, err := strconv.ParseUint(name, 10, 32)
	return err == nil && n < math.MaxUint32
}

func hasIndexes(members []member) bool {
	for i := range members {
		if isIndex(members[i].name) {
			return true
		}
	}
	return false
}

// indexesFirst sorts names as an ordinary object lists them.
func indexesFirst(names []string) {
	rank := func(name string) uint64 {
		if !isIndex(name) {
			return math.MaxUint64
		}
		n, _ := strconv.ParseUint(name, 10, 32)
		return n
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}

func indexesOf(names []string) string {
	var indexes []string
	for _, name := range names {
		if isIndex(name) {
			indexes = append(indexes, name)
		}
	}
	slices.Sort(indexes)
	return strings.Join(indexes, ",")
}

func (o *orders) note(names []string) {
	if indexes := indexesOf(names); indexes != "" {
		if *o == nil {
			*o = orders{}
		}
		(*o)[indexes] = names
	}
}

// restore sorts the names that an object shares with such a row as the row had
// them. The others stay before or after those, where they were written.
func (o orders) restore(names []string) {
	if len(o) == 0 || len(names) == 0 || !isIndex(names[0]) {
		return
	}
	original := o[indexesOf(names)]
	if original == nil {
		return
	}
	rank := make(map[string]int, len(names))
	for i, name := range original {
		rank[name] = i
	}
	first := slices.IndexFunc(names, func(name string) bool { _, shared := rank[name]; return shared && !isIndex(name) })
	for i, name := range names {
		if _, shared := rank[name]; !shared && i < first {
			rank[name] = -1
		} else if !shared {
			rank[name] = len(original)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank[a] - rank[b] })
}
