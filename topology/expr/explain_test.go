package expr

import (
	"strings"
	"testing"

	"github.com/galestream/gale/topology/value"
)

func TestExplain(t *testing.T) {
	in := Scope{
		Fields: value.MustParse(`{"n":0,"name":"Ann","big":18446744073709551617,"items":[{"n":1},{"n":0}],"a b":{},"none":[]}`),
		Source: value.MustParse(`{"in":{"body":{"id":7}}}`),
	}
	for _, c := range []struct {
		selector Selector
		want     string
	}{
		{JQ(`.n >= 1`), "`.n >= 1` is false: .n is 0"},
		{JQ(`.n == .source.in.body.id`), `false: .n is 0, .source.in.body.id is 7`},
		{JQ(`$source.in.body.id < -1 or .big == [1]`), `false: $source.in.body.id is 7, .big is 18446744073709551617`},
		{JQ(`.n + 1 > 1 and .n < 5`), `false: .n + 1 is 1, .n is 0`},
		{JQ(`.items | length > 2`), `false: .items is [{"n":1},{"n":0}], .items | length is 2`},
		{JQ(`.name | startswith("B")`), `false: .name is "Ann"`},
		{JQ(`.n | . > 0`), `false: .n is 0`},
		{JQ(`all(.items[]; .n > 0)`), `false: .items[] gives ({"n":1}, {"n":0}), .items[] | .n gives (1, 0)`},
		{JQ(`.items | all(.n > 0)`), `, .items | .[] | .n gives (1, 0)`},
		{JQ(`.none[] > 0`), `false: .none[] gives nothing`},
		{JQ(`.n as $n | $n > 0`), `false: .n is 0, .n as $n | $n is 0`},
		{JQ(`def length: 9; length < 1`), `false: def length: 9; length is 9`},
		{JQ(`.missing`), `false: .missing is null`},
		{JQ(`.n > 0 and .name.first == "A"`), `false: .n is 0`},
		{JQ(`.name + 1 > 0`), `; .name is "Ann"`},
		{JQ(`false`), "`false` is false"},
		{JQ(`.n == 0`), "`.n == 0` is true: .n is 0"},
		{JQ(`.n ==`), "unexpected EOF"},
		{JS(`row.n === context.source.in.body.id`), "`row.n === context.source.in.body.id` is false: row.n is 0, context.source.in.body.id is 7"},
		{JS(`row.name.startsWith("B") || row.items.length > 2`), `false: row.name is "Ann", row.items.length is 2`},
		{JS(`row.items[1].n || row["a b"].c?.d`), `false: row.items[1].n is 0, row["a b"].c.d is undefined`},
		{JS(`row.items.every(row => row.n > 0)`), `false: row.items is [{"n":1},{"n":0}]`},
		{JS(`row.none[row.n] || row.big < 0`), `false: row.none is [], row.n is 0, row.big is 18446744073709551617`},
		{JS(`row.missing.x > 0`), `; row.missing.x is undefined`},
	} {
		if got := c.selector.Explain(t.Context(), in); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %s\nwant the end %s", got, c.want)
		}
	}
}

func TestExplainCutsLongValues(t *testing.T) {
	in := scope(`{"text":"` + strings.Repeat("é", 100_000) + `","list":[` + strings.Repeat("1,", 1000) + `1]}`)
	for _, s := range []Selector{JQ(`.text == ""`), JQ(`.list[] == 0`), JS(`row.text === ""`)} {
		if got := s.Explain(t.Context(), in); len(got) > 300 || !strings.Contains(got, "...") {
			t.Errorf("got %.400s", got)
		}
	}
}
