package store

import (
	"context"
	"math/big"
	"math/bits"
)

// Marks says which items of a log's records are done. Records cannot change, and
// writing one again without them would lose its place in the order.
//
// A log's marks have one user at a time. They are not safe for concurrent use.
type Marks struct {
	log  *Log
	done map[uint64]*big.Int // a bit an item, by record
}

func (l *Log) noMarks() *Marks { return &Marks{l, map[uint64]*big.Int{}} }

// Marks loads the log's marks.
func (l *Log) Marks(ctx context.Context) (*Marks, error) {
	m := l.noMarks()
	if _, err := l.store.Get(ctx, l.key, &m.done); err != nil {
		return nil, err
	}
	for seq := range m.done {
		next, err := l.stream.next(ctx, ">", seq-1)
		if err != nil {
			return nil, err
		}
		if next == nil || next.Sequence != seq {
			delete(m.done, seq)
		}
	}
	return m, nil
}

// Has reports whether an item is marked.
func (m *Marks) Has(seq uint64, item int) bool {
	return m.done[seq] != nil && m.done[seq].Bit(item) == 1
}

// Set marks an item, in memory.
func (m *Marks) Set(seq uint64, item int) {
	if m.done[seq] == nil {
		m.done[seq] = new(big.Int)
	}
	m.done[seq].SetBit(m.done[seq], item, 1)
}

// Forget drops the marks of a record that was deleted, in memory.
func (m *Marks) Forget(seq uint64) { delete(m.done, seq) }

// Save makes the marks durable.
func (m *Marks) Save(ctx context.Context) error {
	_, err := m.log.store.Put(ctx, m.log.key, m.done)
	return err
}

// Len returns how many items are marked.
func (m *Marks) Len() (n int) {
	for _, done := range m.done {
		for _, word := range done.Bits() {
			n += bits.OnesCount(uint(word))
		}
	}
	return n
}
