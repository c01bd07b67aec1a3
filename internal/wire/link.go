package wire

import (
	"encoding/binary"
	"math"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/link"
	"github.com/galestream/gale/topology"
)

// LinkFormat is the version of packets and of the messages that links carry.
const LinkFormat = 2

// Packet is one NATS message between two workers.
type Packet struct {
	// From is the sending worker's place among the topology's members.
	From uint32
	// Channel names the link among those between the two.
	Channel uint32
	// Confirms says that it holds Confirm and Room, and not Frame.
	Confirms bool
	Frame    link.Frame
	Confirm  link.Confirm
	// Room is how many more tuples a shuffle should give the link's task.
	Room uint32
}

const (
	packetLast = iota
	packetMore
	packetConfirm
)

// AppendPacket encodes a packet.
func AppendPacket(dst []byte, p *Packet) []byte {
	dst = appendNumbers(append(dst, LinkFormat), uint64(p.From), uint64(p.Channel))
	if p.Confirms {
		return appendNumbers(append(dst, packetConfirm), p.Confirm.Received, p.Confirm.Consumed, p.Confirm.Missed, uint64(p.Room))
	}
	kind := byte(packetLast)
	if p.Frame.More {
		kind = packetMore
	}
	return append(appendNumbers(append(dst, kind), p.Frame.Seq, p.Frame.Probe), p.Frame.Payload...)
}

// DecodePacket decodes a packet, whose payload is then a part of data.
func DecodePacket(data []byte) (p Packet, err error) {
	head := data[:min(len(data), 2+6*binary.MaxVarintLen64)]
	r := newReader(head, "the other worker's packets", formats{LinkFormat, LinkFormat})
	p.From, p.Channel = r.uint32(), r.uint32()
	switch kind := r.byte(); kind {
	case packetConfirm:
		p.Confirms, p.Confirm, p.Room = true, link.Confirm{Received: r.Uvarint(), Consumed: r.Uvarint(), Missed: r.Uvarint()}, r.uint32()
	case packetLast, packetMore:
		p.Frame = link.Frame{Seq: r.Uvarint(), Probe: r.Uvarint(), More: kind == packetMore}
		p.Frame.Payload = data[len(head)-len(r.Rest):]
	default:
		r.Fail(ErrDamaged)
	}
	return p, r.Err
}

// EncodeTuples encodes a batch for another worker's task.
func EncodeTuples(entries []backlog.Entry) []byte {
	size := 64
	for i := range entries {
		size += entries[i].Fields.Size() + 80
	}
	data := append(make([]byte, 0, size), LinkFormat)
	var parent *topology.Port
	var enc Encoder
	for i := range entries {
		e := &entries[i]
		if e.Parent == parent {
			data = append(data, tupleFlags(&e.Tuple))
		} else {
			parent = e.Parent
			data = AppendText(AppendText(append(data, tupleFlags(&e.Tuple)|flagNewParent), parent.Component), parent.Stream)
		}
		data = binary.LittleEndian.AppendUint64(AppendID(AppendID(data, e.ID), e.Origin.ID), e.Key)
		data = appendNumbers(appendShare(data, e.Share), uint64(e.Born))
		data = enc.appendContent(data, &e.Tuple)
	}
	return data
}

// DecodeTuples appends a batch's entries to dst.
func DecodeTuples(dst []backlog.Entry, data []byte) ([]backlog.Entry, error) {
	r := newReader(data, "the other worker's tuples", formats{LinkFormat, LinkFormat})
	var parent *topology.Port
	for r.more() {
		flags := r.byte()
		if flags&flagNewParent != 0 {
			parent = &topology.Port{Component: r.Text(), Stream: r.Text()}
		} else if parent == nil {
			r.Fail(ErrDamaged)
		}
		var e backlog.Entry
		e.Parent, e.ID, e.Origin.ID, e.Key, e.Share = parent, r.ID(), r.ID(), r.Uint64(), r.share()
		e.Born = int64(r.Uvarint())
		r.content(flags, &e.Tuple)
		dst = append(dst, e)
	}
	return dst, r.Err
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

func appendShare(dst []byte, e ack.Share) []byte {
	return binary.LittleEndian.AppendUint64(appendNumbers(dst, uint64(e.Source), uint64(e.Root)), e.Bits)
}

func (r *Reader) share() ack.Share {
	return ack.Share{Source: r.uint32(), Root: r.uint32(), Bits: r.Uint64()}
}

func (r *Reader) uint32() uint32 {
	n := r.Uvarint()
	if n > math.MaxUint32 {
		r.Fail(ErrDamaged)
	}
	return uint32(n)
}
