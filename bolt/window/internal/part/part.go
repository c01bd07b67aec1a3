// Package part says which parts of a key's state hold what. The numbers are stored, so they
// must never change.
package part

// Span is the size of a range of parts, unless its comment gives another.
const Span = 1 << 56

// A window that is stored whole is at its own number, which is within Span of zero. Everything
// else has a range that begins at one of these.
const (
	// Head is the one part that says how far a key's sliding windows have come.
	Head = 1 << 58
	// Held has the tuples of sliding windows that must stay out of their slices for now.
	Held = 1 << 59
	// Slices has the tree of slices, with 2^52 parts for each level.
	Slices = 1 << 60
	// Timers has values that are stored only for the sake of their dues.
	Timers = 1 << 61
	// Chunks has the pieces of collected lists.
	Chunks = 1 << 62
	// Sets has the buckets of hash sets, in 2^60 parts.
	Sets = 3 << 61
	// Sessions has a Span for each level of sessions.
	Sessions = 1 << 63
	// Tallies has the distinct counts of sliding windows, in 2^61 parts.
	Tallies = 3 << 62
)
