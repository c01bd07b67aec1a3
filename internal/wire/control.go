package wire

import (
	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
)

// Control is a message that never waits behind tuples. One of its parts is set.
type Control struct {
	// Acks are shares, all of one source.
	Acks []ack.Share
	// Passed is progress that a source has made, or has passed on.
	Passed *Passed
	// Parked says that all parked tuples are sent, and how many of them are not
	// yet done, by the place of their component in the plan.
	Parked []int
	// Stragglers counts the tuples that the sender's tasks have parked while they wait, in the same way.
	Stragglers []int
	// HeldUp has the places of the components whose trees are held up by a few tuples.
	HeldUp []int
	// Parking says that from now on a tuple may be acknowledged by being parked.
	Parking bool
	// Unhealthy has the places in the plan of the sender's components that wait for something.
	Unhealthy []int
	// Reading is a member's part in a bolt's watermark.
	Reading *Reading
}

// Passed is reports that are true of what comes by way of one source.
type Passed struct {
	By      uint32
	Reports []*progress.Report
}

// Reading is a member's part in the watermark of the component at a place in the plan.
type Reading struct {
	Component int
	Data      []byte
}

const (
	controlAcks = iota
	controlPassed
	controlParked
	controlParking
	controlUnhealthy
	controlReading
	controlStragglers
	controlHeldUp
)

// EncodeControl encodes a control message.
func EncodeControl(c Control) []byte {
	switch {
	case c.Parked != nil:
		return appendInts([]byte{LinkFormat, controlParked}, c.Parked)
	case c.Stragglers != nil:
		return appendInts([]byte{LinkFormat, controlStragglers}, c.Stragglers)
	case c.HeldUp != nil:
		return appendInts([]byte{LinkFormat, controlHeldUp}, c.HeldUp)
	case c.Unhealthy != nil:
		return appendInts([]byte{LinkFormat, controlUnhealthy}, c.Unhealthy)
	case c.Parking:
		return []byte{LinkFormat, controlParking}
	case c.Reading != nil:
		return append(appendNumbers([]byte{LinkFormat, controlReading}, uint64(c.Reading.Component)), c.Reading.Data...)
	case c.Passed != nil:
		data := appendNumbers([]byte{LinkFormat, controlPassed}, uint64(c.Passed.By))
		for _, report := range c.Passed.Reports {
			data = appendReport(data, report)
		}
		return data
	}
	data := append(make([]byte, 0, 2+12*len(c.Acks)), LinkFormat, controlAcks)
	for _, e := range c.Acks {
		data = appendShare(data, e)
	}
	return data
}

// DecodeControl decodes a control message.
func DecodeControl(data []byte) (c Control, err error) {
	r := newReader(data, "the other worker's acknowledgements", formats{LinkFormat, LinkFormat})
	switch r.byte() {
	case controlParked:
		c.Parked = r.ints()
	case controlStragglers:
		c.Stragglers = r.ints()
	case controlHeldUp:
		c.HeldUp = r.ints()
	case controlUnhealthy:
		c.Unhealthy = r.ints()
	case controlParking:
		c.Parking = true
	case controlReading:
		c.Reading = &Reading{Component: int(r.uint32())}
		c.Reading.Data = []byte(r.Rest)
	case controlPassed:
		for c.Passed = (&Passed{By: r.uint32()}); r.more(); {
			c.Passed.Reports = append(c.Passed.Reports, r.report())
		}
	case controlAcks:
		for r.more() {
			c.Acks = append(c.Acks, r.share())
		}
	default:
		r.Fail(ErrDamaged)
	}
	return c, r.Err
}

func appendInts(dst []byte, ints []int) []byte {
	for _, n := range ints {
		dst = appendNumbers(dst, uint64(n))
	}
	return dst
}

func (r *Reader) ints() []int {
	ints := []int{}
	for r.more() {
		ints = append(ints, int(r.uint32()))
	}
	return ints
}

func appendReport(dst []byte, p *progress.Report) []byte {
	state := byte(p.Level) << 2
	if p.Settled {
		state |= 1
	}
	if p.Stopped {
		state |= 2
	}
	if p.CaughtUp {
		state |= 16
	}
	dst = appendNumbers(append(dst, state), uint64(p.Source), p.Seq, uint64(p.At), uint64(p.Watermark), uint64(len(p.Tracks)))
	for _, t := range p.Tracks {
		dst = appendNumbers(dst, t.ID, t.Floor, uint64(t.Through))
	}
	return dst
}

func (r *Reader) report() *progress.Report {
	state := r.byte()
	p := &progress.Report{
		Level: progress.Level(state >> 2 & 3), Settled: state&1 != 0, Stopped: state&2 != 0, CaughtUp: state&16 != 0,
		Source: r.uint32(), Seq: r.Uvarint(), At: int64(r.Uvarint()), Watermark: int64(r.Uvarint()),
	}
	for n := r.Uvarint(); n > 0 && r.Err == nil; n-- {
		p.Tracks = append(p.Tracks, topology.Track{ID: r.Uvarint(), Floor: r.Uvarint(), Through: int64(r.Uvarint())})
	}
	return p
}
