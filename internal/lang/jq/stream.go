package jq

import (
	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// stream gives the results of a query that may have several to the caller, within the limits.
type stream struct {
	yield func(value.Value) error
	// given counts those that the caller has had. A repeated evaluation passes over them.
	given, bytes int
	// found counts those of this evaluation.
	found int
	err   error
}

// run returns [data.Failed] for the query's own failure, and otherwise [data.None].
func (s *stream) run(p *Program, m *machine, env *frame, in data.Value) (data.Value, error) {
	s.found, s.err = 0, nil
	ok := p.root.each(m, env, in, func(v data.Value) bool {
		if s.found++; s.found > s.given {
			s.err = s.give(p, m, v)
		}
		return s.err == nil
	})
	if !ok && s.err == nil {
		return data.Failed, nil
	}
	return data.None, s.err
}

func (s *stream) give(p *Program, m *machine, v data.Value) error {
	if s.given++; s.given > limits.Results {
		return p.failed(limits.ErrTooMany)
	}
	result, err := data.Encode(&m.Run, v)
	if err != nil {
		return p.failed(err)
	} else if s.bytes += result.Size(); s.bytes > limits.TotalBytes {
		return p.failed(limits.ErrTooMuch)
	}
	m.inCaller = true
	m.Pause()
	err = s.yield(result)
	if m.inCaller = false; err == nil {
		m.Resume()
	}
	return err
}
