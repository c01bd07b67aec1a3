package script

import (
	"fmt"

	"github.com/dop251/goja"

	"github.com/galestream/gale/topology"
)

// runCallback gives tuple i to tick or onTimer, whose rows go straight to the default stream.
func (s *Session) runCallback(function string, i int) {
	if _, err := s.run(function, Row{Input: i}, nil, s.batch.Tuple(i).ID); err != nil {
		s.batch.Fail(i, err)
		return
	}
	s.apply(i, &s.held)
	s.Send(i, s.sent...)
}

// sendReturned sends what such a function has returned: a row, an array of rows, or nothing.
func (e *engine) sendReturned(result goja.Value) error {
	if goja.IsUndefined(result) {
		return nil
	}
	array, length, isArray := e.Elements(result)
	if !isArray {
		array, length = e.VM.NewArray(result), 1
	}
	if err := e.sendAll(array, length, Route{topology.DefaultStream, -1}); err != nil {
		return fmt.Errorf("a row that %s returned: %w", e.running.function, err)
	}
	return nil
}
