package value

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Equal reports whether two values mean the same: 1 equals 1.0, escapes in
// strings do not matter, and neither does the order of an object's members.
func Equal(a, b Value) bool {
	return a == b || a.Kind() == b.Kind() && bytes.Equal(a.AppendCanonical(nil), b.AppendCanonical(nil))
}

// AppendCanonical appends an encoding that is the same for equal values and
// differs for all others, also when several are appended one after another.
//
// Key hashes and tuple ids are computed from it, so it must never change.
func (v Value) AppendCanonical(dst []byte) []byte {
	switch v.Kind() {
	case KindNull:
		return append(dst, 'n')
	case KindBool:
		return append(dst, v.raw[0])
	case KindNumber:
		return appendCanonicalNumber(dst, v.raw)
	case KindString:
		return appendCanonicalText(dst, unquote(v.raw))
	case KindArray:
		dst = append(dst, '[')
		for _, element := range v.Elements() {
			dst = element.AppendCanonical(dst)
		}
		return append(dst, ']')
	}
	var members []Member
	for name, member := range v.Members() {
		members = append(members, Member{name, member})
	}
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	dst = append(dst, '{')
	for i, m := range members {
		if i+1 == len(members) || members[i+1].Name != m.Name {
			dst = m.Value.AppendCanonical(appendCanonicalText(dst, m.Name))
		}
	}
	return append(dst, '}')
}

func appendCanonicalText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(append(dst, 's'), uint64(len(text))), text...)
}

// appendCanonicalNumber writes the sign, the significant digits and the power
// of ten. It works on the text, so no size or precision is lost.
func appendCanonicalNumber(dst []byte, number string) []byte {
	number, negative := strings.CutPrefix(number, "-")
	exponent := ""
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		number, exponent = number[:e], number[e+1:]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	dst = append(dst, 'd')
	if significant == "" {
		return append(dst, ';')
	}
	if negative {
		dst = append(dst, '-')
	}
	dst = append(append(dst, significant...), 'e')
	shift := int64(len(digits) - len(significant) - len(fraction))
	if exponent == "" {
		return append(strconv.AppendInt(dst, shift, 10), ';')
	}
	const longestSum = 100 // digits; summing a longer exponent takes quadratic time
	if len(exponent) > longestSum {
		return append(strconv.AppendInt(append(append(dst, exponent...), ','), shift, 10), ';')
	}
	power, _ := new(big.Int).SetString(exponent, 10)
	return append(power.Add(power, big.NewInt(shift)).Append(dst, 10), ';')
}
