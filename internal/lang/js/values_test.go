package js

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/dop251/goja"
	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/value"
)

type noSources struct{}

func (noSources) Sources() value.Value { return value.Object() }

func evaluate(t *testing.T, expression, row string) (string, error) {
	t.Helper()
	x, err := CompileExpression(expression)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	v, err := x.One(t.Context(), value.MustParse(row), noSources{})
	return v.JSON(), err
}

func statements(code string) string { return "(() => {" + code + "})()" }

const awkward = `{"z":18446744073709551615,"7":9007199254740993,"price":1.10,"same":1.1,"one":1.0,"unit":1,` +
	`"fine":0.1234567890123456789,"finer":0.1234567890123456788,"2":-0,"huge":1e400,"bytes":{"$bytes":"AP8="},` +
	`"null":null,"empty":"","list":[],"map":{},"__proto__":{"polluted":true},"prices":[2.50,2.5,{"b":1,"a":2}]}`

func TestUntouchedValuesComeOutAsTheyWentIn(t *testing.T) {
	for _, expression := range []string{
		`row`, `{...row}`, `{...{...row}}`, `Object.fromEntries(Object.entries(row))`, `JSON.parse(JSON.stringify(row))`,
		`new Map(Object.entries(row))`, `(({...rest}) => rest)(row)`, `(async () => ({...await row}))()`,
		statements(`row.x = 1; delete row.x; return row`),
		statements(`for (const k in row) row[k] = row[k]; return row`),
		statements(`row.prices.reverse().reverse(); row.prices = row.prices.map(p => p); return row`),
	} {
		if got, err := evaluate(t, expression, awkward); err != nil || got != awkward {
			t.Errorf("%s\n got %s, %v\nwant %s", expression, got, err, awkward)
		}
	}
	const spelled = `{"a": 1, "a": [ "\u00e9" ], "b": {"c": 1}}`
	if got, _ := evaluate(t, statements(`row.a[0]; row.b.c; Object.keys(row); return row`), spelled); got != spelled {
		t.Errorf("reading changed the text to %s", got)
	}
}

func TestValues(t *testing.T) {
	for _, c := range [][2]string{
		{`{id: row.z, p: row.price, q: row.same, one: row.one, unit: row.unit}`, `{"id":18446744073709551615,"p":1.10,"q":1.1,"one":1.0,"unit":1}`},
		{`[row.finer, row.fine, row.price * 1, row.one + 0, row.one, 1, 1.1]`, `[0.1234567890123456788,0.1234567890123456789,1.1,1,1.0,1,1.1]`},
		{`[typeof row.price, row.price === 1.1, row.one === 1, typeof row.z, row.z + 1n]`, `["number",true,true,"bigint",18446744073709551616]`},
		{`[row[7] == 9007199254740992n, row[7] == 9007199254740992, new Set([row[7], row[7] - 1n, row[7]]).size]`, `[false,false,2]`},
		{`[row.polluted, ({...row}).polluted, ({}).polluted, row.__proto__]`, `[null,null,null,{"polluted":true}]`},
		{`Object.keys({first: 1, ...row, last: 2}).length`, `19`},
		{`(({z, price, 7: seven}) => ({z, price, seven}))(row)`, `{"z":18446744073709551615,"price":1.10,"seven":9007199254740993}`},
		{`[Array.isArray(row.prices), row instanceof Object, "z" in row, "y" in row, row.hasOwnProperty("null"), row.map === row.map]`, `[true,true,true,false,true,true]`},
		{statements(`row.prices.push(3); row.prices[2].c = 3; delete row.prices[2].b; return row.prices`), `[2.50,2.5,{"a":2,"c":3},3]`},
		{statements(`row.prices[0] = row.prices[1]; return {...row}.prices`), `[2.5,2.5,{"b":1,"a":2}]`},
		{statements(`const m = Object.freeze(row.map); try { m.a = 1 } catch { return [m, Object.isFrozen(m), Object.isFrozen(row), Object.isFrozen(Object.freeze({}))] }`), `[{},true,false,true]`},
		{`{a: undefined, b: [undefined, , 1], c: new Date(0), d: new Set([1, 1]), e: new Map([[1, 2]])}`, `{"b":[null,null,1],"c":"1970-01-01T00:00:00.000Z","d":[1],"e":{"1":2}}`},
		{`[new Uint8Array([9, 0, 255]).subarray(1), new ArrayBuffer(1), new Int16Array([-1]), new Number(1), new String("s"), Object(1n)]`, `[{"$bytes":"AP8="},{"$bytes":"AA=="},[-1],1,"s",1]`},
		{`[new (class { a = 1; get b() { return 2 } }), {toJSON: () => 5}, new Proxy([1], {}), new RangeError("r"), JSON.rawJSON("1.50"), Object.create(null)]`, `[{"a":1},5,[1],{"name":"RangeError","message":"r"},1.50,{}]`},
		{`JSON.stringify({a: row.z, b: row.price, c: [NaN]}, null, 1)`, `"{\n \"a\": 18446744073709551615,\n \"b\": 1.10,\n \"c\": [\n  null\n ]\n}"`},
		{`JSON.stringify(row, ["z", "price"]) + JSON.stringify([row.z], (k, v) => typeof v == "bigint" ? "n" : v)`, `"{\"z\":18446744073709551615,\"price\":1.10}[\"n\"]"`},
		{`JSON.parse('{"a":1,"b":[2],"c":3}', (k, v) => k == "c" ? undefined : typeof v == "number" ? v * 2 : v)`, `{"a":2,"b":[4]}`},
		{statements(`try { JSON.parse("{") } catch (e) { return e instanceof SyntaxError }`), `true`},
		{`[[1, [2, [3]], , 4].flat(), [1, [2, [3]]].flat(Infinity), [[1]].flat(0)]`, `[[1,2,[3],4],[1,2,3],[[1]]]`},
		{`[typeof require, typeof process, typeof fetch, typeof setTimeout, typeof bolt]`, `["undefined","undefined","undefined","undefined","undefined"]`},
		{`eval("1\n//# sourceMappingURL=missing.map")`, `1`},
	} {
		if got, err := evaluate(t, c[0], awkward); err != nil || got != c[1] {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], got, err, c[1])
		}
	}
}

func TestCopies(t *testing.T) {
	for _, c := range [][3]string{
		{`{first: 0, ...row, last: 0}`, `{"name":"a","2024":1,"2023":2}`, `{"first":0,"name":"a","2024":1,"2023":2,"last":0}`},
		{`{...{...row}, 2023: 0}`, `{"name":"a","2024":1,"2023":2}`, `{"name":"a","2024":1,"2023":0}`},
		{`{...row, [5]: 0}`, `{"name":"a"}`, `{"5":0,"name":"a"}`},
		{`{...row, b: 1}`, `{"a": [1, "\u00e9"]}`, `{"a":[1, "\u00e9"],"b":1}`},
		{`{t: row.s}`, `{"s":"\ud83d!"}`, `{"t":"\ud83d!"}`},
		{`{...row}`, `{"é":"😀","a":1,"a":2}`, `{"é":"😀","a":2}`},
		{statements(`row.a.b[0].c = 2; return row`), `{"k": 1.0, "a": {"b": [{"c": 1}]}}`, `{"k":1.0,"a":{"b":[{"c":2}]}}`},
		{statements(`row.a.length = 1; return row`), `{"a":[1,2]}`, `{"a":[1]}`},
		{statements(`for (let i = 0; i < 50; i++) row["k" + i] = i; for (let i = 0; i < 49; i++) delete row["k" + i]; delete row.a; row.a = 2; return row`),
			`{"a":1,"b":1}`, `{"b":1,"k49":49,"a":2}`},
	} {
		if got, err := evaluate(t, c[0], c[1]); err != nil || got != c[2] {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], got, err, c[2])
		}
	}
}

func TestUnfitResults(t *testing.T) {
	for expression, want := range map[string]string{
		`{a: [1, {b: 0 / 0}]}`:                   ".a[1].b is NaN, which JSON cannot hold",
		`1 / 0`:                                  "it is Infinity",
		`{f() {}}`:                               ".f is a function",
		`[Symbol()]`:                             "[0] is a symbol",
		`{d: new Date("soon")}`:                  ".d is an invalid Date",
		`{r: /a/}`:                               "type RegExp",
		`{p: Promise.resolve(1)}`:                "type Promise",
		`[[1].values()]`:                         "Iterator",
		`new Map([[{}, 1]])`:                     "a Map with a key",
		`{get a() { throw "no" }}`:               "it threw no",
		`Array(1e9)`:                             "larger than 16 MiB",
		`row.n`:                                  "more than 10000 digits",
		statements(`row.self = row; return row`): ".self is a value that holds itself",
		statements(`let a = 1; for (let i = 0; i < 2001; i++) a = [a]; return a`):             "more than 2000 levels",
		statements(`const o = {s: "x"}; for (let i = 0; i < 40; i++) o.s += o.s; return o.s`): "larger than 16 MiB",
		statements(`const a = []; a.push(a); return a.flat(Infinity)`):                        "endless recursion",
		statements(`const a = []; a.push(a); return JSON.stringify(a)`):                       "circular",
	} {
		_, err := evaluate(t, expression, `{"n":`+strings.Repeat("7", 10_001)+`}`)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func drawJSON(t *rapid.T, depth int) string {
	kind := rapid.IntRange(0, 2+2*min(depth, 1)).Draw(t, "kind")
	switch kind {
	case 0:
		return rapid.SampledFrom([]string{"null", "true", "false"}).Draw(t, "word")
	case 1:
		return rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,22})?([eE][-+]?[0-9]{1,3})?`).Draw(t, "number")
	case 2:
		return value.String(rapid.String().Draw(t, "string")).JSON()
	}
	var parts []string
	for _, name := range rapid.SliceOfNDistinct(rapid.StringMatching(`[a-c_é]{0,2}|__proto__|toJSON|length`), 0, 5, rapid.ID).Draw(t, "names") {
		if part := drawJSON(t, depth-1); kind == 3 {
			parts = append(parts, part)
		} else {
			parts = append(parts, value.String(name).JSON()+":"+part)
		}
	}
	return fmt.Sprintf([]string{"[%s]", "{%s}"}[kind-3], strings.Join(parts, ","))
}

func TestDeepCopyKeepsTheText(t *testing.T) {
	x, err := CompileExpression(`(function copy(v) {
		return Array.isArray(v) ? v.map(copy) : v && typeof v == "object" ? Object.fromEntries(Object.entries(v).map(([k, m]) => [k, copy(m)])) : v
	})(row)`)
	if err != nil {
		t.Fatal(err)
	}
	checkSeeded(t, func(rt *rapid.T) {
		row := value.MustParse(`{"v":` + drawJSON(rt, 3) + `}`)
		if got, err := x.One(t.Context(), row, noSources{}); err != nil || got != row {
			rt.Fatalf("got %s, %v\nwant %s", got, err, row)
		}
	})
}

func TestSpellingsLastAsLongAsTheirValues(t *testing.T) {
	r := New("")
	kept := r.Decode(value.MustParse("1.10"))
	for i := range 20_000 {
		if r.Decode(value.MustParse(fmt.Sprint(i, ".50"))); i%1000 == 0 {
			runtime.GC()
		}
		// This box may have the address of one that was collected.
		if computed, _ := r.Encode(r.VM.ToValue(float64(i) + 0.5)); computed.JSON() != fmt.Sprint(i, ".5") {
			t.Fatalf("%d.5 came out as %s", i, computed)
		}
	}
	if got, _ := r.Encode(kept); got.JSON() != "1.10" {
		t.Errorf("the kept value came out as %s", got)
	}
	if n := len(r.spellings.byBox); n > 10_000 {
		t.Errorf("%d spellings are remembered", n)
	}
}

func TestPanicInGoSpoilsTheRuntime(t *testing.T) {
	r := New("a.js")
	boom := FunctionOf(r.VM.ToValue(func(goja.FunctionCall) goja.Value { panic("bang") }))
	err := r.Run(t.Context(), 3, func() error { r.Call(boom); return nil })
	if err == nil || err.Error() != "a.js:3: panic: bang" || !r.Spoiled() {
		t.Errorf("got %v, spoiled %v", err, r.Spoiled())
	}
}
