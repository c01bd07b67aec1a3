package state

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// pinned is a record as stores hold it, with tuples of format 1. To change it takes a new format.
const pinned = `
010101000000000000000200000000000000ac02142801050000000000000006010203000000000000000500000000000000100204000000
000000011103226b223432010205000000000000000800000000000000050000000000000008010207024301000000000000000000020000
0000000000000000000000000000000000000000000000000000000000000005636f756e740764656661756c7400077b226e223a317d0102
07010202ac02ac02010203000000000000000500000000000000100204000000000000011103226b22343201020500000000000000080000
0000000000050000000000000008010207024301000000000000000000020000000000000000000000000000000000000000000000000000
0000000000000005636f756e740764656661756c7400077b226e223a317ded754c1c4aa24f73`

var pinnedCell = Cell{Key: turn.Key{Value: value.String("k"), ID: topology.ID{Hi: 3, Lo: 4}, Hash: 1026}, Part: 1, Value: value.Int(42), Due: -9}

func pinnedRecord(t testing.TB) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(pinned), ""))
	equal(t, "decoding", err, nil)
	return data
}

func TestTheFormatIsPinned(t *testing.T) {
	run := Run{Epoch: topology.ID{Hi: 1, Lo: 2}, Round: 7, Afresh: true}
	table := newReplay(whole).finish(run)
	table.Emit(2, new(outputOf(1)))
	table.Written(table.cut(run, span{}))
	table.Done([]uint64{1})
	table.Pass(300)
	table.SetTimes(10, 20)
	table.Follow([]topology.Track{{ID: 5, Floor: 6}}, true)
	table.Set(pinnedCell)
	table.Consume(2, tupleAt(5, 8))
	table.Emit(2, new(outputOf(2)))
	written := table.cut(run, span{2, 4}).data
	body := func(record []byte) string { return hex.EncodeToString(record[:len(record)-8]) }
	const tuple = "07024301" // a label, a tuple's length, and its format
	equal(t, "written", body(written), strings.ReplaceAll(body(pinnedRecord(t)), tuple, "07024302"))

	p := newReplay(whole)
	equal(t, "reading", p.apply(table.span, pinnedRecord(t)), nil)
	read := p.finish(run)
	equal(t, "stats", read.Stats(), table.Stats())
	equal(t, "cell", slices.Collect(read.Cells())[0], pinnedCell)
	equal(t, "times", fmt.Sprint(read.Times()), "10 20")
	equal(t, "seen", read.Seen(2, tupleAt(5, 8)), true)
	equal(t, "output", read.Unsent(nil, 1)[0].Fields, outputOf(2).Fields)
}

func TestDamageIsAnErrorAndNeverAPanic(t *testing.T) {
	good, all := pinnedRecord(t), spanOf(0, 1)
	seal := func(body []byte) []byte {
		return binary.LittleEndian.AppendUint64(slices.Clone(body), xxh3.Hash(body))
	}
	o := Options{Tasks: 128, Clock: Event}
	for i := range len(good) - 8 {
		if newReplay(o).apply(all, good[:i]) == nil || newReplay(o).apply(all, seal(good[:i])) == nil {
			t.Fatalf("the first %d bytes passed for a record", i)
		}
		for _, flip := range []byte{1, 0x7f, 0x80, 0xff} {
			bad := slices.Clone(good)
			if bad[i] ^= flip; newReplay(o).apply(all, bad) == nil {
				t.Fatalf("damage to byte %d passed", i)
			}
			if p := newReplay(o); p.apply(all, seal(bad[:len(bad)-8])) == nil {
				table := p.finish(Run{})
				equal(t, "cells", len(slices.Collect(table.Cells())), table.Stats().Cells)
			}
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	s := storetest.New(t)
	_, err := open(t, s, whole, Run{Round: 1}).log.journal.Append(t.Context(), []byte{3}, true)
	equal(t, "writing", err, nil)
	_, _, err = Open(t.Context(), s, "t", "state", whole, Run{Round: 2})
	equal(t, "error", fmt.Sprint(err), "opening state: record 2: it has format 3, and this gale reads format 2; use a newer gale")
}

func TestOnlyALargeRecordThatRepeatsItselfIsCompressed(t *testing.T) {
	for text, want := range map[string]bool{
		strings.Repeat("a", leastCompressed-1): false,
		noise(4 * leastCompressed):             false,
		strings.Repeat("a", 8<<20):             true,
		strings.Repeat("a", 8<<20+1):           false,
	} {
		stored, smaller := appendCompressed(nil, []byte(text))
		if equal(t, fmt.Sprint("compressed, of ", len(text), " bytes"), smaller, want); !smaller {
			continue
		}
		record, err := decompressed(stored)
		equal(t, "read back whole", err == nil && string(record) == text, true)
		_, err = decompressed(stored[:len(stored)-1])
		equal(t, "cut short", err, wire.ErrDamaged)
	}
}

// noise returns letters that do not compress, so that a record of them is as large in the store as in memory.
func noise(n int) string {
	text, r := make([]byte, n), rand.New(rand.NewPCG(uint64(n), noises.Add(1)))
	for i := range text {
		text[i] = 'a' + byte(r.IntN(26))
	}
	return string(text)
}

var noises atomic.Uint64
