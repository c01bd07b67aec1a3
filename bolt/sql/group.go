package sql

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// maxGroups bounds the memory for the keys that have been seen.
const maxGroups = 5_000_000

// grouper gathers consecutive rows with equal keys. It remembers a hash of each key
// rather than compare their order, which only the database's collation knows.
type grouper struct {
	columns []string
	emit    func(value.Value)

	seen    map[xxh3.Uint128]struct{}
	current xxh3.Uint128
	text    []byte // of the open group, without its end
	scratch []byte
}

func newGrouper(columns []string, emit func(value.Value)) *grouper {
	return &grouper{columns: columns, emit: emit, seen: map[xxh3.Uint128]struct{}{}}
}

const groupEnd = "]}"

func (g *grouper) add(row value.Value) error {
	g.scratch = g.scratch[:0]
	for _, column := range g.columns {
		v, ok := row.Lookup(column)
		if !ok {
			var names []string
			for name := range row.Members() {
				names = append(names, name)
			}
			return fmt.Errorf("group_by names the column %q, but the query gives %s", column, strings.Join(names, ", "))
		}
		g.scratch = v.AppendCanonical(g.scratch)
	}
	if hash := xxh3.Hash128(g.scratch); len(g.text) > 0 && hash == g.current {
		g.text = append(g.text, ',')
	} else if err := g.open(hash, row); err != nil {
		return err
	}
	if len(g.text)+row.Size()+len(groupEnd) > topology.MaxTupleBytes {
		return fmt.Errorf("the group %.200s is larger than a tuple may be, %d MiB; select fewer columns, or group by more", g.key(row), topology.MaxTupleBytes>>20)
	}
	g.text = append(g.text, row.JSON()...)
	return nil
}

func (g *grouper) open(hash xxh3.Uint128, row value.Value) error {
	if _, ended := g.seen[hash]; ended {
		return fmt.Errorf("the rows are not sorted for group_by: the key %.200s comes again after its group has ended; "+
			"use ORDER BY %s, with a binary collation if keys differ only in case, accents or trailing spaces", g.key(row), strings.Join(g.columns, ", "))
	}
	if len(g.seen) == maxGroups {
		return fmt.Errorf("the query gives more than %d groups; split it by ranges of its key", maxGroups)
	}
	g.flush()
	g.seen[hash], g.current = struct{}{}, hash
	g.text = fmt.Appendf(g.text, `{"key":%s,"rows":[`, g.key(row))
	return nil
}

func (g *grouper) key(row value.Value) value.Value {
	if len(g.columns) == 1 {
		return row.Get(g.columns[0])
	}
	members := make([]value.Member, len(g.columns))
	for i, column := range g.columns {
		members[i] = value.Field(column, row.Get(column))
	}
	return value.Object(members...)
}

// flush emits the open group, if there is one.
func (g *grouper) flush() {
	if len(g.text) > 0 {
		g.emit(value.Trusted(string(append(g.text, groupEnd...))))
		g.text = g.text[:0]
	}
}
