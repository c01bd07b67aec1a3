package words

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"sms", "text", "to", "max_pending", "parallelism", "a"}
	for word, want := range map[string]string{
		"SMS": "sms", "txet": "text", "maxPending": "max_pending", "paralellism": "parallelism",
		"cc": "", "b": "", "body": "", "": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestLongTextIsCutShort(t *testing.T) {
	if got := List(slices.Repeat([]string{"x"}, 30), "and"); !strings.HasSuffix(got, `"x" and 6 more`) {
		t.Errorf("got %s", got)
	}
	if got, want := Quote(strings.Repeat("é", 100)), `"`+strings.Repeat("é", 80)+`…"`; got != want {
		t.Errorf("got %s", got)
	}
}
