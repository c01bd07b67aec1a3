package grouping_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// drawKey returns a Go value, and the same as JSON in a spelling of its own.
func drawKey(t *rapid.T, depth int) (any, string) {
	kinds := []string{"object", "array", "number", "string", "null", "boolean"}
	if depth == 0 {
		kinds = kinds[2:]
	}
	switch rapid.SampledFrom(kinds).Draw(t, "kind") {
	case "null":
		return nil, "null"
	case "boolean":
		b := rapid.Bool().Draw(t, "boolean")
		return b, fmt.Sprint(b)
	case "number":
		n := rapid.Int64().Draw(t, "number")
		return n, fmt.Sprint(n) + rapid.SampledFrom([]string{"", ".0", "e0", ".000E+00", ".0e-0"}).Draw(t, "suffix")
	case "string":
		s := rapid.String().Draw(t, "string")
		return s, escape(s)
	case "array":
		array, parts := []any{}, []string{}
		for range rapid.IntRange(0, 3).Draw(t, "size") {
			element, text := drawKey(t, depth-1)
			array, parts = append(array, element), append(parts, text)
		}
		return array, "[ " + strings.Join(parts, " , ") + " ]"
	}
	object, parts := map[string]any{}, []string{}
	for _, name := range rapid.SliceOfNDistinct(rapid.StringN(0, 2, -1), 0, 4, rapid.ID).Draw(t, "names") {
		member, text := drawKey(t, depth-1)
		object[name], parts = member, append(parts, escape(name)+" : "+text)
	}
	return object, "{ " + strings.Join(parts, " , ") + " }"
}

func escape(s string) string {
	text := `"`
	for _, unit := range utf16.Encode([]rune(s)) {
		text += fmt.Sprintf(`\u%04X`, unit)
	}
	return text + `"`
}

func TestEqualKeysHashAlike(t *testing.T) {
	queries := []expr.Selector{
		expr.JQ(`{key}`),
		expr.JQ(`. as $t | {key: $t.key}`),
		expr.JQ(`{key: (.key | tojson | fromjson)}`),
		expr.JQ(`walk(if type == "object" then with_entries(.) end)`),
	}
	rapid.Check(t, func(t *rapid.T) {
		key, text := drawKey(t, 2)
		if rapid.IntRange(0, 5).Draw(t, "bytes") == 5 {
			data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
			encoded, _ := value.Bytes(data).Get("$bytes").Text()
			key, text = data, "{ "+escape("$bytes")+" : "+escape(encoded)+" }"
		}
		fromGo, err := value.Of(key)
		if err != nil {
			t.Fatal(err)
		}
		tuples := []value.Value{value.MustParse(`{"key":` + text + `}`), value.Object(value.Field("key", fromGo))}
		for _, query := range queries {
			fromJQ, err := query.One(t.Context(), expr.Scope{Fields: tuples[0]})
			if err != nil {
				t.Fatal(err)
			}
			tuples = append(tuples, fromJQ)
		}
		want, tasks := grouping.Key(fromGo), rapid.IntRange(1, grouping.Groups).Draw(t, "tasks")
		for sender, tuple := range tuples {
			got := grouping.New(grouping.Spec{Kind: grouping.Fields, Fields: []string{"key"}}, &targets{count: tasks}, sender).Route(tuple, -1)
			if got.Key != want || !slices.Equal(got.Tasks, []int{grouping.Owner(grouping.Group(want), tasks)}) {
				t.Fatalf("%s: got %+v, but %s has the key %d", tuple, got, fromGo, want)
			}
		}
	})
}

func TestComputedKeysHashLikeWrittenOnes(t *testing.T) {
	for query, written := range map[string]string{
		`0.5 + 0.5`: `1`, `3 / 2`: `1.50`, `pow(10; 21)`: `1000000000000000000000`, `-0.0`: `0`, `.missing`: `null`,
		`9223372036854775807 + 1`: `9223372036854775808`, `"AP8=" | @base64d`: `{"$bytes":"AP8="}`,
	} {
		got, err := expr.JQ(query).One(t.Context(), expr.Scope{})
		if err != nil || grouping.Key(got) != grouping.Key(value.MustParse(written)) {
			t.Errorf("%s gives %s (%v), which does not hash like %s", query, got, err, written)
		}
	}
}

// Stored state is filed under these numbers, and workers of different releases
// route by them. If this test fails, mend the code and not the table.
func TestHashesNeverChange(t *testing.T) {
	for _, c := range []struct {
		values       string
		key          uint64
		group, owner int // among 7 tasks
	}{
		{``, 0x2d06800538d394c2, 194, 1},
		{`null`, 0xcbaa0f6724ae8b0a, 778, 5},
		{`true`, 0x76033e85f0acf92d, 301, 2},
		{`false`, 0x33c155909ff3ba9a, 666, 4},
		{`0`, 0x90f9b24fa8c05fca, 970, 6},
		{`1`, 0x2c367bc5ce7c687b, 123, 0},
		{`-1.50`, 0x39f46da0fea813bd, 957, 6},
		{`1200`, 0x5fc133ac5dc071a7, 423, 2},
		{`18446744073709551615`, 0xe543d12f335f2d55, 341, 2},
		{`1e400`, 0x252bbd967d3d0b00, 768, 5},
		{`25e-100000000000000000000`, 0x4fbecb484ca2deb6, 694, 4},
		{`""`, 0xbc8052da541822ce, 718, 4},
		{`"1"`, 0x0b918e0911e9ec5f, 95, 0},
		{`"é😀\n"`, 0xc8c8c4d7cc696542, 322, 2},
		{`{"$bytes":"AP8="}`, 0x0da01683d654cd8b, 395, 2},
		{`[]`, 0x831154110e30ac6a, 106, 0},
		{`{}`, 0x1349cde127705c16, 22, 0},
		{`[1,"a"]`, 0x7ba77f8604ed0e81, 641, 4},
		{`1,"a"`, 0x3e835119d4f1d6de, 734, 5},
		{`{"b":[null],"a":{"é":1,"z":2}}`, 0x67122b916fb902fb, 763, 5},
	} {
		var values []value.Value
		for _, v := range value.MustParse("[" + c.values + "]").Elements() {
			values = append(values, v)
		}
		key := grouping.Key(values...)
		if group := grouping.Group(key); key != c.key || group != c.group || grouping.Owner(group, 7) != c.owner {
			t.Errorf("%s: key %#x, group %d, owner %d", c.values, key, group, grouping.Owner(group, 7))
		}
	}
}

func TestEveryTaskOwnsAnEvenRangeOfGroups(t *testing.T) {
	for tasks := 1; tasks <= grouping.Groups; tasks++ {
		owned, last := make([]int, tasks), 0
		for group := range grouping.Groups {
			owner := grouping.Owner(group, tasks)
			if owner < last {
				t.Fatalf("of %d tasks, group %d goes back to task %d", tasks, group, owner)
			}
			owned[owner], last = owned[owner]+1, owner
		}
		if least, most := slices.Min(owned), slices.Max(owned); least == 0 || most-least > 1 {
			t.Fatalf("%d tasks own from %d to %d groups", tasks, least, most)
		}
	}
}

func TestDistinctKeysSpreadEvenly(t *testing.T) {
	const keys = 20_000
	for _, format := range []string{`%d`, `%d024`, `"user-%d"`, `{"id":%d,"shop":1}`, `18446744073709%06d`} {
		distinct := map[uint64]bool{}
		for n := 1; n <= keys; n++ {
			distinct[grouping.Key(value.MustParse(fmt.Sprintf(format, n)))] = true
		}
		if len(distinct) != keys {
			t.Errorf("%s: %d keys have %d hashes", format, keys, len(distinct))
		}
		for _, tasks := range []int{2, 7, 16} {
			counts := make([]int, tasks)
			for key := range distinct {
				counts[grouping.Owner(grouping.Group(key), tasks)]++
			}
			if fair := keys / tasks; slices.Min(counts) < fair*88/100 || slices.Max(counts) > fair*112/100 {
				t.Errorf("%s over %d tasks: %v", format, tasks, counts)
			}
		}
	}
}
