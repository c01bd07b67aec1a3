package js

import (
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/dop251/goja"
	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/value"
)

func checkSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// run returns the result of an expression, or its error.
func run(t *rapid.T, expression string, row value.Value) string {
	x, err := CompileExpression(expression)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	v, err := x.One(t.Context(), row, noSources{})
	if err != nil {
		return err.Error()
	}
	return v.JSON()
}

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

var (
	wordNames   = []string{"a", "b", "c", "é", "", "toJSON", "k3", "k20"}
	anyNames    = append([]string{"7", "2"}, wordNames...)
	memberTexts = []string{`1`, `1.10`, `-0`, `null`, `true`, `"s"`, `"a\"b"`, `18446744073709551615`, `[]`, `[2.50,{"a":1}]`, `{}`, `{"b":{"a":[1]},"a":2}`}
)

// drawObject draws a small or a wide object, in which a name may be repeated.
func drawObject(t *rapid.T, names, texts []string) string {
	var members []string
	for i := range rapid.SampledFrom([]int{0, 0, 11, 40}).Draw(t, "width") {
		members = append(members, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	for range rapid.IntRange(0, 6).Draw(t, "members") {
		members = append(members, fmt.Sprintf(`"%s":%s`, oneOf(t, names...), oneOf(t, texts...)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// drawRow draws a row with a body, as a spout gives it with or without an index.
func drawRow(t *rapid.T, names, texts []string) value.Value {
	body := drawObject(t, names, texts)
	if text, ok := value.AppendIndexed([]byte(`{"body":`), 0, []byte(body)); ok && rapid.Bool().Draw(t, "indexed") {
		return value.Indexed(string(text) + "}")
	}
	return value.MustParse(`{"body":` + body + "}")
}

// drawProgram draws statements that copy, change and look at the objects x, y and z, and note what they see in log.
func drawProgram(t *rapid.T, names []string) string {
	object := func() string { return oneOf(t, "x", "y", "z") }
	name := func() string { return `"` + oneOf(t, names...) + `"` }
	member := func() string { return object() + "[" + name() + "]" }
	operand := func() string {
		return oneOf(t, member(), member(), "1.5", "undefined", "{b: 1}", "("+member()+" = 5)", "delete "+member())
	}
	literal := func() string {
		parts := make([]string, rapid.IntRange(1, 4).Draw(t, "parts"))
		for i := range parts {
			parts[i] = oneOf(t, "..."+object(), "..."+object(), "..."+operand(), name()+": "+operand(), "["+name()+"]: "+operand())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	var code strings.Builder
	for range rapid.IntRange(1, 12).Draw(t, "statements") {
		code.WriteString(oneOf(t,
			object()+" = "+literal(),
			object()+" = "+literal(),
			"{ const {"+name()+": v, c = 3, ...rest} = "+object()+"; log.push(v, c); "+object()+" = rest }",
			object()+" = Object.assign({}, "+object()+")",
			member()+" = "+operand(),
			"delete "+member(),
			"for (let i = 0; i < 30; i++) "+oneOf(t, "delete "+object()+"['k' + i]", object()+"['k' + i] = -i", "log.push("+object()+"['k' + i])"),
			"{ const v = "+member()+"; if (Array.isArray(v)) v.push(9); else if (v instanceof Object) v.a = 9 }",
			"log.push("+oneOf(t, member(), member()+"?.b?.a", name()+" in "+object(), member()+" === "+member(), "Object.keys("+object()+")")+")",
		) + ";\n")
	}
	return "const log = []; let y = x, z = {c: 0};\n" + code.String()
}

// ordinary makes an expression use goja's own objects for its literals.
func ordinary(expression string) string { return "(Symbol, " + expression + ")" }

func TestLiteralsAreOursUnlessTheCodeCouldTell(t *testing.T) {
	for expression, want := range map[string]bool{
		`{a: 1}`: true, `{...row}`: true, `(() => { const {a, ...rest} = row; return rest })()`: true,
		ordinary(`{a: 1}`): false, `{f() {}}`: false, `{f: () => 1}`: false, `{get a() { return 1 }}`: false,
		`Object.defineProperty({a: 1}, "b", {get: Date.now})`: false, `Object["freeze"]({a: 1})`: false,
		`new class extends (function () { return {a: 1} }) { #own }`: false,
	} {
		x, err := CompileExpression(expression)
		if err == nil {
			err = x.eval(t.Context(), value.Object(), noSources{}, func(_ *Runtime, result goja.Value) error {
				if got := asObject(result) != nil; got != want {
					t.Errorf("%s: got %t", expression, got)
				}
				return nil
			})
		}
		if err != nil {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func TestLiteralsActAsOrdinaryObjects(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		// A copy with names that are numbers gets its order from the rows that were listed, so such
		// names are checked by what the script sees, and TestCopies has their order in a result.
		names, result := wordNames, "[log, x, y, z, row]"
		if rapid.Bool().Draw(t, "numbers") {
			names, result = anyNames, "JSON.stringify("+result+")"
		}
		row, code := drawRow(t, names, memberTexts), statements("let x = row.body; "+drawProgram(t, names)+"return "+result)
		if got, want := run(t, code, row), run(t, ordinary(code), row); got != want {
			t.Fatalf("%s\non %s\n got %s\nwant %s", code, row, got, want)
		}
	})
}

func TestRowsActAsOrdinaryObjects(t *testing.T) {
	const copied = `(function copy(v) {
		return Array.isArray(v) ? v.map(copy) : v instanceof Object ? Object.fromEntries(Object.entries(v).map(([k, m]) => [k, copy(m)])) : v
	})(row.body)`
	checkSeeded(t, func(t *rapid.T) {
		row, code := drawRow(t, wordNames, memberTexts), drawProgram(t, wordNames)+"return [log, x, y, z]"
		got := run(t, statements("let x = row.body; x.changed = true; "+code), row)
		if want := run(t, ordinary(statements("let x = "+copied+"; x.changed = true; "+code)), row); got != want {
			t.Fatalf("%s\non %s\n got %s\nwant %s", code, row, got, want)
		}
	})
}

func TestStringifyAgreesWithGoja(t *testing.T) {
	texts := append([]string{`"\u00e9\/\u001f\b"`, `"\ud83d"`, `[ 1, {"a": 1, "a": 2} ]`, `1e400`}, memberTexts...)
	checkSeeded(t, func(t *rapid.T) {
		names := rapid.SampledFrom([][]string{wordNames, wordNames, anyNames}).Draw(t, "names")
		setup := oneOf(t, "", "", "", "BigInt.prototype.toJSON = () => 'big';", "Array.prototype.toJSON = key => key;")
		other := oneOf(t, "1", "1e21", "NaN", "undefined", "[undefined, , 1]", `"😀\u2028"`, `"😀"[0]`, "new Date(0)", "new Map", "[Math.max]", "Object(1)")
		code := statements("let x = row.body; " + setup + drawProgram(t, names) + "const v = " + oneOf(t, "x", "y", "[z, log]", other, "{...y, other: "+other+"}") +
			"; const got = JSON.stringify(v), want = JSON.stringify(v, (key, v) => v); delete Array.prototype.toJSON; return got === want || [got, want]")
		if row := drawRow(t, names, texts); run(t, code, row) != "true" {
			t.Fatalf("%s\non %s\ngave %s", code, row, run(t, code, row))
		}
	})
}

func TestNumbersAreWrittenAsJavaScriptWritesThem(t *testing.T) {
	vm := goja.New()
	checkSeeded(t, func(t *rapid.T) {
		f := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-10, 10)).Draw(t, "number")
		for power := -9; power < 24; power++ {
			if v := vm.ToValue(f * math.Pow10(power)); string(appendNumber(nil, v)) != v.String() {
				t.Fatalf("%s was written as %s", v, appendNumber(nil, v))
			}
		}
	})
}

func TestJobsOfPromisesEndWithTheirCall(t *testing.T) {
	r := New("")
	fn := FunctionOf(must(r.VM.RunString(`var done = 0; fail => { Promise.resolve({then() { done++ }}); if (fail) throw 1 }`)))
	for i, fail := range []bool{false, true} {
		err := r.Run(t.Context(), 0, func() error { r.Call(fn, r.VM.ToValue(fail)); return nil })
		if done := r.VM.Get("done").ToInteger(); (err != nil) != fail || done != int64(i+1) {
			t.Errorf("after call %d, with the error %v, %d jobs are done", i+1, err, done)
		}
	}
}

type oneSource string

func (s oneSource) Sources() value.Value { return value.String(string(s)) }

func TestEachRunOfAnExpressionHasItsOwnSources(t *testing.T) {
	for expression, want := range map[string]string{
		`context.source`:          `"b"`,
		`(context.source += "!")`: `"b!"`,
		`(globalThis.first ? first.source + context.source : void (globalThis.first = context))`: `"ab"`,
	} {
		x, err := CompileExpression(expression)
		if err != nil {
			t.Fatal(err)
		}
		e := &evaluator{Runtime: New("")}
		x.idle.New = func() any { return e } // since a pool may drop what it is given
		_, _ = x.One(t.Context(), value.Object(), oneSource("a"))
		if got, err := x.One(t.Context(), value.Object(), oneSource("b")); err != nil || got.JSON() != want {
			t.Errorf("%s: got %s, %v, want %s", expression, got, err, want)
		}
	}
}
