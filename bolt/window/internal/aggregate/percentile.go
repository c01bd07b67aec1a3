package aggregate

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{
		Name: "percentile", Takes: expr.AsNumber, Options: []string{"at"},
		New: func(o Options) Accumulator {
			return &percentile{at: o.At, sketch: ddsketch.NewDDSketchFromStoreProvider(bins, store.BufferedPaginatedStoreConstructor)}
		},
	})
}

const (
	// binRatio is that of the bounds of a bin. So any number in a bin is within 1% of all the others.
	binRatio = 1.0099
	// mostMagnitude bounds the values and their inverses, and with that the number of bins.
	mostMagnitude = 1e100
	// mostSketchBytes is more than a sketch takes that uses them all.
	mostSketchBytes = 1 << 20
)

var bins, _ = mapping.NewLogarithmicMappingWithGamma(binRatio, 0)

// percentile is a DDSketch, which counts values in bins of logarithmic width. It is stored as
// [least, greatest, the library's encoding in base64], or as null while it is empty.
type percentile struct {
	at              float64
	sketch          *ddsketch.DDSketch
	n               int64
	least, greatest operand
}

func (p *percentile) Load(stored value.Value) error {
	var least, greatest, encoded value.Value
	Unpack(stored, &least, &greatest, &encoded)
	p.sketch.Clear()
	p.n, p.least, p.greatest = 0, operandOf(least), operandOf(greatest)
	if stored.IsNull() {
		return nil
	}
	data, err := base64.RawStdEncoding.DecodeString(encoded.Plain())
	if err != nil || p.sketch.DecodeAndMergeWith(data) != nil {
		return errDamaged
	}
	p.n = int64(p.sketch.GetCount())
	return nil
}

func (p *percentile) AppendStored(dst []byte) []byte {
	if p.n == 0 {
		return append(dst, "null"...)
	}
	var data []byte
	p.sketch.Encode(&data, true)
	dst = append(p.least.append(append(dst, '[')), ',')
	dst = append(p.greatest.append(dst), ',')
	return append(appendBase64(dst, data), ']')
}

func (p *percentile) Try(in *Input) (Size, error) {
	size := Size{numberBytes + int(min(16*p.n, mostSketchBytes)), mostDigits}
	if in.Value.IsNull() || in.operand.short {
		return size, nil
	}
	f, ok := in.Value.Float()
	if magnitude := math.Abs(f); !ok || magnitude > mostMagnitude || magnitude < 1/mostMagnitude && !in.operand.decimal().IsZero() {
		return size, fmt.Errorf("percentile takes zero, and numbers of a magnitude from %g to %g", 1/mostMagnitude, mostMagnitude)
	}
	return size, nil
}

func (p *percentile) Add(in *Input, _ *Store) bool {
	f, _ := in.Value.Float()
	_ = p.sketch.Add(f) // Try has refused what the sketch would
	p.widen(1, &in.operand, &in.operand)
	return true
}

func (p *percentile) Merge(other Accumulator, _ *Store) {
	if later := other.(*percentile); later.n > 0 {
		_ = p.sketch.MergeWith(later.sketch) // all have the same bins
		p.widen(later.n, &later.least, &later.greatest)
	}
}

// widen counts more values, which lie between these two.
func (p *percentile) widen(n int64, least, greatest *operand) {
	if p.n == 0 || least.compare(&p.least) < 0 {
		p.least = *least
	}
	if p.n == 0 || greatest.compare(&p.greatest) > 0 {
		p.greatest = *greatest
	}
	p.n += n
}

// AppendResult goes by the nearest rank: the least value that at least that percentage do not exceed.
func (p *percentile) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	// The factor keeps a product that should be whole, such as 99.9% of 1,000, from being rounded up.
	rank := math.Ceil(p.at / 100 * float64(p.n) * (1 - 1e-14))
	negatives := p.sketch.GetNegativeValueStore().TotalCount()
	var result float64
	switch notPositive := negatives + p.sketch.GetZeroCount(); {
	case rank <= 1:
		return p.least.append(dst), nil
	case rank >= float64(p.n):
		return p.greatest.append(dst), nil
	case rank <= negatives:
		result = -roundest(p.sketch.GetNegativeValueStore().KeyAtRank(negatives - rank))
	case rank > notPositive:
		result = roundest(p.sketch.GetPositiveValueStore().KeyAtRank(rank - notPositive - 1))
	}
	least, _ := p.least.written.Float()
	greatest, _ := p.greatest.written.Float()
	return strconv.AppendFloat(dst, min(max(result, least), greatest), 'f', -1, 64), nil
}

// roundest returns the number in a bin that has the fewest digits, so that 200 comes out as 200.
func roundest(bin int) float64 {
	var text [32]byte
	for digits := 0; ; digits++ {
		rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], bins.Value(bin), 'e', digits, 64)), 64)
		if bins.Index(rounded) == bin {
			return rounded
		}
	}
}
