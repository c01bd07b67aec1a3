package value

import (
	"bytes"
	"encoding/binary"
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
	dst, _ = appendCanonical(dst, v.JSON(), 0, 0, nil)
	return dst
}

// An object is read twice: for its names, and then in their order. From this
// many objects down the first reading uses an index, or a value that is both
// deep and large would take quadratic time.
const indexFromDepth = 8

// appendCanonical encodes the value that starts at s[i], and returns where it ends.
func appendCanonical(dst []byte, s string, i, depth int, ends map[int]int) (_ []byte, end int) {
	switch s[i] {
	case '{':
		return appendCanonicalObject(dst, s, i, depth, ends)
	case '[':
		dst = append(dst, '[')
		for i = nextToken(s, i+1); s[i] != ']'; i = nextToken(s, end) {
			dst, end = appendCanonical(dst, s, i, depth, ends)
		}
		return append(dst, ']'), i + 1
	}
	end = valueEnd(s, i)
	switch s[i] {
	case 'n', 't', 'f':
		return append(dst, s[i]), end
	case '"':
		return appendCanonicalText(dst, unquote(s[i:end])), end
	}
	return appendCanonicalNumber(dst, s[i:end]), end
}

func appendCanonicalObject(dst []byte, s string, i, depth int, ends map[int]int) (_ []byte, end int) {
	if depth == indexFromDepth {
		ends = containerEnds(s, i)
	}
	type member struct {
		name  string
		start int
	}
	members := make([]member, 0, 8)
	for i = nextToken(s, i+1); s[i] == '"'; i = nextToken(s, end) {
		nameEnd := stringEnd(s, i)
		start := nextToken(s, nameEnd)
		members = append(members, member{unquote(s[i:nameEnd]), start})
		if end = ends[start]; end == 0 {
			end = valueEnd(s, start)
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	dst = append(dst, '{')
	for n, m := range members {
		if n+1 == len(members) || members[n+1].name != m.name {
			dst, _ = appendCanonical(appendCanonicalText(dst, m.name), s, m.start, depth+1, ends)
		}
	}
	return append(dst, '}'), i + 1
}

// containerEnds maps the start of each object and array within the one at s[i]
// to its end. It leaves out those that are quick to read again.
func containerEnds(s string, i int) map[int]int {
	const quick = 64 // bytes
	ends := map[int]int{}
	var open []int
	for ; ; i++ {
		switch s[i] {
		case '"':
			i = stringEnd(s, i) - 1
		case '{', '[':
			open = append(open, i)
		case '}', ']':
			if start := open[len(open)-1]; i-start > quick {
				ends[start] = i + 1
			}
			if open = open[:len(open)-1]; len(open) == 0 {
				return ends
			}
		}
	}
}

func appendCanonicalText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(append(dst, 's'), uint64(len(text))), text...)
}

// appendCanonicalNumber writes the sign, the significant digits and the power
// of ten. It works on the text, so no size or precision is lost.
func appendCanonicalNumber(dst []byte, number string) []byte {
	number, negative := strings.CutPrefix(number, "-")
	digits, fraction, exponent := number, "", ""
	for i := range len(number) {
		if c := number[i]; c == '.' {
			digits, fraction = number[:i], number[i+1:]
		} else if c > '9' {
			exponent = number[i+1:]
			digits, fraction, _ = strings.Cut(number[:i], ".")
			break
		}
	}
	digits = strings.TrimLeft(digits+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	dst = append(dst, 'd')
	if significant == "" {
		return append(dst, ';')
	}
	if negative {
		dst = append(dst, '-')
	}
	dst = append(append(dst, significant...), 'e')
	return append(appendSum(dst, exponent, int64(len(digits)-len(significant)-len(fraction))), ';')
}

// appendSum adds a small number to an integer of any length, which may be empty. Unlike math/big it
// takes linear time.
func appendSum(dst []byte, integer string, small int64) []byte {
	if integer == "" {
		return strconv.AppendInt(dst, small, 10)
	}
	if n, err := strconv.ParseInt(integer, 10, 62); err == nil {
		return strconv.AppendInt(dst, n+small, 10)
	}
	if integer[0] == '-' { // the integer is far larger than small, so its sign stays
		dst, small = append(dst, '-'), -small
	}
	digits := []byte("0" + strings.TrimLeft(integer, "+-"))
	for i, carry := len(digits)-1, small; carry != 0; i-- {
		sum := int64(digits[i]-'0') + carry
		digit := (sum%10 + 10) % 10
		digits[i], carry = '0'+byte(digit), (sum-digit)/10
	}
	return append(dst, bytes.TrimLeft(digits, "0")...)
}
