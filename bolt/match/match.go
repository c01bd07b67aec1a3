package match

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// A batch is handed back once its pairs take this much, since one tuple can have thousands.
const turnBytes = 4 << 20

// bolt keeps each tuple, and pairs it with the kept tuples of the other input. So each pair is
// made once, by whichever of its tuples comes second.
type bolt struct {
	sides [2]side // in the order of the inputs
	clock clockwork.Clock
	// timed says that pairs are at most within milliseconds apart.
	timed      bool
	within     int64
	lateUnread bool
}

func (m *bolt) Execute(_ context.Context, b *topology.Batch) error {
	spent := 0
	for i, t := range b.All() {
		switch {
		case t.Expired():
			m.forget(b, i)
		case !m.timed || t.Origin.Time >= b.Watermark():
			emitted, err := m.add(b, i)
			if err != nil {
				b.Fail(i, err)
			}
			spent += emitted
		case m.lateUnread:
			b.Fail(i, lateness(t.Origin.Time, b.Watermark()))
		default:
			b.Forward(i, LateStream)
		}
		if spent > turnBytes {
			break
		}
	}
	return nil
}

// add emits the pairs of tuple i, and keeps it. It returns the size of the pairs.
func (m *bolt) add(b *topology.Batch, i int) (emitted int, err error) {
	t, state := b.Tuple(i), b.State(i)
	own := m.sideWhere(func(s *side) bool { return s.port == *t.Parent })
	if own == nil {
		return 0, fmt.Errorf("it came from %s, which is no longer one of the inputs", t.Parent)
	}
	e := event{time: t.Origin.Time, fields: t.Fields}
	partners := own.other.between(state, e.time-m.within, e.time+m.within)
	if !m.timed {
		e.time, partners = m.clock.Now().UnixMilli(), own.other.all(state)
	}
	for partner := range partners {
		pair := m.pair(own, t.Fields, partner.fields)
		emitted += pair.Size()
		if emitted > topology.MaxKeptEmitBytes {
			return emitted, fmt.Errorf("its pairs take more than %d MiB, which is the most for one tuple; use a shorter within, a finer key, or smaller tuples", topology.MaxKeptEmitBytes>>20)
		}
		b.EmitAt(i, topology.DefaultStream, pair, max(e.time, partner.time))
		e.paired = true
		if own.optional && !partner.paired {
			partner.paired = true
			m.keep(state, &partner)
		}
	}
	e.part, err = own.freePart(state, e.time, t.ID)
	if err == nil {
		m.keep(state, &e)
	}
	return emitted, err
}

// keep stores an event for as long as a tuple that is not late could pair with it.
func (m *bolt) keep(state topology.State, e *event) {
	if m.timed {
		state.Part(e.part).SetUntil(e.encode(), cmp.Or(e.time+m.within+1, 1)) // zero would mean never
	} else {
		state.Part(e.part).Set(e.encode())
	}
}

// forget takes an event that has expired, and emits it alone if it may do without a partner.
func (m *bolt) forget(b *topology.Batch, i int) {
	part, _ := strconv.ParseUint(b.Tuple(i).Get("part").JSON(), 10, 64) // the engine wrote it
	own := m.sideWhere(func(s *side) bool { return s.parts == part&secondSide })
	if e := decode(part, b.Tuple(i).Get("value")); own.other.optional && !e.paired {
		b.Emit(i, topology.DefaultStream, m.pair(own, e.fields, value.Null))
	}
}

func (m *bolt) sideWhere(is func(*side) bool) *side {
	for i := range m.sides {
		if is(&m.sides[i]) {
			return &m.sides[i]
		}
	}
	return nil
}

// pair returns the row of a tuple of one side and its partner.
func (m *bolt) pair(own *side, tuple, partner value.Value) value.Value {
	if own != &m.sides[0] {
		tuple, partner = partner, tuple
	}
	return value.Object(value.Field(m.sides[0].field, tuple), value.Field(m.sides[1].field, partner))
}

// ReadState implements [topology.StateReader].
func (m *bolt) ReadState(state topology.State) (value.Value, error) {
	var kept [2][]value.Value
	for i := range m.sides {
		for e := range m.sides[i].all(state) {
			kept[i] = append(kept[i], e.fields)
		}
	}
	if len(kept[0])+len(kept[1]) == 0 {
		return value.Null, nil
	}
	return m.pair(&m.sides[0], value.Array(kept[0]...), value.Array(kept[1]...)), nil
}
