package topology_test

import (
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func TestFormatAppend(t *testing.T) {
	for _, c := range []struct {
		format     topology.Format
		data, want string
		fails      bool
	}{
		{topology.FormatJSON, "\uFEFF {\"n\":\r\n 1.10} ", `{"n":1.10}`, false},
		{topology.FormatJSON, `{"a":`, `"{\"a\":"`, true},
		{topology.FormatJSON, "", `""`, true},
		{topology.FormatJSON, "\"\xff\"", `{"$bytes":"Iv8i"}`, true},
		{topology.FormatText, "é\n", `"é\n"`, false},
		{topology.FormatText, "\xff", `{"$bytes":"/w=="}`, true},
		{topology.FormatBytes, "a", `{"$bytes":"YQ=="}`, false},
	} {
		got, err := c.format.Append([]byte("kept "), []byte(c.data))
		if string(got) != "kept "+c.want || (err != nil) != c.fails {
			t.Errorf("%s %q: got %s, %v", c.format, c.data, got, err)
		}
	}
}

func TestRedecodeBody(t *testing.T) {
	fields := value.MustParse(`{"body":"[1]","headers":{}}`)
	if got, err := topology.FormatJSON.RedecodeBody(fields); got.JSON() != `{"body":[1],"headers":{}}` || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{`{"body":"[1"}`, `{"body":1}`} {
		if got, err := topology.FormatJSON.RedecodeBody(value.MustParse(text)); got.JSON() != text || err == nil {
			t.Errorf("%s: got %v, %v; want it unchanged, with an error", text, got, err)
		}
	}
}
