package topology

import "github.com/galestream/gale/internal/turn"

// Address steers a tuple to certain tasks. The zero Address leaves that to the groupings.
type Address struct{ target int32 }

// ToTask addresses the task with that id, and no other; see [Plan.FirstTaskID]. Its bolt must
// subscribe to the stream with the direct grouping.
func ToTask(id int) Address { return Address{int32(turn.ByID + id)} }

// ByLot decides each shuffle in advance, so that the emitter knows the receivers. Of n tasks, the tuple
// goes to the one whose index is lot modulo n. Other groupings choose as they always do.
func ByLot(lot uint16) Address { return Address{turn.ByLot + int32(lot)} }

// Task is for the engine. It returns the address as the task of an emission.
func (a Address) Task() int {
	if a.target == 0 {
		return -1
	}
	return int(a.target)
}

// FirstTaskID returns the id of a component's first task. As in Storm, the tasks of a
// topology are numbered from 1, and those of one component follow each other.
func (p *Plan) FirstTaskID(ref string) int {
	id := 1
	for _, c := range p.Components {
		if c.Ref == ref {
			break
		}
		id += c.Parallelism
	}
	return id
}
