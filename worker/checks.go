package worker

import (
	"fmt"

	"github.com/galestream/gale/topology"
)

// applyChecks rejects the rows that fail one of the bolt's checks. The row becomes
// the dead letter, not the input, so a replay does not write again.
func (c *component) applyChecks(inputs []topology.Tuple, emissions []topology.Emission) {
	if len(c.Bolt.Checks) == 0 {
		return
	}
	for i := range emissions {
		e := &emissions[i]
		scope := inputs[e.Input].Scope().With(e.Fields)
		for _, check := range c.Bolt.Checks {
			if e.Err != nil || e.Component != "" {
				break
			}
			if holds, err := check.Test(c.in.life, scope); err != nil {
				e.Err = fmt.Errorf("a check could not be made: %w", err)
			} else if !holds {
				e.Err = fmt.Errorf("a check failed: %s", check.Explain(c.in.life, scope))
			}
		}
	}
}
