package value_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/value"
)

type fraction string

// meaning replaces the numbers in what encoding/json read by exact fractions.
func meaning(x any) any {
	switch x := x.(type) {
	case json.Number:
		r, _ := new(big.Rat).SetString(string(x))
		return fraction(r.String())
	case []any:
		for i := range x {
			x[i] = meaning(x[i])
		}
	case map[string]any:
		for name := range x {
			x[name] = meaning(x[name])
		}
	}
	return x
}

func checkEqual(t tester, a, b string) {
	want := reflect.DeepEqual(meaning(oracle(t, a)), meaning(oracle(t, b)))
	x, y := value.MustParse(a), value.MustParse(b)
	if value.Equal(x, y) != want || bytes.Equal(x.AppendCanonical(nil), y.AppendCanonical(nil)) != want {
		t.Fatalf("%s and %s: Equal is %t, want %t", x, y, value.Equal(x, y), want)
	}
}

func TestEqualComparesMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		depth := rapid.IntRange(0, 3).Draw(t, "depth")
		// Deep values are read another way than shallow ones.
		wrap := func(text string) string { return text }
		if rapid.Bool().Draw(t, "deep") {
			wrap = func(text string) string { return strings.Repeat(`{"a":[`, 20) + text + strings.Repeat(`]}`, 20) }
		}
		a := wrap(drawJSON(t, depth))
		checkEqual(t, a, wrap(drawJSON(t, depth)))
		sorted, err := json.Marshal(oracle(t, a))
		if err != nil {
			t.Fatal(err)
		}
		checkEqual(t, a, string(sorted))
	})
}

func TestEqualOnNumbers(t *testing.T) {
	number := rapid.StringMatching(`-?(0|1[01]{0,2})(\.[01]{1,3})?([eE][-+]?0{0,2}[0-3])?`)
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(number, 6, 6).Draw(t, "numbers")
		for _, a := range numbers {
			for _, b := range numbers {
				checkEqual(t, a, b)
			}
		}
	})
}

func TestEqualOnExponentsOfAnyLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		power := new(big.Int).Exp(big.NewInt(10), big.NewInt(rapid.SampledFrom([]int64{0, 17, 18, 19, 20, 100, 150}).Draw(t, "digits")), nil)
		if rapid.Bool().Draw(t, "negative") {
			power.Neg(power)
		}
		plus := func(n int) *big.Int { return new(big.Int).Add(power, big.NewInt(int64(n))) }
		offset, zeros := rapid.IntRange(-12, 12).Draw(t, "offset"), rapid.IntRange(0, 120).Draw(t, "zeros")
		want := value.MustParse(fmt.Sprintf("7e%d", plus(offset)))
		for text, equal := range map[string]bool{
			fmt.Sprintf("7%se%d", strings.Repeat("0", zeros), plus(offset-zeros)):     true,
			fmt.Sprintf("0.%s7e%d", strings.Repeat("0", zeros), plus(offset+zeros+1)): true,
			fmt.Sprintf("7E%+0200d", plus(offset)):                                    true,
			fmt.Sprintf("7e%d", plus(offset+1)):                                       false,
		} {
			if value.Equal(value.MustParse(text), want) != equal {
				t.Fatalf("%s and %s: Equal is %t", text, want, !equal)
			}
		}
	})
}

func TestCanonicalSequencesDoNotRunTogether(t *testing.T) {
	parts := []string{`""`, `"a"`, `"aa"`, `"n"`, `"s"`, `"\u0001a"`, `null`, `1`, `11`, `0`, `[]`, `[[]]`, `["a"]`, `{}`, `{"a":"a"}`, `true`}
	seen := map[string]string{}
	var extend func(name string, canonical []byte, left int)
	extend = func(name string, canonical []byte, left int) {
		if other, ok := seen[string(canonical)]; ok {
			t.Fatalf("%s and %s have one encoding", name, other)
		}
		if seen[string(canonical)] = name; left > 0 {
			for _, part := range parts {
				extend(name+" "+part, value.MustParse(part).AppendCanonical(bytes.Clone(canonical)), left-1)
			}
		}
	}
	extend("", nil, 3)
}

func TestCanonicalOfDeepAndLargeValue(t *testing.T) {
	const depth, width = 9_000, 500_000
	v := value.MustParse(strings.Repeat(`{"a":`, depth) + "[" + strings.Repeat("null,", width) + "1]" + strings.Repeat("}", depth))
	want := strings.Repeat("{s\x01a", depth) + "[" + strings.Repeat("n", width) + "d1e0;]" + strings.Repeat("}", depth)
	if string(v.AppendCanonical(nil)) != want {
		t.Error("the encoding is wrong")
	}
}
