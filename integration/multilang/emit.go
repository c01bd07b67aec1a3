package multilang

import (
	"fmt"
	"strconv"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Emitter makes rows of one task's emit frames. It is not safe for concurrent use.
type Emitter struct {
	streams map[string]*stream
	lot     uint16
	text    []byte
}

type stream struct {
	// names has the JSON that comes before each value. It is nil if the stream declares no fields.
	names       []string
	subscribers []subscriber
}

// subscriber is one bolt that reads a stream.
type subscriber struct {
	firstID, tasks int
	kind           grouping.Kind
	// router is set if the tuple alone decides which tasks get it.
	router *grouping.Router
	// later says that the task is chosen only on the tuple's way.
	later bool
}

func (s subscriber) Count() int   { return s.tasks }
func (subscriber) Local(int) bool { return false }
func (subscriber) Full(int) bool  { return false }

// NewEmitter returns the emitter of a task.
func NewEmitter(task *topology.Task, declared []topology.Stream) *Emitter {
	e := &Emitter{streams: map[string]*stream{}, lot: uint16(task.Index)}
	for _, declaration := range declared {
		s := &stream{}
		if declaration.Fields != nil {
			s.names = []string{}
		}
		for _, name := range declaration.Fields {
			s.names = append(s.names, value.String(name).JSON()+":")
		}
		e.streams[declaration.Name] = s
	}
	for _, c := range task.Plan.Components {
		for _, input := range inputsOf(c) {
			if s := e.streams[input.From.Stream]; s != nil && input.From.Component == task.Component {
				s.subscribers = append(s.subscribers, subscribe(task.Plan, c, input))
			}
		}
	}
	return e
}

func subscribe(plan *topology.Plan, c *topology.Component, input topology.Input) subscriber {
	s := subscriber{firstID: plan.FirstTaskID(c.Ref), tasks: c.Parallelism, kind: input.Grouping.Kind}
	s.later = input.Durable || c.Bolt.Join != nil || c.Bolt.State != nil && c.Bolt.State.OwnKey || s.kind == grouping.PartialKey || s.kind == grouping.Custom
	if !s.later && (s.kind == grouping.Fields || s.kind == grouping.All || s.kind == grouping.Global) {
		s.router = grouping.New(input.Grouping, s, 0)
	}
	return s
}

// Row returns what a frame emits. A row that cannot be sent has an Err, and the frame's list as its field "tuple".
// If the child waits to hear the ids of the receiving tasks, that frame is appended to replies.
func (e *Emitter) Row(f *Frame, replies []byte) (topology.Row, []byte) {
	row := topology.Row{Stream: topology.DefaultStream}
	if !f.Stream.IsNull() {
		row.Stream = f.Stream.Plain()
	}
	s, direct := e.streams[row.Stream], f.Task.Truthy() && f.Task != value.Int(0)
	row.Fields, row.Err = e.fields(s, row.Stream, f.Tuple)
	if row.Err == nil {
		row.To, row.Err = s.address(row.Stream, f.Task, direct)
	}
	if row.Err != nil {
		s, row.Fields = &stream{}, value.Object(value.Field("tuple", f.Tuple))
	}
	if direct || f.NeedTaskIDs == value.Bool(false) {
		return row, replies
	}
	e.lot++
	row.To = topology.ByLot(e.lot)
	return row, s.appendReceivers(replies, row.Fields, int(e.lot))
}

// fields names the values of a list.
func (e *Emitter) fields(s *stream, name string, values value.Value) (value.Value, error) {
	switch {
	case s == nil:
		return value.Null, fmt.Errorf("it emitted on the stream %q, which its setting streams does not declare", name)
	case s.names == nil:
		return value.Null, fmt.Errorf("it emitted values on the stream %q, which has no names for them; write streams: {%s: [FIELD, ...]}", name, name)
	case values.Kind() != value.KindArray:
		return value.Null, fmt.Errorf("it emitted a tuple of type %s; in multilang a tuple is a list of values", values.Kind())
	}
	count := 0
	e.text = append(e.text[:0], '{')
	for i, v := range values.Elements() {
		if count++; i >= len(s.names) {
			continue
		} else if i > 0 {
			e.text = append(e.text, ',')
		}
		e.text = append(append(e.text, s.names[i]...), v.JSON()...)
	}
	if count != len(s.names) {
		return value.Null, fmt.Errorf("it emitted %d values on the stream %q, which declares %d fields", count, name, len(s.names))
	}
	e.text = append(e.text, '}')
	return value.Trusted(string(e.text)), nil
}

// address checks an emit against the stream's direct subscribers.
func (s *stream) address(name string, task value.Value, direct bool) (topology.Address, error) {
	id, _ := task.Int()
	for _, to := range s.subscribers {
		switch {
		case to.kind != grouping.Direct:
		case !direct:
			return topology.Address{}, fmt.Errorf("it named no task on the stream %q, which is read with the direct grouping", name)
		case id >= int64(to.firstID) && id < int64(to.firstID+to.tasks):
			return topology.ToTask(int(id)), nil
		}
	}
	if direct {
		return topology.Address{}, fmt.Errorf("it emitted to the task %s, which does not read the stream %q with grouping: direct", task, name)
	}
	return topology.Address{}, nil
}

// appendReceivers appends the frame with the ids of a tuple's tasks. It leaves out a task that is not yet known.
func (s *stream) appendReceivers(frame []byte, fields value.Value, lot int) []byte {
	frame = append(frame, '[')
	start := len(frame)
	for _, to := range s.subscribers {
		var tasks []int
		switch {
		case to.router != nil:
			tasks = to.router.Route(fields, -1).Tasks
		case to.tasks == 1 || !to.later:
			tasks = []int{lot % to.tasks}
		}
		for _, task := range tasks {
			if len(frame) > start {
				frame = append(frame, ',')
			}
			frame = strconv.AppendInt(frame, int64(to.firstID+task), 10)
		}
	}
	return append(frame, "]"+End...)
}
