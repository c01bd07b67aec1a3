package cache

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// A batch is applied once it has batchBytes.
const batchBytes = 128 << 10

// Space is an ordered map on a disk. Its only error is [ErrLost]. It is not safe for concurrent use.
type Space struct {
	disk   *disk
	prefix uint64
	filter filter // of the keys that were put with a value
	key    []byte // scratch
}

// newSpace is called with the cache's mu held. No prefix is used twice, so a space never
// meets what another has left.
func (d *disk) newSpace() *Space {
	d.spaces++
	d.lastPrefix++
	return &Space{disk: d, prefix: d.lastPrefix, filter: filter{cache: d.cache}}
}

func prefixed(dst []byte, prefix uint64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(dst, prefix), key...)
}

// full returns a key as the disk has it, until the next call.
func (s *Space) full(key []byte) []byte {
	s.key = prefixed(s.key[:0], s.prefix, key)
	return s.key
}

// Lost reports whether the space is known to be lost.
func (s *Space) Lost() bool { return s.disk.gone.Load() }

// HasRoom reports whether more should be written.
func (s *Space) HasRoom() bool {
	c := s.disk.cache
	err := hasRoom(s.disk.folder)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.warn(err)
	}
	return err == nil
}

// Get returns a key's value, or "".
func (s *Space) Get(key []byte) (value string, err error) {
	if !s.Lost() && !s.filter.mayHave(key) {
		return "", nil
	}
	// Unlike Pebble's Get, an iterator can use the filters of the last level, which spares a new key the read.
	err = s.iterate(&pebble.IterOptions{UseL6Filters: true}, func(it *pebble.Iterator) {
		if it.SeekPrefixGE(s.full(key)) {
			value = string(it.Value())
		}
	})
	return value, err
}

// Scan calls each, in order, for the keys from one up to and without another, until it returns
// false. Its arguments last until it returns, and it must not use the cache. After an error
// nothing that it was given counts.
func (s *Space) Scan(from, to []byte, each func(key, value []byte) bool) error {
	bounds := &pebble.IterOptions{LowerBound: prefixed(nil, s.prefix, from), UpperBound: prefixed(nil, s.prefix, to)}
	return s.iterate(bounds, func(it *pebble.Iterator) {
		for it.First(); it.Valid(); it.Next() {
			if value, err := it.ValueAndErr(); err != nil || !each(it.Key()[8:], value) {
				return
			}
		}
	})
}

func (s *Space) iterate(o *pebble.IterOptions, f func(*pebble.Iterator)) error {
	return s.disk.use(func() error {
		it, err := s.disk.db.NewIter(o)
		if err != nil {
			return err
		}
		f(it)
		return it.Close()
	})
}

// Delete removes a key.
func (s *Space) Delete(key []byte) error {
	return s.disk.use(func() error { return s.disk.db.Delete(s.full(key), pebble.NoSync) })
}

// Put stores all that fill gives to put. It waits while the disk is behind.
func (s *Space) Put(fill func(put func(key []byte, value string))) error {
	return s.disk.use(func() (err error) {
		s.disk.awaitCompactions()
		batch := s.disk.db.NewBatch()
		fill(func(key []byte, value string) {
			if value != "" {
				s.filter.add(key)
			}
			op := batch.SetDeferred(8+len(key), len(value))
			copy(op.Key, s.full(key))
			copy(op.Value, value)
			err = errors.Join(err, op.Finish())
			if batch.Len() >= batchBytes {
				err = errors.Join(err, batch.Commit(pebble.NoSync), batch.Close())
				batch = s.disk.db.NewBatch()
			}
		})
		return errors.Join(err, batch.Commit(pebble.NoSync), batch.Close())
	})
}

// Drop deletes the space. The disk goes with its last one.
func (s *Space) Drop() {
	d := s.disk
	s.filter.giveUp()
	_ = d.use(func() error { // one that is lost is gone already
		return d.db.DeleteRange(prefixed(nil, s.prefix, nil), prefixed(nil, s.prefix+1, nil), pebble.NoSync)
	})
	d.cache.mu.Lock()
	defer d.cache.mu.Unlock()
	d.spaces--
	if d.spaces == 0 && !d.gone.Load() {
		d.cache.retire(d)
	}
}
