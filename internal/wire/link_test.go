package wire_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/link"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const most32, most64 = math.MaxUint32, math.MaxUint64

var (
	port    = &topology.Port{Component: "a", Stream: "b"}
	entries = []backlog.Entry{
		{Tuple: topology.Tuple{
			ID: topology.ID{Hi: 1, Lo: 2}, Origin: topology.Origin{ID: topology.ID{Hi: 3, Lo: 4}, Track: 5, Position: 6, Time: 12, Named: true},
			Key: 7, Parent: port, Fields: value.MustParse(`{"n":1.10}`),
		}, Share: ack.Share{Source: 8, Root: 9, Bits: 10}, Born: 11},
		{Tuple: topology.Tuple{Parent: port, Origin: topology.Origin{Track: most64, Position: most64, Time: -1, Lineage: turn.RareOf(turn.Lineage{Rows: "r"}), Parked: true}}, Born: -1},
		{Tuple: topology.Tuple{Parent: &topology.Port{Component: "c"}, Origin: topology.Origin{Track: 1, Recovered: true}, Fields: value.MustParse(`"é"`)}},
	}
	packets = []wire.Packet{
		{From: 2, Channel: 300, Frame: link.Frame{Seq: 7, More: true, Payload: []byte("hi")}},
		{From: 2, Channel: 3, Confirms: true, Confirm: link.Confirm{Received: 6, Consumed: 5, Missed: 4}, Room: 9},
		{Frame: link.Frame{Seq: most64, Probe: most64, Payload: []byte{}}},
		{Frame: link.Frame{Seq: 1, Payload: []byte(strings.Repeat("long", 100))}},
		{From: most32, Channel: most32, Confirms: true, Confirm: link.Confirm{Received: most64, Consumed: most64, Missed: most64}, Room: most32},
	}
	controls = []wire.Control{
		{Acks: []ack.Share{{Source: 1, Root: 2, Bits: 3}, {Source: 1, Root: most32, Bits: most64}}},
		{Passed: &wire.Passed{By: 9, Reports: []*progress.Report{
			{Source: 1, Seq: 2, At: 3, Watermark: 4, Level: progress.Ended, Stopped: true, Settled: true, Tracks: []topology.Track{{ID: 5, Floor: 6, Through: 7}}},
		}}},
		{Reading: &wire.Reading{Component: 300, Data: []byte{}}},
		{Reading: &wire.Reading{Data: []byte("abc")}},
		{Passed: &wire.Passed{Reports: []*progress.Report{{Source: most32, Seq: most64, Watermark: topology.Beginning}, {}}}},
		{Parking: true},
		{Unhealthy: []int{}},
		{Parked: []int{0, 300}},
		{Parked: []int{}},
		{Stragglers: []int{0, 2}},
		{HeldUp: []int{300}},
	}
)

func encodePacket(p wire.Packet) []byte                 { return wire.AppendPacket(nil, &p) }
func decodeTuples(data []byte) ([]backlog.Entry, error) { return wire.DecodeTuples(nil, data) }

// Workers of different versions share a fleet if their LinkFormat is the same, so other bytes need another LinkFormat.
func TestLinkFormat(t *testing.T) {
	for golden, data := range map[string][]byte{
		"02 02 ac02 01 07 00 6869":            encodePacket(packets[0]),
		"02 02 03 02 06 05 04 09":             encodePacket(packets[1]),
		"02 01 09 0b 01 02 03 04 01 05 06 07": wire.EncodeControl(controls[1]),
		"02 71 0161 0162 0100000000000000 0200000000000000 0300000000000000 0400000000000000 0700000000000000 " +
			"08 09 0a00000000000000 0b 0a7b226e223a312e31307d 0500000000000000 06 0c 01": wire.EncodeTuples(entries[:1]),
	} {
		if got := hex.EncodeToString(data); got != strings.ReplaceAll(golden, " ", "") {
			t.Errorf("got %s, want %s", got, golden)
		}
	}
}

func TestBadLinkDataIsRefused(t *testing.T) {
	refuses(t, wire.DecodePacket, encodePacket(packets[4]))
	refuses(t, wire.DecodeControl, wire.EncodeControl(controls[2]))
	refuses(t, decodeTuples, wire.EncodeTuples(entries[:1]))
	if _, err := wire.DecodePacket([]byte{wire.LinkFormat, 0xff, 0xff, 0xff, 0xff, 0x10, 0, 0, 1, 0}); err == nil {
		t.Error("a member above 32 bits decoded")
	}
}

func refuses[T any](t *testing.T, decode func([]byte) (T, error), data []byte) {
	t.Helper()
	for n := 2; n < len(data); n++ {
		if _, err := decode(data[:n]); err == nil {
			t.Errorf("%d of %d bytes decoded", n, len(data))
		}
	}
	data[0]++
	if _, err := decode(data); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("have format %d, and this gale reads format %d", data[0], data[0]-1)) {
		t.Errorf("a newer format: %v", err)
	}
}

// roundTrips checks that the samples, and whatever else decodes, come back the same.
func roundTrips[T any](f *testing.F, encode func(T) []byte, decode func([]byte) (T, error), samples ...T) {
	check := func(t testing.TB, want T) {
		if got, err := decode(encode(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v came back as %+v, %v", want, got, err)
		}
	}
	for _, sample := range samples {
		check(f, sample)
		f.Add(encode(sample))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if decoded, err := decode(data); err == nil {
			check(t, decoded)
		}
	})
}

func FuzzDecodePacket(f *testing.F) { roundTrips(f, encodePacket, wire.DecodePacket, packets...) }
func FuzzDecodeTuples(f *testing.F) { roundTrips(f, wire.EncodeTuples, decodeTuples, entries, nil) }
func FuzzDecodeControl(f *testing.F) {
	roundTrips(f, wire.EncodeControl, wire.DecodeControl, controls...)
}
