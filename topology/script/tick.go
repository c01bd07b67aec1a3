package script

import (
	"fmt"

	"github.com/dop251/goja"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/internal/js"
)

// runTick gives tuple i to the script's tick function. Its rows are not run through
// the other two.
func (s *session) runTick(i int) {
	if err := s.run(js.Tick, i, s.outer.Tuple(i).ID, (*engine).runTick); err != nil {
		s.outer.Fail(i, err)
		return
	}
	s.send(i, s.sent...)
}

func (e *engine) runTick() error {
	result := e.Call(e.tick, e.context())
	if goja.IsUndefined(result) {
		return nil
	}
	array, length, isArray := e.Elements(result)
	if !isArray {
		array, length = e.VM.NewArray(result), 1
	}
	if err := e.sendAll(array, length, route{topology.DefaultStream, -1}); err != nil {
		return fmt.Errorf("a row that tick returned: %w", err)
	}
	return nil
}
