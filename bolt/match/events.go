package match

import (
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Each kept tuple is one part of its key's state, so that a hot key costs no more for each tuple than
// any other. The number of the part sorts a key's tuples by their input and then by their time:
//
//	1 bit    the side
//	41 bits  the time in milliseconds, which wraps around every 69 years
//	22 bits  a slot, for the tuples of one millisecond
const (
	secondSide = 1 << 63
	slotBits   = 22
	timeMask   = 1<<41 - 1
	slotMask   = 1<<slotBits - 1
	// A tuple tries this many slots before its millisecond counts as full.
	mostProbes = 256
)

// side is one of the two inputs.
type side struct {
	port     topology.Port
	field    string
	optional bool
	parts    uint64 // the first of its parts
	other    *side
}

// event is a kept tuple, stored as [time, paired, fields].
type event struct {
	part   uint64
	time   int64
	paired bool
	fields value.Value
}

func (e *event) encode() value.Value {
	return value.Array(value.Int(e.time), value.Bool(e.paired), e.fields)
}

// decode takes only what encode gave, and so need not scan the fields.
func decode(part uint64, stored value.Value) event {
	text := stored.JSON()
	at, rest, _ := strings.Cut(text[1:len(text)-1], ",")
	paired, fields, _ := strings.Cut(rest, ",")
	time, _ := strconv.ParseInt(at, 10, 64)
	return event{part, time, paired == "true", value.Trusted(fields)}
}

func (s *side) firstPartAt(time int64) uint64 { return s.parts | (uint64(time)&timeMask)<<slotBits }

// freePart returns the place for a tuple. The search starts at a slot that its id chooses.
func (s *side) freePart(state topology.State, time int64, id topology.ID) (uint64, error) {
	for probe := range uint64(mostProbes) {
		if part := s.firstPartAt(time) | (id.Lo+probe*(id.Hi|1))&slotMask; state.Part(part).Get().IsNull() {
			return part, nil
		}
	}
	return 0, errors.New("its key has about four million tuples of this input in one millisecond, which is the most")
}

// between gives the side's events whose times are from one to another, in order of time.
func (s *side) between(state topology.State, from, to int64) iter.Seq[event] {
	return func(yield func(event) bool) {
		for start := from; start <= to; start = (start | timeMask) + 1 { // twice if the times wrap around
			for e := range inParts(state, s.firstPartAt(start), s.firstPartAt(min(to, start|timeMask))|slotMask) {
				if e.time >= from && e.time <= to && !yield(e) {
					return
				}
			}
		}
	}
}

// all gives all of the side's events.
func (s *side) all(state topology.State) iter.Seq[event] {
	return inParts(state, s.parts, s.parts|(secondSide-1))
}

func inParts(state topology.State, first, last uint64) iter.Seq[event] {
	return func(yield func(event) bool) {
		for part, stored := range state.Part(first).Parts() {
			if part > last || !yield(decode(part, stored)) {
				return
			}
		}
	}
}
