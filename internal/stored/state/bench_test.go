package state

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// BenchmarkCount is a keyed count with an output a tuple, with its snapshots and
// without the writes.
func BenchmarkCount(b *testing.B) {
	for _, size := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(size, "_keys"), func(b *testing.B) {
			table, keys := NewTable(whole), make([]turn.Key, size)
			for n := range keys {
				keys[n] = keyOf(n)
				table.Set(Cell{Key: keys[n], Value: value.Int(0)})
			}
			log, out := &Log{span: table.span}, outputOf(1)
			log.Cut(table)
			var sent []Output
			var refs []uint64
			b.ReportAllocs()
			for n := uint64(1); b.Loop(); n++ {
				key, tuple := &keys[n%uint64(size)], tupleAt(1, n)
				if group := grouping.Group(key.Hash); !table.Seen(group, tuple) {
					table.Consume(group, tuple)
					v, _ := table.Get(key, 0)
					count, _ := v.Int()
					table.Set(Cell{Key: *key, Value: value.Int(count + 1)})
					table.Emit(group, &out)
				}
				if n%1000 == 0 {
					table.Written(log.Cut(table))
					sent, refs = table.Unsent(sent[:0], 1000), refs[:0]
					for i := range sent {
						refs = append(refs, sent[i].Ref)
					}
					table.Done(refs)
					table.Follow([]topology.Track{{ID: 1, Floor: n - 1000}}, true)
				}
			}
		})
	}
}

func BenchmarkRecovery(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(size, "_keys"), func(b *testing.B) {
			s := storetest.New(b)
			k := open(b, s, whole, Run{Round: 1})
			for n := range size {
				if k.Set(Cell{Key: keyOf(n), Value: value.Int(1)}); n%1000 == 999 {
					k.commit(b)
				}
			}
			for round := uint64(2); b.Loop(); round++ {
				k = open(b, s, whole, Run{Round: round})
			}
			with := heapBytes()
			equal(b, "cells", k.Stats().Cells, size)
			*k.Table = Table{}
			b.ReportMetric((with-heapBytes())/float64(size), "heap-B/key")
		})
	}
}

func heapBytes() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// BenchmarkOnDisk changes random keys of a table that has ten times its memory, with its snapshots
// and without the writes.
func BenchmarkOnDisk(b *testing.B) {
	const keys = 1_000_000
	table, random := NewTable(Options{Tasks: 1, Cache: newCache(b, 32<<20)}), rand.New(rand.NewPCG(1, 2))
	defer table.Release()
	log, text := &Log{span: table.span}, value.String(strings.Repeat("x", 200))
	change := func(n, key int) {
		at := keyOf(key)
		table.Get(&at, 0)
		table.Set(Cell{Key: at, Value: text})
		if n%1000 == 0 {
			table.Written(log.Cut(table))
		}
	}
	start := time.Now()
	for n := range keys {
		change(n, n)
	}
	filled := time.Since(start)
	for n := 0; b.Loop(); n++ {
		change(n, random.IntN(keys))
	}
	b.ReportMetric(float64(filled.Nanoseconds())/keys, "ns/new-key")
	b.ReportMetric(heapBytes()/(1<<20), "heap-MiB")
}

// BenchmarkRecoveryToDisk loads a log that is ten times the memory, and in which every tenth key was set again.
func BenchmarkRecoveryToDisk(b *testing.B) {
	const keys = 1_000_000
	s, text := storetest.New(b), value.String(strings.Repeat("x", 200))
	k := open(b, s, Options{Tasks: 1}, Run{Round: 1})
	for n := range keys + keys/10 {
		if k.Set(Cell{Key: keyOf(n % keys), Value: text}); n%1000 == 999 {
			k.commit(b)
		}
	}
	k.Release()
	for round := uint64(2); b.Loop(); round++ {
		k = open(b, s, Options{Tasks: 1, Cache: newCache(b, 32<<20)}, Run{Round: round})
		equal(b, "cells", k.Stats().Cells, keys)
		k.Release()
	}
}
