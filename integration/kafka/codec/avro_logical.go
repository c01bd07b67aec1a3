package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"

	"github.com/galestream/gale/topology/value"
)

// logicalType converts between a value and the underlying type's Go form. Each
// also writes a value of the underlying type, which is how defaults are given.
type logicalType interface {
	appendJSON(dst []byte, native any) ([]byte, error)
	native(v value.Value) (any, error)
}

const (
	day         = 24 * time.Hour
	localLayout = "2006-01-02T15:04:05.999999999"
	clockLayout = "15:04:05.999999999"
)

var timeTypes = map[string]timeType{
	"date":                   {time.DateOnly, day, 32},
	"time-millis":            {clockLayout, time.Millisecond, 32},
	"time-micros":            {clockLayout, time.Microsecond, 64},
	"timestamp-millis":       {time.RFC3339Nano, time.Millisecond, 64},
	"timestamp-micros":       {time.RFC3339Nano, time.Microsecond, 64},
	"timestamp-nanos":        {time.RFC3339Nano, time.Nanosecond, 64},
	"local-timestamp-millis": {localLayout, time.Millisecond, 64},
	"local-timestamp-micros": {localLayout, time.Microsecond, 64},
	"local-timestamp-nanos":  {localLayout, time.Nanosecond, 64},
}

// logicalOf returns nil for a type that is read as its underlying one.
func logicalOf(n *avro.SchemaNode) logicalType {
	switch t, isTime := timeTypes[n.LogicalType]; {
	case !n.OkLogicalType():
		return nil
	case isTime:
		return t
	case n.LogicalType == "decimal" && n.Scale <= maxDigits:
		return decimalType{n.Precision, n.Scale, n.Size}
	case n.LogicalType == "big-decimal":
		return bigDecimalType{}
	case n.LogicalType == "uuid" && n.Type == atype.Fixed:
		return uuidType{}
	}
	return nil
}

// timeType is a count of units since the epoch, or since midnight.
type timeType struct {
	layout string
	unit   time.Duration
	bits   int
}

// format returns false for a count that the layout cannot show.
func (t timeType) format(count int64) (string, bool) {
	var seconds, nanos int64
	if t.unit == day {
		seconds = count * int64(day/time.Second)
	} else {
		perSecond := int64(time.Second / t.unit)
		seconds, nanos = count/perSecond, count%perSecond*int64(t.unit)
	}
	at := time.Unix(seconds, nanos).UTC()
	if t.layout == clockLayout {
		return at.Format(t.layout), count >= 0 && count < int64(day/t.unit)
	}
	return at.Format(t.layout), at.Year() >= 0 && at.Year() <= 9999
}

func (t timeType) appendJSON(dst []byte, native any) ([]byte, error) {
	count, _ := native.(int64)
	if small, ok := native.(int32); ok {
		count = int64(small)
	}
	if text, ok := t.format(count); ok {
		return value.AppendString(dst, text), nil
	}
	return strconv.AppendInt(dst, count, 10), nil
}

func (t timeType) native(v value.Value) (any, error) {
	count, err := t.count(v)
	if t.bits == 32 {
		return int32(count), err
	}
	return count, err
}

func (t timeType) count(v value.Value) (int64, error) {
	if v.Kind() == value.KindNumber {
		return intOf(v, t.bits)
	}
	at, err := time.Parse(t.layout, v.Plain())
	if err != nil {
		example, _ := t.format(0)
		return 0, mismatch("a time such as "+example, v)
	}
	if t.layout == clockLayout {
		at = at.AddDate(1970, 0, 0)
	}
	count := big.NewInt(at.Unix())
	count.Mul(count, big.NewInt(int64(time.Second))).Add(count, big.NewInt(int64(at.Nanosecond())))
	if _, rest := count.QuoRem(count, big.NewInt(int64(t.unit)), new(big.Int)); rest.Sign() != 0 {
		return 0, mismatch(fmt.Sprintf("a time that is no finer than %v", t.unit), v)
	}
	if !count.IsInt64() {
		return 0, mismatch("a time between the years 1678 and 2262", v)
	}
	return count.Int64(), nil
}

// decimalType has the size 0 unless it is a fixed.
type decimalType struct{ precision, scale, size int }

func (d decimalType) appendJSON(dst []byte, native any) ([]byte, error) {
	return appendDecimal(dst, native.([]byte), min(d.precision, maxDigits), d.scale)
}

func (d decimalType) native(v value.Value) (any, error) {
	if v.IsBytes() {
		if d.size > 0 {
			return fixedOf(v, d.size)
		}
		return bytesOf(v)
	}
	unscaled, ok := scaled(unquoted(v), d.scale)
	if !ok || len(strings.TrimPrefix(unscaled.String(), "-")) > d.precision {
		return nil, mismatch(fmt.Sprintf("a number with at most %d digits before the point and %d after it", d.precision-d.scale, d.scale), v)
	}
	return twosComplement(unscaled, d.size), nil
}

// bigDecimalType holds its unscaled digits as Avro bytes, and then its scale as an int.
type bigDecimalType struct{}

func (bigDecimalType) appendJSON(dst []byte, native any) ([]byte, error) {
	data := native.([]byte)
	if size, n := binary.Varint(data); n > 0 && size >= 0 && size < int64(len(data)-n) {
		unscaled, rest := data[n:][:size], data[n:][size:]
		if scale, n := binary.Varint(rest); n == len(rest) && -maxDigits <= scale && scale <= maxDigits {
			return appendDecimal(dst, unscaled, maxDigits, int(scale))
		}
	}
	return nil, errors.New("it is not a valid big-decimal, or its scale is too large")
}

func (bigDecimalType) native(v value.Value) (any, error) {
	if v.IsBytes() {
		return bytesOf(v)
	}
	number := unquoted(v)
	if number.Kind() != value.KindNumber || checkDigits(number.JSON()) != nil {
		return nil, mismatch(fmt.Sprintf("a number of at most %d digits", maxDigits), v)
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(number.JSON()), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power) // none is 0
	unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
	data := twosComplement(unscaled, 0)
	return binary.AppendVarint(append(binary.AppendVarint(nil, int64(len(data))), data...), int64(len(fraction)-exponent)), nil
}

func appendDecimal(dst, data []byte, precision, scale int) ([]byte, error) {
	if len(data) > maxDigits {
		return nil, errTooLong
	}
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		dst = append(dst, '-')
	}
	text := n.Abs(n).String()
	switch {
	case len(text) > precision:
		return nil, fmt.Errorf("the decimal has more than %d digits", precision)
	case scale < 0:
		return fmt.Appendf(dst, "%se%d", text, -scale), nil
	case scale == 0:
		return append(dst, text...), nil
	}
	text = strings.Repeat("0", max(0, scale+1-len(text))) + text
	return fmt.Appendf(dst, "%s.%s", text[:len(text)-scale], text[len(text)-scale:]), nil
}

// twosComplement returns n in as few bytes as hold it, and at least size.
func twosComplement(n *big.Int, size int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, max(size, n.BitLen()/8+1)))
	}
	data := twosComplement(new(big.Int).Not(n), size)
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}

type uuidType struct{}

func (uuidType) appendJSON(dst []byte, native any) ([]byte, error) {
	return value.AppendString(dst, uuid.UUID(native.([]byte)).String()), nil
}

func (uuidType) native(v value.Value) (any, error) {
	if v.IsBytes() {
		return fixedOf(v, len(uuid.UUID{}))
	}
	text, _ := v.Text()
	id, err := uuid.Parse(text)
	if err != nil {
		return nil, mismatch("a UUID", v)
	}
	return id[:], nil
}
