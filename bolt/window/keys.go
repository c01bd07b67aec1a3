package window

import (
	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/tupleid"
	"github.com/galestream/gale/topology/value"
)

// keys holds the state of a batch's keys as Go values. So a pane is decoded once and encoded
// once, however many of the batch's tuples it takes.
type keys struct {
	layout *layout
	byID   tupleid.Map[*key]
	// byPart has the panes that were looked for, with nil where there is none; see [key.at].
	byPart tupleid.Map[*pane]
	// store is at the tuple that is running.
	store aggregate.Store
	// bytes counts what was read and emitted.
	bytes int

	// The first of these are in use, and the rest are kept for later batches.
	all                 []*key
	panes               []*pane
	usedKeys, usedPanes int
	text                []byte
	// merged is the pane that blank returns.
	merged *pane
}

// key is one key's share of that.
type key struct {
	keys    *keys
	store   *aggregate.Store
	id      topology.ID
	changed []*pane
	// header is what a kind of window keeps about all of a key's windows, once that has been read.
	header        header
	headerChanged bool
	// last is the state as the key's last tuple that succeeded saw it, if there was one.
	last    topology.State
	hasLast bool
}

// header is stored at one part. A null value deletes it.
type header interface {
	stored() (part uint64, v value.Value)
}

// of moves on to a tuple, and returns its key.
func (ks *keys) of(state topology.State) *key {
	ks.store.State = state
	place, isNew := ks.byID.Add(state.KeyID())
	if !isNew {
		return *place
	}
	if ks.usedKeys == len(ks.all) {
		ks.all = append(ks.all, &key{keys: ks, store: &ks.store})
	}
	*place = ks.all[ks.usedKeys]
	(*place).id = state.KeyID()
	ks.usedKeys++
	return *place
}

// load returns a pane that belongs to no part, and lasts until the end of the batch.
func (ks *keys) load(stored value.Value) *pane {
	if ks.usedPanes == len(ks.panes) {
		ks.panes = append(ks.panes, ks.layout.newPane())
	}
	p := ks.panes[ks.usedPanes]
	ks.usedPanes++
	ks.bytes += stored.Size() + paneBytes
	p.load(stored)
	return p
}

// blank returns an empty pane that lasts until the next call. A batch may merge thousands of
// sliding windows, and each may have large sketches.
func (ks *keys) blank() *pane {
	if ks.merged == nil {
		ks.merged = ks.layout.newPane()
	}
	ks.merged.load(value.Null)
	return ks.merged
}

// spent returns about how many bytes the batch has read, written and emitted.
func (ks *keys) spent() int { return ks.bytes + ks.store.Written }

// save stores all that has changed, each key's as a change of its last tuple that succeeded.
func (ks *keys) save() {
	for _, k := range ks.all[:ks.usedKeys] {
		if !k.hasLast {
			continue
		}
		ks.store.State = k.last
		for _, p := range k.changed {
			k.saveNow(p)
		}
		if k.headerChanged {
			part, v := k.header.stored()
			ks.store.Set(part, v, 0)
		}
	}
}

func (ks *keys) reset() {
	for _, k := range ks.all[:ks.usedKeys] {
		*k = key{keys: ks, store: k.store, changed: k.changed[:0]}
	}
	ks.byID.Clear()
	ks.byPart.Clear()
	ks.store, ks.bytes, ks.usedKeys, ks.usedPanes = aggregate.Store{}, 0, 0, 0
}

// succeeded notes that a tuple's changes are among those to be saved.
func (k *key) succeeded(state topology.State) {
	state.Defer()
	k.last, k.hasLast = state, true
}

// at returns where the batch keeps the pane of a part, and whether that is asked for the first time.
func (k *key) at(part uint64) (place **pane, isNew bool) {
	return k.keys.byPart.Add(topology.ID{Hi: k.id.Hi, Lo: k.id.Lo + part})
}

// find returns the pane at a part, or nil if there is none.
func (k *key) find(part uint64) *pane {
	place, isNew := k.at(part)
	if isNew {
		if stored := k.store.Get(part); !stored.IsNull() {
			*place = k.keys.load(stored)
		}
	}
	if *place != nil {
		(*place).part = part
	}
	return *place
}

// findOrNew returns the pane at a part, or else an empty one, which is there once it is put.
func (k *key) findOrNew(part uint64) *pane {
	p := k.find(part)
	if p == nil {
		p = k.keys.load(value.Null)
		p.part = part
	}
	return p
}

// put has a pane saved at its part when the batch ends. With a due of zero, it does not expire.
func (k *key) put(p *pane, due int64) {
	if !p.unsaved {
		place, _ := k.at(p.part)
		*place, k.changed = p, append(k.changed, p)
	}
	p.due, p.unsaved = due, true
}

// saveNow saves a pane that was put, so that a scan of the state finds it.
func (k *key) saveNow(p *pane) {
	if p.unsaved {
		k.keys.text = p.appendStored(k.keys.text[:0])
		k.store.Set(p.part, value.Trusted(string(k.keys.text)), p.due)
		p.unsaved = false
	}
}

// remove deletes the pane at a part.
func (k *key) remove(part uint64) {
	k.forget(part)
	k.store.Delete(part)
}

// forget notes that a part has been deleted.
func (k *key) forget(part uint64) {
	place, _ := k.at(part)
	if *place != nil {
		(*place).unsaved = false
	}
	*place = nil
}
