package topology

// Written is what a bolt that writes has made of a tuple, before its script. It is for
// whoever runs a bolt, not for bolts.
type Written struct {
	Rows []Emission
	// Changes are the bolt's to state. Of a Key they have only the Value.
	Changes []Change
}

// Size is about the bytes that it takes, and 0 for nil.
func (w *Written) Size() (bytes int) {
	if w == nil {
		return 0
	}
	for i := range w.Rows {
		bytes += w.Rows[i].Fields.Size()
	}
	for _, c := range w.Changes {
		bytes += c.Key.Value.Size() + c.Value.Size()
	}
	return bytes
}

// Redo makes the changes again, as those of tuple i. An update may have taken away the
// bolt's state, or moved a key that is not the tuple's own.
func (w *Written) Redo(b *Batch, i int) {
	if !b.HasState() {
		return
	}
	for _, c := range w.Changes {
		if state := b.StateOf(i, c.Key.Value); state.Exists() {
			state.Part(c.Part).SetUntil(c.Value, c.Due)
		}
	}
}
