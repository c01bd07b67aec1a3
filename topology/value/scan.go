package value

import (
	"iter"
	"math"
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
	if v.Kind() != KindObject {
		return Null, false
	}
	return v.Find(name)
}

// Has reports whether an object has a member of that name.
func (v Value) Has(name string) bool {
	_, ok := v.Lookup(name)
	return ok
}

// Lacks returns the first of some names that an object has no member for, or "". It is quickest
// for names that are in the object's order.
func (v Value) Lacks(names []string) string {
	if s := v.raw; v.Kind() == KindObject && !math.Signbit(v.mark) {
		for i := 1; len(names) > 0; i = valueEnd(s, i) {
			var found bool
			if i, found = nextMember(s, i, names[0]); !found {
				break
			} else if names = names[1:]; len(names) == 0 {
				return ""
			}
		}
	}
	for _, name := range names {
		if !v.Has(name) {
			return name
		}
	}
	return ""
}

// Get follows member names down from v, and returns null if one is missing. In
// an array, a name of digits is an index.
func (v Value) Get(path ...string) Value {
	found, _ := v.Find(path...)
	return found
}

// Find is [Value.Get] that tells a member which is missing from one that is null.
func (v Value) Find(path ...string) (found Value, ok bool) {
	if len(path) == 0 {
		return v, true
	}
	text, rest := v.followIndex(path)
	if len(rest) > 0 {
		text, _ = scan(text, 0, rest)
	}
	return Trusted(text), text != ""
}

// scan returns the text at path within the value that starts at s[i], or "", and how far it read.
func scan(s string, i int, path []string) (text string, read int) {
	switch {
	case len(path) == 0:
		read = valueEnd(s, i)
		return s[i:read], read
	case s[i] == '{':
		first, found := nextMember(s, i+1, path[0])
		if !found {
			return "", first
		}
		if text, read = scan(s, first, path[1:]); !mayName(s[read:], path[0]) {
			return text, read
		}
		last := first
		for i = first; found; i, found = nextMember(s, valueEnd(s, i), path[0]) {
			last = i
		}
		if last != first {
			text, _ = scan(s[:i], last, path[1:])
		}
		return text, i
	case s[i] == '[':
		skip, err := strconv.ParseUint(path[0], 10, 64)
		for i = nextToken(s, i+1); err == nil && s[i] != ']'; i, skip = nextToken(s, valueEnd(s, i)), skip-1 {
			if skip == 0 {
				return scan(s, i, path[1:])
			}
		}
	}
	return "", i
}

// nextMember returns where the value of an object's next member of that name starts, or
// else where the object ends. The search starts at s[i], which is between two members.
func nextMember(s string, i int, name string) (_ int, found bool) {
	for i = nextToken(s, i); s[i] == '"'; i = nextToken(s, valueEnd(s, i)) {
		end, same := readName(s, i, name)
		if i = nextToken(s, end); same {
			return i, true
		}
	}
	return i + 1, false
}

// readName returns where the name at s[open] ends, and whether it spells want. Names are
// short, so a loop beats the call that stringEnd makes.
func readName(s string, open int, want string) (end int, same bool) {
	escaped := false
	for end = open + 1; s[end] != '"'; end++ {
		if s[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if escaped {
		return end + 1, unquote(s[open:end+1]) == want
	}
	return end + 1, s[open+1:end] == want
}

// plainlyNames reports whether the name at s[open] is want, written without escapes. It is
// small enough to be inlined, which spares the usual lookup the calls of [readName].
func plainlyNames(s string, open int, want string) bool {
	return plainPrefix(s, open, want) == len(want) && s[open+1+len(want)] == '"'
}

// plainPrefix returns how many bytes of want the name at s[open] starts with, before any escape.
func plainPrefix(s string, open int, want string) int {
	for i := range len(want) {
		if c := s[open+1+i]; c != want[i] || c == '"' || c == '\\' {
			return i
		}
	}
	return len(want)
}

// mayName reports whether s may have a member of that name. A search for the name's
// text rules that out in much less time than reading each member would take.
func mayName(s, name string) bool {
	if len(s) <= len(name) { // as after an object's last member
		return false
	}
	for rest := s; ; {
		at := strings.Index(rest, name)
		if at < 0 || at+len(name) == len(rest) {
			return strings.IndexByte(s, '\\') >= 0
		} else if rest[at+len(name)] == '"' {
			return true
		}
		rest = rest[at+1:]
	}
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
		return containerEnd(s, i)
	}
	for i < len(s) && s[i] != ',' && s[i] != '}' && s[i] != ']' && s[i] > ' ' {
		i++
	}
	return i
}

// containerEnd jumps from one bracket of the container's own kind to the next, since the
// searches take many bytes a step. The quotes between tell whether a bracket is in a string.
func containerEnd(s string, i int) int {
	opener, closer, nextCloser := s[i], s[i]+2, 0
	for depth := 1; ; {
		i++
		if nextCloser < i {
			nextCloser = i + strings.IndexByte(s[i:], closer)
		}
		bracket := nextCloser
		if at := strings.IndexByte(s[i:nextCloser], opener); at >= 0 {
			bracket = i + at
		}
		quoted := strings.Count(s[i:bracket], `"`)%2 == 1
		for between := s[i:bracket]; ; {
			at := strings.IndexByte(between, '\\')
			if at < 0 || at+1 == len(between) {
				break
			}
			quoted, between = quoted != (between[at+1] == '"'), between[at+2:]
		}
		switch i = bracket; {
		case quoted:
			i = stringEnd(s, i) - 1
		case s[i] == opener:
			depth++
		default:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
}
