// Package multilang is the part of Storm's multilang protocol that spouts and bolts share: its frames, its
// handshake, and the translation between Storm's lists of values and Gale's tuples.
package multilang

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// End follows the JSON of each frame.
const End = "\nend\n"

// Frame is one that a child has written. What it lacks is null, or empty.
type Frame struct {
	Command string
	// ID is that of an ack, of a fail, or of a spout's emit.
	ID value.Value
	// These are of an emit.
	Tuple, Stream, Task, Anchors, NeedTaskIDs value.Value
	// These are of a log or an error.
	Message, Level value.Value
	// Pid is of the answer to the handshake.
	Pid value.Value
}

// Lines is a child's output.
type Lines interface{ ReadLine() ([]byte, error) }

// Reader reads a child's frames.
type Reader struct {
	Lines Lines
	text  []byte
}

// Read returns the next frame. Its error is [io.EOF] at the end of the output, also within a frame.
func (r *Reader) Read() (Frame, error) {
	for r.text = r.text[:0]; ; {
		line, err := r.Lines.ReadLine()
		switch trimmed := bytes.TrimSpace(line); {
		case err != nil:
			return Frame{}, err
		case len(trimmed) == 0:
		case len(r.text) == 0 && trimmed[0] != '{':
			return Frame{}, child.Stray(line, errors.New("a multilang frame is a JSON object"))
		case string(trimmed) == "end":
			return parse(r.text)
		case len(r.text)+len(line) > topology.MaxTupleBytes:
			return Frame{}, fmt.Errorf("it wrote a frame of more than %d MiB, which is the limit for a tuple", topology.MaxTupleBytes>>20)
		default:
			r.text = append(append(r.text, line...), '\n')
		}
	}
}

func parse(text []byte) (f Frame, err error) {
	object, err := child.ParseLine(bytes.TrimSpace(text))
	for name, member := range object.Members() {
		switch name {
		case "command":
			f.Command = member.Plain()
		case "id":
			f.ID = member
		case "tuple":
			f.Tuple = member
		case "stream":
			f.Stream = member
		case "task":
			f.Task = member
		case "anchors":
			f.Anchors = member
		case "need_task_ids":
			f.NeedTaskIDs = member
		case "msg":
			f.Message = member
		case "level":
			f.Level = member
		case "pid":
			f.Pid = member
		}
	}
	if err == nil && f.Command == "" && f.Pid.IsNull() {
		err = child.Stray(bytes.TrimSpace(text), errors.New("the frame has no command"))
	}
	return f, err
}
