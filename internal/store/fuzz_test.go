package store

import (
	"math/big"
	"reflect"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func FuzzRow(f *testing.F) {
	type record struct {
		Data  []byte
		Name  string
		Marks map[uint64]*big.Int
	}
	f.Add([]byte(`{"format":1,"value":{"Data":"AP8=","Name":"<é>","Marks":{"7":340282366920938463463374607431768211455}}}`))
	f.Add([]byte(`{"format":2,"value":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second record
		if decodeRow("key", data, &first) != nil {
			return
		}
		stored, err := encodeRow(first)
		if err == nil {
			err = decodeRow("key", stored, &second)
		}
		// Zero has several forms as a big.Int, so compare what is stored.
		if again, _ := encodeRow(second); err != nil || !reflect.DeepEqual(again, stored) || second.Name != first.Name {
			t.Fatalf("%s was stored as %s, and came back as %s, %v", data, stored, again, err)
		}
	})
}

func FuzzJournalLink(f *testing.F) {
	f.Add(link{round: 7, base: 1 << 40, record: "id", part: 1, parts: 2}.String())
	parse := func(header string) (link, error) {
		return parseLink(&jetstream.RawStreamMsg{Header: nats.Header{linkHeader: {header}}})
	}
	f.Fuzz(func(t *testing.T, header string) {
		if k, err := parse(header); err == nil {
			if again, err := parse(k.String()); err != nil || again != k {
				t.Fatalf("%v came back as %v, %v", k, again, err)
			}
		}
	})
}
