package shell

import (
	"bytes"
	"errors"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// readLines is the jsonl protocol, in which each line is a message.
func (s *session) readLines() error {
	s.process.CloseInput()
	for {
		line, err := s.process.ReadLine()
		if len(bytes.TrimSpace(line)) > 0 {
			s.put(rowOf(line), value.Null)
		}
		if err != nil {
			return err
		}
	}
}

// rowOf makes a dead letter of a line that is no object, and keeps its text.
func rowOf(line []byte) topology.Row {
	object, err := child.ParseLine(line)
	if err == nil && object.Kind() != value.KindObject {
		err = child.Stray(line, errors.New("a message is a JSON object"))
	}
	if err != nil {
		return topology.Row{Fields: value.Object(value.Field("line", value.TextOrBytes(line))), Err: err}
	}
	return child.RowOf(object)
}
