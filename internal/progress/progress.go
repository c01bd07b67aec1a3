// Package progress says how far the sources of a topology have come, as seen from
// each place downstream of them.
//
// A source is a task that starts trees: a spout's, or one that sends what it has
// stored. What a spout says is true of the first store on each path. That store
// passes it on once all that it held at the time is done.
//
// The package has no clock, no lock and no goroutine.
package progress

import "github.com/galestream/gale/topology"

// A state store's track lasts for one start, and only those have this bit.
const storeBit = 1 << 63

// NewStoreTrack returns a fresh id for the track of a state store's outputs.
func NewStoreTrack() uint64 { return topology.NewID().Lo | storeBit }

// OfStore reports whether a track is a state store's.
func OfStore(track uint64) bool { return track&storeBit != 0 }

// SpoutTrack makes any number the id of a spout's track.
func SpoutTrack(n uint64) uint64 { return max(n&^storeBit, 1) }

// Level is how near a source is to its end.
type Level uint8

const (
	// Reading: more may come.
	Reading Level = iota
	// Drained: its messages are over and done. A spout's end tuple is still to come.
	Drained
	// Ended: that is done too.
	Ended
)

// Report is what a source says of itself at one moment. It is never changed.
type Report struct {
	// Source is its number, and Seq rises with each of its reports.
	Source uint32
	Seq    uint64
	// At is when it was made, in Unix milliseconds by the source's clock.
	At    int64
	Level Level
	// Stopped says that it will start no more trees before a restart, and has none left.
	Stopped bool
	// CaughtUp says that all that a spout's source held at the start is done. Only one
	// whose rows a table waits for says so.
	CaughtUp bool
	// Settled says that Tracks are all that it has, as they are not during a rebalance.
	Settled bool
	Tracks  []topology.Track
	// Watermark is set by a bolt that goes by event time: what it emits from now on
	// has no earlier time. Otherwise it is [topology.Beginning].
	Watermark int64
}
