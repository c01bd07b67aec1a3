package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func TestLongDivisionAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(digits int) int64 {
		n := 1 + random.Int64N(int64(math.Pow10(1+random.IntN(digits))))
		return []int64{n, max(n/1000*1000, 1), 1 << (n % 50)}[random.IntN(3)]
	}
	for range 20_000 {
		units, scale, n := upTo(18)*int64(1-2*random.IntN(2)), random.IntN(17), upTo(16)
		want, err := appendMean(nil, apd.New(units, int32(-scale)), n)
		if got := appendShortMean(nil, units, scale, n); err != nil || string(got) != string(want) {
			t.Fatalf("%de-%d / %d is %s, and should be %s (%v)", units, scale, n, got, want, err)
		}
	}
}
