package watermark

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/galestream/gale/topology"
)

const version = 2

// reading is what one member tells the others.
type reading struct {
	head
	entries []entry // in the order of their tracks
}

type head struct {
	Version uint8
	// Settled says that every source is heard, and knows its tracks.
	Settled bool
	Latest  int64
}

// entry is one track at one member.
type entry struct {
	Track uint64
	// Time is the greatest that has counted, at Position, and Quiet how long no tuple has come.
	Position    uint64
	Time, Quiet int64
	// Out says that it holds nothing back, however short its quiet.
	Out bool
}

func byTrack(a, b entry) int { return cmp.Compare(a.Track, b.Track) }

func (r reading) encode() []byte {
	// Append fails only for a type without a fixed size.
	data, _ := binary.Append(nil, binary.LittleEndian, r.head)
	data, _ = binary.Append(data, binary.LittleEndian, r.entries)
	return data
}

func decode(data []byte) (r reading, err error) {
	if len(data) > 0 && data[0] != version {
		return r, fmt.Errorf("a watermark reading has version %d, and this release reads version %d", data[0], version)
	}
	n, err := binary.Decode(data, binary.LittleEndian, &r.head)
	size := binary.Size(entry{})
	if err != nil || (len(data)-n)%size != 0 {
		return r, fmt.Errorf("a watermark reading of %d bytes is cut short", len(data))
	}
	r.entries = make([]entry, (len(data)-n)/size)
	_, err = binary.Decode(data[n:], binary.LittleEndian, r.entries)
	return r, err
}

// view is the readings of all members as one.
type view struct {
	settled bool
	// active says that some track holds the watermark, and least is the least time of those.
	active bool
	least  int64
	// quiet is the least of the tracks that are left out.
	quiet int64
}

func combine(readings map[int]reading, members int, idle int64) *view {
	type combined struct {
		entry
		members int
	}
	v := &view{settled: len(readings) >= members, least: topology.Forever, quiet: topology.Forever}
	tracks := map[uint64]combined{}
	for _, r := range readings {
		v.settled = v.settled && r.Settled
		for _, e := range r.entries {
			c, ok := tracks[e.Track]
			if ok {
				e.Time, e.Quiet, e.Out = max(e.Time, c.Time), min(e.Quiet, c.Quiet), e.Out && c.Out
			}
			tracks[e.Track] = combined{e, c.members + 1}
		}
	}
	for _, c := range tracks {
		if c.Out || c.Quiet >= idle && c.members == len(readings) {
			v.quiet = min(v.quiet, c.Quiet)
		} else {
			v.active, v.least = true, min(v.least, c.Time)
		}
	}
	if v.quiet == topology.Forever {
		v.quiet = 0
	}
	return v
}
