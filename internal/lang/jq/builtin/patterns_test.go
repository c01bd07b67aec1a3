package builtin

import (
	"strconv"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/lang/jq/data"
)

func TestFewPatternsAreKept(t *testing.T) {
	var r data.Run
	r.Begin(t.Context(), 0)
	defer r.End()
	compiled := func(last *lastPattern, source string) *pattern {
		p, err := last.of(&r, patternText{source: source})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	var place lastPattern
	long := strings.Repeat("a", longestKept+1)
	short, first := compiled(&place, "a"), compiled(&place, long)
	if compiled(&place, long) != first || compiled(new(lastPattern), long) == first || compiled(&place, "a") != short {
		t.Error("a short pattern must be kept for all places, and a long one only where it was used last")
	}
	for n := range 2 * mostKept {
		compiled(&place, strconv.Itoa(n))
	}
	if len(kept.patterns) > mostKept {
		t.Errorf("%d patterns are kept", len(kept.patterns))
	}
}
