package turn

import (
	"iter"
	"math"
	"sync/atomic"

	"github.com/galestream/gale/topology/tupleid"
	"github.com/galestream/gale/topology/value"
)

// StoredState is a task's state as it was before a batch.
type StoredState interface {
	// Load returns a value, or null.
	Load(key *Key, part uint64) value.Value
	// Next returns the key's lowest part that is at least from, with its value, which may be null.
	Next(key *Key, from uint64) (part uint64, v value.Value, found bool)
	// Locate returns the zero key for one that is not this task's.
	Locate(key value.Value) Key
	// Keys gives those that have a part 0.
	Keys() iter.Seq[value.Value]
}

// Change is one write to state, by the tuple at Input.
type Change struct {
	Input int
	Key   *Key
	Part  uint64
	Value value.Value
	Due   int64

	earlier int // the cell's last change before this one, counted from 1
}

// Changes is what a batch has done to state, which its later tuples see.
type Changes struct {
	Stored StoredState
	// OnDisk, which may be nil, says that a read of Stored can take long.
	OnDisk *atomic.Bool
	// Keys has the key of each tuple.
	Keys []Key
	// Due is empty, or has for each tuple the cell whose coming due it tells of, or nil.
	Due []*Cell
	// Timed says that the bolt goes by event time, and so has a Watermark.
	Timed     bool
	Watermark int64
	// List is in order. It can have changes of tuples that failed after later
	// ones had run.
	List []Change
	// Deferred has the tuples whose changes may be in List under the name of another.
	Deferred []int
	// Earliest has, by the ID of a key's timers, the first due among those that the batch has set or
	// must leave for later. It is kept only while timers or values are due.
	Earliest map[tupleid.ID]int64

	latest  tupleid.Map[int] // by cell, counted from 1
	written writtenParts
}

// Reset prepares c for a batch.
func (c *Changes) Reset() {
	clear(c.List)
	clear(c.Keys)
	clear(c.Due)
	c.latest.Clear()
	c.written.reset()
	clear(c.Earliest)
	c.List, c.Keys, c.Due, c.Deferred = c.List[:0], c.Keys[:0], c.Due[:0], c.Deferred[:0]
}

// Claim is called when the bolt comes to a tuple. If that tells of a cell which has come due,
// Claim deletes the cell. It returns false if an earlier tuple of the batch has changed the
// cell, which is then no longer due, or if the cell is [Changes.Overtaken].
func (c *Changes) Claim(input int) bool {
	if len(c.Due) == 0 || c.Due[input] == nil {
		return true
	}
	cell := c.Due[input]
	c.Due[input] = nil
	if c.latest.Get(cell.Key.Cell(cell.Part)) > 0 || c.Overtaken(cell) {
		return false
	}
	c.Add(Change{Input: input, Key: &cell.Key, Part: cell.Part})
	return true
}

// Overtaken reports whether a timer that has come due must wait for an earlier one of its key,
// which was set since.
func (c *Changes) Overtaken(cell *Cell) bool {
	due, found := c.Earliest[cell.Key.ID]
	return found && due < cell.Due
}

// NoteTimer notes in Earliest that a key has a timer which is not on its way to the bolt.
func (c *Changes) NoteTimer(key *Key, due int64) {
	if c.Earliest == nil {
		c.Earliest = map[tupleid.ID]int64{}
	}
	if first, found := c.Earliest[key.ID]; !found || due < first {
		c.Earliest[key.ID] = due
	}
}

// Get returns one part of a key's state, as the batch has left it so far.
func (c *Changes) Get(key *Key, part uint64) value.Value {
	if n := c.latest.Get(key.Cell(part)); n > 0 {
		return c.List[n-1].Value
	}
	return c.Stored.Load(key, part)
}

// Parts gives the parts of a key's state from one on, in order, as the batch has left them.
func (c *Changes) Parts(key *Key, from uint64) iter.Seq2[uint64, value.Value] {
	return func(yield func(uint64, value.Value) bool) {
		c.written.catchUp(c.List)
		for at := from; ; at++ {
			part, v, found := c.Stored.Next(key, at)
			if own, has := c.written.next(key.ID, at); has && (!found || own <= part) {
				part, v, found = own, c.Get(key, own), true
			}
			if !found {
				return
			}
			if !v.IsNull() && !yield(part, v) || part == math.MaxUint64 {
				return
			}
			at = part
		}
	}
}

// Add makes a change.
func (c *Changes) Add(change Change) {
	latest, _ := c.latest.Add(change.Key.Cell(change.Part))
	change.earlier = *latest
	c.List = append(c.List, change)
	*latest = len(c.List)
	if len(c.Due) > 0 && change.Key.Kind != Values && change.Due != 0 {
		c.NoteTimer(change.Key, change.Due)
	}
}

// undo takes back a tuple's changes, if they are the last.
func (c *Changes) undo(input int) {
	for n := len(c.List); n > 0 && c.List[n-1].Input == input; n-- {
		last := &c.List[n-1]
		c.latest.Set(last.Key.Cell(last.Part), last.earlier)
		c.List = c.List[:n-1]
	}
	c.written.upTo = min(c.written.upTo, len(c.List))
}
