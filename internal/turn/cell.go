package turn

import (
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/tupleid"
	"github.com/galestream/gale/topology/value"
)

// Key is a key with its place in the store. The zero Key is no key.
type Key struct {
	Value value.Value
	// ID is the same for equal keys alone, and Hash is what [grouping.Key] gives.
	ID   tupleid.ID
	Hash uint64
	// Kind says which of the key's cells are meant. Each kind has an ID of its own.
	Kind Kind
}

// NewKey makes a key of its value and the canonical forms of its fields.
func NewKey(v value.Value, canonical []byte) Key {
	return Key{Value: v, ID: tupleid.ID(xxh3.Hash128(canonical)), Hash: grouping.Hash(canonical)}
}

// Of returns the same key, for its cells of another kind.
func (k Key) Of(kind Kind) Key {
	k.ID.Hi, k.Kind = k.ID.Hi-uint64(k.Kind)+uint64(kind), kind
	return k
}

// Cell returns the id of one part of the key's state.
func (k *Key) Cell(part uint64) tupleid.ID { return tupleid.ID{Hi: k.ID.Hi, Lo: k.ID.Lo + part} }

// Kind tells a key's values from its timers.
type Kind uint8

const (
	// Values are due, if at all, in Unix milliseconds.
	Values Kind = iota
	// ClockTimers are due in Unix nanoseconds, so that timers of one millisecond can keep an order.
	ClockTimers
	// EventTimers are due when the watermark reaches a time in Unix milliseconds.
	EventTimers
)

// Mark returns what follows the JSON of a cell's value where that is stored. No JSON ends in such a byte.
func (k Kind) Mark() string { return [...]string{"", "\x01", "\x02"}[k] }

// CutMark takes apart a text that may end in a [Kind.Mark].
func CutMark(text string) (string, Kind) {
	if last := len(text) - 1; last >= 0 && text[last] != 0 && Kind(text[last]) <= EventTimers {
		return text[:last], Kind(text[last])
	}
	return text, Values
}

// Cell is one part of a key's state: a value or a timer.
type Cell struct {
	Key   Key
	Part  uint64
	Value value.Value
	// Due is zero for a cell that never comes due.
	Due int64
}

// Timer is the Value of a cell that is a timer.
type Timer struct {
	// SetBy is a part of the id of the tuple that set it, which tells two firings at one time apart.
	SetBy uint64
	// Overtime counts the timers that have each set the next, up to this one, since the input ended.
	Overtime int64
	Value    value.Value
}

// Encode returns the timer's stored form.
func (t Timer) Encode() value.Value {
	return value.Array(value.Int(int64(t.SetBy>>16)), value.Int(t.Overtime), t.Value)
}

// TimerValue returns the Value of a timer's stored form, or null for null.
func TimerValue(stored value.Value) value.Value { return stored.Get("2") }

// Fields returns those of the tuple that tells a bolt of a cell which has come due. For a
// timer, ended says that it fires after the end of the input.
func (c *Cell) Fields(ended bool) value.Value {
	key, stored := c.Key.Value.JSON(), c.Value.JSON()
	if c.Key.Kind == Values {
		return value.Trusted(`{"key":` + key + `,"part":` + string(strconv.AppendUint(make([]byte, 0, 20), c.Part, 10)) + `,"value":` + stored + `}`)
	}
	at := c.Time().UTC().AppendFormat(make([]byte, 0, 32), time.RFC3339Nano)
	return value.Trusted(`{"key":` + key + `,"time":"` + string(at) + `","ended":` + strconv.FormatBool(ended) +
		`,"overtime":` + c.Value.Get("1").JSON() + `,"value":` + TimerValue(c.Value).JSON() + `}`)
}

// Time returns the cell's due as a time.
func (c *Cell) Time() time.Time {
	if c.Key.Kind == ClockTimers {
		return time.Unix(0, c.Due)
	}
	return time.UnixMilli(c.Due)
}
