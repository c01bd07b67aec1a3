package worker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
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

// checkEmission is check for what a bolt emitted.
func (o *outputs) checkEmission(e *topology.Emission) error {
	if e.Component == "" && e.Err == nil && !e.Unheard {
		return o.check(e.Stream, e.Fields, !e.Forwarded)
	}
	return nil
}

// check says why fields cannot be emitted on a stream. Looking for the declared
// fields takes a pass over the JSON, so it is asked for. It is safe for concurrent use.
func (o *outputs) check(stream string, fields value.Value, declared bool) error {
	s := o.stream(stream)
	switch {
	case s == nil || stream == topology.ErrorStream:
		var names []string
		for _, own := range o.c.Streams[:len(o.c.Streams)-1] {
			names = append(names, strconv.Quote(own.Name))
		}
		return fmt.Errorf("emitted on stream %q, but the declared streams are [%s]", stream, strings.Join(names, ", "))
	case fields.Kind() != value.KindObject:
		return fmt.Errorf("emitted a value of type %s; a tuple is an object", fields.Kind())
	case fields.Size() > topology.MaxTupleBytes:
		return fmt.Errorf("emitted a tuple of %d bytes; the limit is %d", fields.Size(), topology.MaxTupleBytes)
	case declared && !s.Passes:
		if i := slices.IndexFunc(s.Fields, func(name string) bool { return !fields.Has(name) }); i >= 0 {
			return fmt.Errorf("emitted a tuple without the field %q, which stream %q declares", s.Fields[i], stream)
		}
	}
	return nil
}
