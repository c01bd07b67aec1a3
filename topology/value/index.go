package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"
	"unsafe"
)

// index says where the members of a message are, so that a lookup need not scan for them.
// The pass that validates the message writes it, and it shares one allocation with the text:
//
//	indexTag, the number of entries, the entries, {"body": the message }
//
// Each member that a path of names leads to has an entry, in the order in which they end, so
// an object's entry follows those of its members. The last entry is for the message itself.
//
// An object that Gale builds has an index too. It is its own message, with no text around it, and
// only its own members have entries. An object without entries for its members is scanned.
type index []byte

const (
	indexTag    = 0 // no JSON starts with it
	headerBytes = 3
	// An entry has 24 bits for where a member's name starts, 24 for where its value ends, and 16
	// for the number of entries within that value. Both places count from the message's start,
	// except that the message's own entry starts with the length of the text before it.
	entryBytes = 8
	// A message above one of these limits has no index.
	maxIndexedBytes, maxEntries = 1 << 23, 1<<16 - 1
)

// AppendIndexed appends the JSON in data as a member's value. dst[start:] is the text that
// leads up to it, such as {"body":, and an index of data is put before that. The caller closes
// the objects that are open, with no name twice in one, and gives the result to [Indexed].
// If data is not JSON, or is unusual, it returns false and leaves the rest to [AppendParsed].
func AppendIndexed(dst []byte, start int, data []byte) (_ []byte, ok bool) {
	opening, data := dst[start:], bytes.TrimRight(data, "\n")
	members := append(index(dst[len(dst):]), indexTag, 0, 0) // in the spare room of dst, while that lasts
	if len(opening)+len(data) > maxIndexedBytes || !utf8.Valid(data) || !surelyValid(data, &members) || members.count() >= maxEntries {
		return dst, false
	}
	members.add(len(opening), len(data), 0)
	binary.LittleEndian.PutUint16(members[1:], uint16(members.count()))
	return append(append(dst[:start], append(members, opening...)...), data...), true
}

// leastIndexed is the size below which scanning an object costs less than giving it an index.
const leastIndexed = 48

// indexBytes returns the size of the index for an object that is being built, or zero if it gets none.
func indexBytes(members, size int) int {
	if size < leastIndexed || size > maxIndexedBytes || members >= maxEntries {
		return 0
	}
	return headerBytes + (members+1)*entryBytes
}

// withIndex takes over data, which is room for an index and then an object without spaces. starts
// says where in that object each member's name begins.
func withIndex(data []byte, room int, starts []int) Value {
	text := unsafe.String(&data[room], len(data)-room)
	if room == 0 || len(text) > maxIndexedBytes {
		return Value{raw: text}
	}
	members := append(index(data[:0]), indexTag, 0, 0)
	for i, start := range starts {
		next := len(text)
		if i+1 < len(starts) {
			next = starts[i+1]
		}
		members.add(start, next-len(","), i)
	}
	members.add(0, len(text), 0)
	return Value{text, math.Copysign(0, -1)}
}

// BuiltObject is [Trusted] for a copy of text, which is an object without spaces between its members.
// starts says where each member's name begins, so that later lookups need not scan for it.
func BuiltObject(text []byte, starts []int) Value {
	room := indexBytes(len(starts), len(text))
	data := make([]byte, room+len(text))
	copy(data[room:], text)
	return withIndex(data, room, starts)
}

// Indexed is [Trusted] for text that may start with what [AppendIndexed] appended.
func Indexed(text string) Value {
	if text == "" || text[0] != indexTag {
		return Trusted(text)
	}
	entries := int(binary.LittleEndian.Uint16([]byte(text[1:headerBytes])))
	return Value{text[headerBytes+entries*entryBytes:], math.Copysign(0, -1)}
}

func (x *index) count() int {
	if x == nil {
		return 0
	}
	return len(*x) / entryBytes
}

// add records a member that has ended. When it started, the index had that count.
func (x *index) add(start, end, count int) {
	if x != nil {
		*x = binary.LittleEndian.AppendUint64(*x, uint64(start)<<40|uint64(end)<<16|uint64(x.count()-count))
	}
}

// entry reads the entry that is n before the text of an indexed value. The text keeps its whole
// allocation alive, and Indexed saw the entries in it.
func (v Value) entry(n int) (start, end, within int) {
	at := unsafe.Add(unsafe.Pointer(unsafe.StringData(v.raw)), -n*entryBytes)
	e := binary.LittleEndian.Uint64((*[entryBytes]byte)(at)[:])
	return int(e >> 40), int(e >> 16 & (1<<24 - 1)), int(e & (1<<16 - 1))
}

// followIndex follows as much of path as v's index covers. It returns the text that this
// leads to, or "" if a member is missing, and the rest of the path.
func (v Value) followIndex(path []string) (text string, rest []string) {
	if !math.Signbit(v.mark) {
		return v.JSON(), path
	}
	offset, end, within := v.entry(1)
	i, rest := 0, path
	if len(path) > 0 && offset == len(`{"":`)+len(path[0]) && plainlyNames(v.raw, 1, path[0]) { // as in {"body":
		i, rest = offset, path[1:]
	}
	for found := true; i != offset; rest = rest[1:] {
		if !found || i > offset || len(rest) == 0 || v.raw[i] != '{' {
			return v.raw, path // the path leads to what is around the message
		}
		i, found = nextMember(v.raw, i+1, rest[0])
	}
	message, start := v.raw[offset:], 0
	for n := 1; len(rest) > 0 && within > 0; rest = rest[1:] {
		if n, start = v.member(message, n+1, n+within, rest[0]); n == 0 {
			return "", nil
		}
		_, end, within = v.entry(n)
	}
	return message[start:end], rest
}

// member looks for a name in the entries from n to last, which are an object's members, last
// first, each with those within it. It returns the entry, or 0, and where the value starts.
func (v Value) member(message string, n, last int, name string) (entry, start int) {
	for n <= last {
		at, _, within := v.entry(n)
		if first := message[at+1]; name == "" || first == name[0] || first == '\\' { // most names differ at once
			// Another spelling of the name has a backslash where it first differs.
			same := plainPrefix(message, at, name)
			if next := message[at+1+same]; next == '"' && same == len(name) {
				return n, nextToken(message, at+len(`""`)+same)
			} else if next == '\\' {
				if end, same := readName(message, at, name); same {
					return n, nextToken(message, end)
				}
			}
		}
		n += 1 + within
	}
	return 0, 0
}
