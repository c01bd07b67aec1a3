package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/galestream/gale/topology/value"
)

// hostile has sizes that are just past the limits, so that a missing check fails a test
// and spares the machine.
var hostile = scope(fmt.Sprintf(`{"n":17000000,"wrapped":[17000000],"like":{"length":17000000},"s":%q,"listed":[%[1]q],"a":[%s1],
	"ragged":[%s[%[2]s1]],"halves":[9000000,9000000],"steps":[%[4]s"a"],"digits":%q,"before":%q}`,
	strings.Repeat("x", 20000), strings.Repeat("1,", 4199), strings.Repeat("[],", 4199), strings.Repeat(`"a",`, 2000),
	strings.Repeat("7", 10002), strings.Repeat("$`", 4000)))

func TestATupleCannotMakeOneStepOfJQVast(t *testing.T) {
	const shared = `.s as $s | [.a[] | $s] | `
	for want, queries := range map[string][]string{
		"index would make more than 16777216 elements": {
			`.slots[.n] = 1`, `.slots[.n] += 1`, `.n as $n | .slots[$n] |= 1`, `.slots[.n] //= 1`, `setpath(["b", .n]; 1)`,
			`getpath(["b", .n]) = 1`, `def slot: .slots[.n]; slot = 1`, `.n as $n | (.slots | nth($n)) = 1`, `pick(.slots[.n])`,
			`fromstream([[.n], 1], [[0]])`, `.halves as $p | null | setpath($p; 1)`,
		},
		"a path has more than 2000 steps":              {`.steps as $p | {} | setpath($p; 1)`},
		"text times a number would be larger than 16":  {`"x" * .n`, `.n * "x"`, `.s * 1000`, `.s *= 1000`},
		"transpose would make more than 16777216":      {`.ragged | transpose`},
		"the parts together would be larger than 64":   {`.s as $s | .a | join($s)`, shared + `join("")`, shared + `add`, shared + `add(.[])`},
		"a value is nested more than 2000 levels deep": {`reduce .a[] as $_ (1; [.]) | tojson`},
		"a number has more than 10000 digits":          {`.digits | fromjson + 1`, `reduce range(17) as $_ (3; . * .)`},
		"a value is larger than 64 MiB as JSON": {
			shared + `tojson`, shared + `tostring`, shared + `"\(.)"`, shared + `@text`, shared + `@json`, shared + `@csv`, shared + `@tsv`,
			shared + `@sh`, shared + `@html`, shared + `@uri "\(.)"`, shared + `@base64`, shared + `format("json")`, shared + `flatten`,
		},
	} {
		for _, query := range queries {
			_, err := JQ("("+query+") | type").Test(t.Context(), hostile)
			wantError(t, query, err, want)
		}
	}
}

func TestAQueryIsKnownToAssign(t *testing.T) {
	if !JQ(`.a = (.b | tonumber)`).Assigns() {
		t.Error("it is not")
	}
}

func TestATupleCannotMakeOneStepOfJavaScriptVast(t *testing.T) {
	const sparse = `Object.assign([], {[row.n]: 1})`
	for code, want := range map[string]string{
		`new Uint8Array(row.n)`:                     "a typed array would need a length above 16777216",
		`new Uint8ClampedArray(row.like)`:           "a typed array would need",
		`new ArrayBuffer(row.wrapped)`:              "ArrayBuffer would need",
		`Int8Array.from(row.like)`:                  "from would need",
		`[...Array(row.n)]`:                         "spreading would need",
		`Math.max(...` + sparse + `)`:               "spreading would need",
		`Math.max.apply(null, row.like)`:            "apply would need",
		`Array(row.n).keys()`:                       "keys would need",
		sparse + `.sort()`:                          "sort would need",
		sparse + `.map(x => x)`:                     "map would need",
		`[].concat(` + sparse + `)`:                 "concat would need",
		`row.a.join(row.s)`:                         "join would need a length above 67108864",
		`row.a.join(row.listed)`:                    "join would need",
		`Array(4200).fill(row.s).join("")`:          "join would need",
		`row.s.slice(-4200).replaceAll("x", row.s)`: "replaceAll would need",
		`row.s.replace(/x$/, row.before)`:           "replace would need",
		`JSON.stringify(Array(2).fill("x".repeat(16e6)).map(s => s + s + s + s + s))`: "stringify would need",
		`(() => { let s = ""; for (const _ of row.a) s += row.s; return s })()`:       "adding strings would need",
		`(() => { let s = ""; for (const _ of row.a) s = s + row.s; return s })()`:    "adding strings would need",
		`(s => { for (const _ of row.a) s += s })(row.s)`:                             "adding strings would need",
		`BigInt(row.digits)`:           "a number has more than 10000 digits",
		`2n ** BigInt(row.n)`:          "the exponent of a BigInt is above 10000",
		`(x => x **= 10001n + 0n)(2n)`: "the exponent of a BigInt",
	} {
		_, err := JS(code).Test(t.Context(), hostile)
		wantError(t, code, err, "RangeError: "+want)
	}
}

func TestChecksKeepTheMeaningOfJavaScript(t *testing.T) {
	for _, code := range []string{
		`new Uint8Array(row.wrapped).length == 1 && new Uint8Array(row.a.length).constructor === Uint8Array`,
		`new Uint8Array(new ArrayBuffer(row.a.length), 200).length == 4000`,
		`Math.max(...row.halves, ...new Set([1])) == 9e6 && ({...row.like}).length == row.n`,
		`(([a, ...b]) => b.length)([...row?.halves]) == 1`,
		`2 ** -row.halves.length == 0.25 && 10n ** BigInt("" + 2) == 100n && 1 ** row.n == 1`,
		`(row.s + "y").replaceAll("y", row.s + "$&").length == 40001`,
		`(re => (re.lastIndex = 1, row.s.replace(re, row.s.toUpperCase()).indexOf("X") == 1))(/x/y)`,
		`(() => { let s = ""; for (const n of row.halves) s += n; s = s + "!"; return s })() == "90000009000000!"`,
		`[].map.name == "map" && Object.keys(Array.prototype).length == 0 && Object.keys(globalThis).length == 0`,
		`[1, [2, 3], null].join() == "1,2,3," && [].join.call("ab", "-") == "a-b"`,
	} {
		if ok, err := JS(code).Test(t.Context(), hostile); !ok {
			t.Errorf("%s is not so: %v", code, err)
		}
	}
}

func TestAVastSumInJavaScriptIsRefused(t *testing.T) {
	sum := func(terms int) value.Value {
		return value.Object(value.Field("js", value.String(strings.Repeat("row+", terms)+"1")))
	}
	var s Selector
	if err := s.DecodeSetting(sum(1000), nil); err != nil {
		t.Error(err)
	}
	wantError(t, "a long sum", s.DecodeSetting(sum(5001), nil), "more than 5000 operators in a row")
}
