package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A record is one NATS message. The leader could do nothing with one that is too
// large, so its reasons are cut short, and a submit allows for the worst.
const (
	rejectionSize = 2000
	reasonSize    = 700
	fullReasons   = 30
	mostLeavers   = 100
	// reserve is for the reasons, and for what does not grow with a topology.
	reserve = 64 << 10

	taskSize    = len(`"",`) + 64 // the longest name of a worker
	memberSize  = len(`{"name":"","holder":""},`) + 64 + 22
	mostMembers = 1000
)

// fits refuses a revision whose Topology or Assignment might exceed limit.
func (r *Revision) fits(limit int) error {
	tasks, assignment := 0, 0
	for _, c := range r.Components {
		tasks += c.Tasks
		placement := len(`"":[],`) + len(c.Ref) + c.Tasks*taskSize
		assignment += placement
		if c.Stateful { // it can be in a WarmUp too
			assignment += placement
		}
		if c.OnHost {
			assignment += len(c.Ref) + taskSize
		}
	}
	assignment += min(tasks, mostMembers) * memberSize
	components, _ := json.Marshal(r.Components) // always encodes
	if size := reserve + max(assignment, 2*len(components)); size > limit {
		return fmt.Errorf("%s is too large for a fleet: the record of its %d tasks in %d components may take %d KiB, and NATS carries %d; split it, or lower its parallelism",
			r.Spec.Name, tasks, len(r.Components), size>>10+1, limit>>10)
	}
	return nil
}

// abridge cuts the reasons why components are unplaced, all but the first few to
// the room of one task.
func abridge(unplaced map[string]string) {
	for i, ref := range slices.Sorted(maps.Keys(unplaced)) {
		size := reasonSize
		if i >= fullReasons {
			size = taskSize - len(`"\"\"…",`)
		}
		unplaced[ref] = clip(unplaced[ref], size)
	}
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
