package window_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// feed gives a key n values in batches, spread over the first four seconds.
func feed(t *testing.T, k *topologytest.Keeper, n int, nth func(int) string) {
	for i := 0; i < n; i += 1000 {
		var inputs []topologytest.Input
		for j := i; j < min(i+1000, n); j++ {
			inputs = append(inputs, at(int64(j%4)*1000, nth(j)))
		}
		expect(t, k.Execute(t.Context(), inputs...))
	}
}

// fullRow returns the row of the window that has the first four seconds.
func fullRow(t *testing.T, k *topologytest.Keeper) value.Value {
	fired := rows(k.Expire(t.Context(), 4000))
	return value.MustParse(fired[len(fired)-1])
}

func TestApproxDistinctIsWithinTwoPercentInAFewKibibytes(t *testing.T) {
	for _, n := range []int{100, 900, 5000, 40_000, 150_000} {
		for _, slide := range []string{"4s", "1s"} {
			k := topologytest.NewKeeper(open(t, `{"size":"4s","slide":"`+slide+`","aggregate":{"r":{"approx_distinct":".v"}}}`))
			feed(t, k, n+n/5, func(i int) string { return strconv.Itoa(i % n) })
			stored := k.Get(`"k"`, 0).Size()
			if got, _ := fullRow(t, k).Get("r").Float(); math.Abs(got/float64(n)-1) > 0.02 || stored > 8<<10 {
				t.Errorf("with a slide of %s, %d values count as %v, in %d bytes", slide, n, got, stored)
			}
		}
	}
}

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	const n = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"latencies":  func() float64 { return math.Exp(3 + 2*random.NormFloat64()) },
		"both signs": func() float64 { return math.Round(50 * random.NormFloat64()) },
		"negative":   func() float64 { return -random.ExpFloat64() },
		"any size":   func() float64 { return math.Copysign(math.Pow(10, 180*random.Float64()-90), random.NormFloat64()) },
	} {
		values, aggregates := make([]float64, n), `"n":{"count":"."}`
		for i := range values {
			values[i] = draw()
		}
		ranks := map[string]int{"0": 1, "0.07": 7, "25": 2500, "50": 5000, "95": 9500, "99.9": 9990, "100": n}
		for at := range ranks {
			aggregates += fmt.Sprintf(`,%q:{"percentile":".v","at":%[1]s}`, at)
		}
		k := topologytest.NewKeeper(open(t, `{"size":"4s","slide":"1s","aggregate":{`+aggregates+`}}`))
		feed(t, k, n, func(i int) string { return fmt.Sprint(values[i]) })
		row := fullRow(t, k)
		slices.Sort(values)
		for at, rank := range ranks {
			if got, ok := row.Get(at).Float(); !ok || math.Abs(got-values[rank-1]) > math.Abs(values[rank-1])/100 {
				t.Errorf("%s: at %s it is %v, and should be %v", name, at, row.Get(at), values[rank-1])
			}
		}
	}
}

func TestAPercentileIsRoundAndRefusesExtremes(t *testing.T) {
	ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{"size":"1s","aggregate":{"r":{"percentile":".v","at":50}}}`))
	expect(t, k.Execute(ctx, at(1, "17"), at(1, "200"), at(1, "1e101"), at(1, "-1e-400"), at(1, "3001"), at(1, `"5"`), at(1001, "null"), at(2001, "0e5"), at(3001, "1.2345")),
		"of a magnitude from 1e-100 to 1e+100", "of a magnitude", "percentile takes numbers")
	expect(t, k.Expire(ctx, topology.Forever), `"r":200}`, `"r":null}`, `"r":0e5}`, `"r":1.2345}`)
}

// What the sketches' libraries write is a stored format, and so is how a value is hashed. The window in
// testdata has the values from 0 to 1,999. It must give the same row in every release, and must
// know its values when they come again.
func TestStoredAggregatesKeepTheirMeaning(t *testing.T) {
	const settings = `{"size":"4s","aggregate":{"many":{"approx_distinct":".v"},"few":{"approx_distinct":".v % 20"},` +
		`"p":{"percentile":".v % 100 - 20","at":90},"exact":{"distinct":".v % 10 / 2"},"top":{"top":".v","by":"-.v","n":2}}}`
	stored, err := os.ReadFile("testdata/sketches-1.json")
	if err != nil {
		t.Fatal(err)
	}
	for again, top := range map[int]string{0: "[0,1]", 2000: "[0,0]"} {
		k := topologytest.NewKeeper(open(t, settings))
		k.Set(`"k"`, 0, value.MustParse(string(stored)), 4000)
		feed(t, k, again, strconv.Itoa)
		expect(t, k.Expire(t.Context(), 4000), `"many":1997,"few":20,"p":69,"exact":10,"top":`+top)
	}
}

func TestDistinctKnowsANumberHoweverItIsSpelt(t *testing.T) {
	ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{"size":"1s","aggregate":{"n":{"distinct":".v"}}}`))
	for _, same := range [][]string{
		{"1", "1.0", "10e-1"}, {"0", "-0", "0.0"}, {"-1"}, {"11"}, {`"1"`}, {"1.00000000000000000001"},
		{"9007199254740991", "9007199254740991.0"}, {"9007199254740992", "9.007199254740992e15"}, {"9007199254740993", "9007199254740993.0"},
	} {
		for _, v := range same {
			expect(t, k.Execute(ctx, at(1, v)))
		}
	}
	expect(t, k.Expire(ctx, topology.Forever), `"n":9}`)
}
