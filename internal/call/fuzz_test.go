package call

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/galestream/gale/topology/value"
)

// However rows are cut into pages and fragments, they arrive whole and in order.
func FuzzPages(f *testing.F) {
	f.Add(`[{"a":"<é>"},{"long":"0123456789012345678901234567890"},{},{"n":1.10}]`, uint8(15))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		list, err := value.Parse([]byte(text))
		if err != nil {
			return
		}
		var rows, got []value.Value
		for _, element := range list.Elements() {
			rows = append(rows, value.Object(value.Field("v", element)))
		}
		u := &unsent{}
		u.Results, u.Streams = rows, slices.Repeat([]string{"default"}, len(rows))
		streams := 0
		for fragments := []byte(nil); len(u.Results) > 0; {
			var p page
			data, err := encode(new(u.take(1 + int(size))))
			if err == nil {
				err = json.Unmarshal(data, &p)
			}
			if err != nil {
				t.Fatal(err)
			}
			if fragments = append(fragments, p.Fragment...); p.FragmentEnd {
				got, fragments = append(got, value.MustParse(string(fragments))), nil
			}
			got, streams = append(got, p.Results...), streams+len(p.Streams)
		}
		if !slices.EqualFunc(got, rows, value.Equal) || streams != len(rows) {
			t.Fatalf("%s came as %s, with %d streams", rows, got, streams)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"mode":"list","parameters":{"n":1.10},"textParameters":{"a":"b"},"rowLimit":5,"chain":["t/a"],"idempotencyKey":"k"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Request
		if json.Unmarshal(data, &first) != nil {
			return
		}
		sent, err := encode(&first)
		if err == nil {
			err = json.Unmarshal(sent, &second)
		}
		if again, _ := encode(&second); err != nil || string(again) != string(sent) || !value.Equal(first.Parameters, second.Parameters) {
			t.Fatalf("%s was sent as %s, and then as %s, %v", data, sent, again, err)
		}
	})
}
