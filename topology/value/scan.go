package value

import (
	"iter"
	"strconv"
	"strings"
)

// Members iterates over an object's members in written order, repeated names
// included. Any other kind has none.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != KindObject {
			return
		}
		s := v.raw
		for i := nextToken(s, 1); s[i] == '"'; {
			nameEnd := stringEnd(s, i)
			start := nextToken(s, nameEnd)
			end := valueEnd(s, start)
			if !yield(unquote(s[i:nameEnd]), Trusted(s[start:end])) {
				return
			}
			i = nextToken(s, end)
		}
	}
}

// Elements iterates over an array. Any other kind has no elements.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != KindArray {
			return
		}
		s := v.raw
		for n, i := 0, nextToken(s, 1); s[i] != ']'; n++ {
			end := valueEnd(s, i)
			if !yield(n, Trusted(s[i:end])) {
				return
			}
			i = nextToken(s, end)
		}
	}
}

// Lookup returns an object's member. Of a repeated name the last counts, as in
// jq and JavaScript.
func (v Value) Lookup(name string) (found Value, ok bool) {
	for n, member := range v.Members() {
		if n == name {
			found, ok = member, true
		}
	}
	return found, ok
}

// Get follows member names down from v, and returns null if one is missing. In
// an array, a name of digits is an index.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		if v.Kind() == KindArray {
			v = v.element(name)
		} else {
			v, _ = v.Lookup(name)
		}
	}
	return v
}

func (v Value) element(digits string) Value {
	if want, err := strconv.Atoi(digits); err == nil {
		for i, element := range v.Elements() {
			if i == want {
				return element
			}
		}
	}
	return Null
}

// The functions below only find boundaries in text that is known to be valid.

func nextToken(s string, i int) int {
	for s[i] == ',' || s[i] == ':' || s[i] <= ' ' {
		i++
	}
	return i
}

func stringEnd(s string, open int) int {
	for i := open + 1; ; {
		i += strings.IndexByte(s[i:], '"') + 1
		backslashes := 0
		for s[i-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}

func valueEnd(s string, i int) int {
	switch s[i] {
	case '"':
		return stringEnd(s, i)
	case '{', '[':
		for depth := 0; ; {
			switch s[i] {
			case '"':
				i = stringEnd(s, i)
				continue
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
			i++
		}
	}
	for s[i] != ',' && s[i] != '}' && s[i] != ']' && s[i] > ' ' {
		i++
	}
	return i
}
