package shell

import (
	"fmt"
	"strconv"

	"github.com/galestream/gale/integration/multilang"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	heartbeat = `{"id":"heartbeat","comp":null,"stream":"__heartbeat","task":-1,"tuple":[]}` + multilang.End
	// tickID is the id of every tick. A child may acknowledge a tick or anchor to it at any time, or never.
	tickID = "tick"
)

// encoder writes tuples as multilang frames.
type encoder struct {
	task   *topology.Task
	own    *topology.Component
	inputs map[topology.Port]*input
}

type input struct {
	// head is the JSON between a frame's id and its first value.
	head string
	// fields is nil if the stream declares none. The values are then in the order of the tuple's members.
	fields []string
}

func newEncoder(task *topology.Task) *encoder {
	return &encoder{task: task, own: task.Plan.Component(task.Component), inputs: map[topology.Port]*input{}}
}

func (e *encoder) input(from topology.Port) *input {
	if e.inputs[from] == nil {
		// A tuple does not say which task has sent it, so each is given as from the first.
		head := fmt.Sprintf(`","comp":%s,"stream":%s,"task":%d,"tuple":[`, value.String(from.Component), value.String(from.Stream), e.task.Plan.FirstTaskID(from.Component))
		e.inputs[from] = &input{head, multilang.InputFields(e.task.Plan, e.own, from)}
	}
	return e.inputs[from]
}

func (e *encoder) append(out []byte, j *job) []byte {
	if j.isTick {
		return e.appendTick(out)
	}
	in := e.input(*j.from)
	out = append(strconv.AppendUint(append(out, `{"id":"`...), j.id, 10), in.head...)
	start := len(out)
	for _, name := range in.fields {
		out = append(append(out, j.fields.Get(name).JSON()...), ',')
	}
	if in.fields == nil {
		for _, member := range j.fields.Members() {
			out = append(append(out, member.JSON()...), ',')
		}
	}
	return append(out[:max(len(out)-1, start)], "]}"+multilang.End...)
}

func (e *encoder) appendTick(out []byte) []byte {
	return fmt.Appendf(out, `{"id":%q,"comp":"__system","stream":"__tick","task":-1,"tuple":[%s]}%s`, tickID, multilang.Seconds(e.own.Bolt), multilang.End)
}
