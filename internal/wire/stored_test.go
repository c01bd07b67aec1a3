package wire_test

import (
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

var sample = []wire.Stored{
	{Tuple: topology.Tuple{
		ID: topology.ID{Hi: 1, Lo: 2}, Origin: topology.Origin{ID: topology.ID{Hi: 3, Lo: 4}}, Key: 5,
		Parent: &topology.Port{Component: "a", Stream: "b"}, Fields: value.MustParse(`{"n":1.10}`),
	}, Task: 300, Undecoded: true, Reason: "why", Time: time.UnixMilli(1767225600123).UTC()},
	{Tuple: topology.Tuple{Parent: &topology.Port{Component: "a", Stream: "c"}, Fields: value.MustParse(`{}`)}},
}

// Users' data folders hold this format, so these bytes must always decode.
func TestStoredFormat(t *testing.T) {
	const golden = "010101000000000000000200000000000000030000000000000004000000000000000500000000000000ac02fbd0eab6b733" +
		"01610162037768790a7b226e223a312e31307d00000000000000000000000000000000000000000000000000000000000000" +
		"0000000000000000000000000161016300027b7d"
	if got := hex.EncodeToString(wire.EncodeStored(sample)); got != "02"+golden[2:] {
		t.Errorf("encoded as %s", got)
	}
	data, _ := hex.DecodeString(golden)
	if got, err := wire.DecodeStored(data); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	if _, err := wire.DecodeStored([]byte{3}); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("got %v", err)
	}
}

func TestCutRecordIsRefused(t *testing.T) {
	data := wire.EncodeStored(sample[:1])
	for n := 2; n < len(data); n++ {
		if _, err := wire.DecodeStored(data[:n]); err == nil {
			t.Errorf("%d of %d bytes decoded", n, len(data))
		}
	}
}

// Queues, parked tuples, stored rows and dead letters all hold these records.
func FuzzDecodeStored(f *testing.F) {
	row := value.MustParse(`{"n":1.10}`)
	parked := slices.Clone(sample)
	parked[0].Past = turn.RareOf(turn.Past{Written: &turn.Written{
		Rows:    []turn.Emission{{Stream: "a", Task: -1, Fields: row}, {Component: "b", Stream: "c", Task: 2, Fields: row, Err: errors.New("why")}},
		Changes: []turn.Change{{Key: &turn.Key{Value: value.Int(1)}, Part: 2, Value: row, Due: -3}},
	}})
	parked[1].Past, parked[1].Source = parked[0].Past, row
	roundTrips(f, wire.EncodeStored, wire.DecodeStored, sample, parked, nil)
}
