package value_test

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/galestream/gale/topology/value"
)

func FuzzPath(f *testing.F) {
	f.Add(`{"a":{"b":[1,{"c":"}"}]},"a\"":2,"\u0061":{"b":[0,{"c":null}]}}`, "a.b.1.c")
	f.Add(`[{"":{"0":"\\"}} , 2]`, "0..0")
	f.Fuzz(func(t *testing.T, text, dotted string) {
		v, err := value.Parse([]byte(text))
		if err != nil {
			return
		}
		path, want := strings.Split(dotted, "."), oracle(t, text)
		for _, name := range path {
			object, _ := want.(map[string]any)
			array, _ := want.([]any)
			want = object[name]
			if i, err := strconv.ParseUint(name, 10, 64); err == nil && i < uint64(len(array)) {
				want = array[i]
			}
		}
		if got := v.Get(path...); !reflect.DeepEqual(oracle(t, got.JSON()), want) {
			t.Fatalf("Get(%q) of %s = %s, want %v", path, text, got, want)
		}
	})
}
