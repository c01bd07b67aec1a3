package value_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/value"
)

// The properties are seeded. -rapid.seed=0 and -rapid.checks=N explore further.
func TestMain(m *testing.M) {
	for name, v := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, v); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Fatalf(format string, args ...any)
}

func pick(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }

var someStrings = []string{
	`"a"`, `"b"`, `"\u0061"`, `""`, `"0"`, `"\\"`, `"\""`, `"\\\""`, `"a\\\\"`, `"}]"`, `"{[,:"`, `"é"`, `"\u00e9"`, `"\n"`,
	`"\ud83d\ude00"`, `"😀"`, `"\ud800"`, `"\udc00x"`, `"\ud800\u0041"`, `"$bytes"`,
}

func drawJSON(t *rapid.T, depth int) string {
	space := func() string { return pick(t, "", "", " ", "\t", "\n  ", "\r\n") }
	kinds := []string{"object", "array", "string", "number", "word"}
	if depth == 0 {
		kinds = kinds[2:]
	}
	var text string
	switch kind := pick(t, kinds...); kind {
	case "word":
		text = pick(t, "null", "true", "false")
	case "number":
		text = pick(t, "0", "-0", "1", "1.0", "1e0", "1.10", "-1.1", "1E+400", "18446744073709551615", "18446744073709551614")
	case "string":
		text = pick(t, someStrings...)
	default:
		parts := make([]string, rapid.IntRange(0, 4).Draw(t, "size"))
		for i := range parts {
			if parts[i] = drawJSON(t, depth-1); kind == "object" {
				parts[i] = space() + pick(t, someStrings...) + space() + ":" + parts[i]
			}
		}
		if text = "[" + strings.Join(parts, ",") + space() + "]"; kind == "object" {
			text = "{" + text[1:len(text)-1] + "}"
		}
	}
	return space() + text + space()
}

// oracle reads JSON with encoding/json.
func oracle(t tester, text string) (x any) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&x); err != nil {
		t.Fatalf("encoding/json refuses %q: %v", text, err)
	}
	return x
}

// rebuild reads a value through its accessors, and checks them against each other.
func rebuild(t tester, v value.Value) any {
	switch v.Kind() {
	case value.KindNull:
		return nil
	case value.KindBool:
		return v.Truthy()
	case value.KindNumber:
		return json.Number(v.JSON())
	case value.KindString:
		text, _ := v.Text()
		return text
	case value.KindArray:
		array := []any{}
		for i, element := range v.Elements() {
			if got := v.Get(strconv.Itoa(i)); got != element {
				t.Fatalf("element %d of %s: Get gives %s, and Elements %s", i, v, got, element)
			}
			array = append(array, rebuild(t, element))
		}
		return array
	}
	last := map[string]value.Value{}
	for name, member := range v.Members() {
		last[name] = member
	}
	object := map[string]any{}
	for name, member := range last {
		if got, ok := v.Lookup(name); !ok || got != member || !v.Has(name) {
			t.Fatalf("member %q of %s: Lookup gives %s, and Members %s", name, v, got, member)
		}
		object[name] = rebuild(t, member)
	}
	return object
}

func checkAgainstOracle(t tester, data []byte) {
	v, err := value.Parse(data)
	if valid := json.Valid(data) && utf8.Valid(data); valid != (err == nil) {
		t.Fatalf("Parse(%q): %v, but valid is %t", data, err, valid)
	}
	appended, appendErr := value.AppendParsed([]byte("x"), data)
	if err != nil || v.NestsBeyond(value.MaxDepth) {
		if appendErr == nil || string(appended) != "x" {
			t.Fatalf("AppendParsed(%q) = %q, %v", data, appended, appendErr)
		}
		return
	}
	if text := v.JSON(); strings.ContainsAny(text, "\r\n") || text != strings.TrimSpace(text) || string(appended) != "x"+text {
		t.Fatalf("%q is held as %q, and appended as %q", data, text, appended)
	}
	var before, after bytes.Buffer
	if json.Compact(&before, data) != nil || json.Compact(&after, []byte(v.JSON())) != nil || before.String() != after.String() {
		t.Fatalf("%q changed by more than its spaces: %q", data, v)
	}
	want := oracle(t, string(data))
	if got := rebuild(t, v); !reflect.DeepEqual(got, want) {
		t.Fatalf("%q reads as %#v, want %#v", data, got, want)
	}
	if again, err := value.Of(want); err != nil || !value.Equal(again, v) {
		t.Fatalf("%s is not equal to itself written anew, %s (%v)", v, again, err)
	}
}

func TestParseAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(drawJSON(t, 3))
		checkAgainstOracle(t, data)
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		checkAgainstOracle(t, data[:at])
		data[at] = rapid.Byte().Draw(t, "damage")
		checkAgainstOracle(t, data)
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range append([]string{"", "nul", "\xff", "{\"a\":\n[1, 2.50e-3, {\"a\":null,\"\\u0061\":true}]}"}, someStrings...) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAgainstOracle(t, data) })
}

func TestGetAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawJSON(t, 4)
		path := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "0", "b", "1", "", "+0", "-0", `\`}), 0, 3).Draw(t, "path")
		want := oracle(t, text)
		for _, name := range path {
			object, _ := want.(map[string]any)
			array, _ := want.([]any)
			want = object[name]
			for i, element := range array {
				if strconv.Itoa(i) == name {
					want = element
				}
			}
		}
		if got := value.MustParse(text).Get(path...); !reflect.DeepEqual(oracle(t, got.JSON()), want) {
			t.Fatalf("Get(%q) of %s = %s, want %v", path, text, got, want)
		}
	})
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "it is empty",
		`{"a":`:                     "it ends too early",
		`{"a":1} {"a":2}`:           "more follows the value that ends at byte 7",
		`{"a":x}`:                   "at byte 6",
		"\"\xff\"":                  "not UTF-8",
		strings.Repeat("[", 10_001): "depth",
	} {
		if _, err := value.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("Parse(%.20q): %.300v, want %q", text, err, want)
		}
	}
}

func TestDepthOfDataFromOutside(t *testing.T) {
	deepest := strings.Repeat(`{"[\"":[`, value.MaxDepth/2) + strings.Repeat("]}", value.MaxDepth/2)
	if _, err := value.AppendParsed(nil, []byte(deepest)); err != nil {
		t.Error(err)
	}
	for _, text := range []string{"[" + deepest + "]", strings.Repeat("[", 1<<20)} {
		if _, err := value.AppendParsed(nil, []byte(text)); err == nil || !strings.Contains(err.Error(), "more than 1000 levels deep") {
			t.Errorf("%.20s: %v", text, err)
		}
	}
}

func TestParseCopies(t *testing.T) {
	data := []byte("[1,\n2]")
	v, err := value.Parse(data)
	if string(data) != "[1,\n2]" {
		t.Errorf("the input became %q", data)
	}
	if clear(data); err != nil || v.JSON() != "[1,2]" {
		t.Errorf("got %q, %v", v, err)
	}
}

func TestAnyBytesSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) })).Draw(t, "data")
		for _, made := range []value.Value{value.Bytes(data), value.TextOrBytes(data)} {
			v := value.MustParse(made.JSON())
			if got, ok := v.Bytes(); !ok || !bytes.Equal(got, data) || v.Plain() != string(data) || v != made {
				t.Fatalf("%q became %s", data, v)
			}
		}
		if got := value.AppendTextOrBytes([]byte("x"), string(data)); string(got) != "x"+value.TextOrBytes(data).JSON() {
			t.Fatalf("%q is appended as %s", data, got)
		}
		if value.TextOrBytes(data).IsBytes() == utf8.Valid(data) {
			t.Fatalf("%q became %s", data, value.TextOrBytes(data))
		}
		if got := oracle(t, value.String(string(data)).JSON()); got != string([]rune(string(data))) {
			t.Fatalf("String(%q) reads as %q", data, got)
		}
	})
}

func TestLookalikesAreNotBytes(t *testing.T) {
	for _, text := range []string{`{}`, `{"$bytes":1}`, `{"$bytes":"!"}`, `{"$bytes":"AA==","b":1}`, `{"b":1,"$bytes":"AA=="}`, `["$bytes"]`, `null`} {
		if v := value.MustParse(text); v.IsBytes() || v.Plain() != text {
			t.Errorf("%s is taken for the bytes %q", text, v.Plain())
		}
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		text           string
		n              int64
		f              float64
		isInt, isFloat bool
	}{
		{"-9223372036854775808", -1 << 63, -1 << 63, true, true},
		{"9223372036854775808", 0, 1 << 63, false, true},
		{"1.0", 0, 1, false, true},
		{"1e400", 0, 0, false, false},
		{`"1"`, 0, 0, false, false},
		{"null", 0, 0, false, false},
	} {
		n, isInt := value.MustParse(c.text).Int()
		f, isFloat := value.MustParse(c.text).Float()
		if isInt != c.isInt || isFloat != c.isFloat || isInt && n != c.n || isFloat && f != c.f {
			t.Errorf("%s: Int %d, %t; Float %g, %t", c.text, n, isInt, f, isFloat)
		}
	}
}

func TestComposing(t *testing.T) {
	of := func(x any) value.Value {
		v, err := value.Of(x)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	long := strings.Repeat("n", 100)
	object := value.MustParse(`{"b":1.10,"a":2}`)
	for want, got := range map[string]value.Value{
		`{"z\"":null,"` + long + `":[]}`: value.Object(value.Field(`z"`, value.Null), value.Field(long, value.Array())),
		`[true,-1,null]`:                 value.Array(value.Bool(true), value.Int(-1), value.Null),
		`{"b":1.10,"a":null}`:            object.With("a", value.Null),
		`{"b":1.10,"a":2,"c":3}`:         object.With("c", value.Int(3)),
		`{"$bytes":"AP8="}`:              of([]byte{0, 255}),
		`["<",{"b":1.10,"a":2},null]`:    of([]any{"<", object, value.Null}),
		`18446744073709551615`:           of(uint64(1<<64 - 1)),
	} {
		if got.JSON() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := value.Of(make(chan int)); err == nil {
		t.Error("a channel was converted")
	}
	var into struct {
		A value.Value
		B any
	}
	if err := object.Decode(&into); err != nil || into.A != value.Int(2) || into.B != json.Number("1.10") {
		t.Errorf("decoded %+v, %v", into, err)
	}
}
