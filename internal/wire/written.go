package wire

import (
	"errors"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

func appendWritten(dst []byte, w *turn.Written) []byte {
	dst = appendNumbers(dst, uint64(len(w.Rows)), uint64(len(w.Changes)))
	for _, e := range w.Rows {
		var reason string
		if e.Err != nil {
			reason = e.Err.Error()
		}
		dst = AppendText(AppendText(appendNumbers(dst, uint64(e.Task+1)), e.Component), e.Stream)
		dst = AppendText(AppendText(dst, e.Fields.JSON()), reason)
	}
	for _, c := range w.Changes {
		dst = appendNumbers(AppendText(AppendText(dst, c.Key.Value.JSON()), c.Value.JSON()+c.Key.Kind.Mark()), c.Part, uint64(c.Due))
	}
	return dst
}

func (r *Reader) written() *turn.Written {
	var w turn.Written
	rows, changes := r.Uvarint(), r.Uvarint()
	for ; rows > 0 && r.Err == nil; rows-- {
		e := turn.Emission{Task: int(r.uint32()) - 1, Component: r.Text(), Stream: r.Text(), Fields: r.value()}
		if reason := r.Text(); reason != "" {
			e.Err = errors.New(reason)
		}
		w.Rows = append(w.Rows, e)
	}
	for ; changes > 0 && r.Err == nil; changes-- {
		key := r.value()
		text, kind := turn.CutMark(r.Text())
		w.Changes = append(w.Changes, turn.Change{Key: &turn.Key{Value: key, Kind: kind}, Value: value.Trusted(text), Part: r.Uvarint(), Due: int64(r.Uvarint())})
	}
	return &w
}
