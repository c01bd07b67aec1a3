package topology

import (
	"context"
	"errors"
)

// Func returns the config of a bolt that is one function, for a [Builder]. It may
// emit on the given streams alone, so without any it is a sink. Every task calls
// the same function, so with a parallelism above one it runs concurrently.
func Func(fn BoltFunc, streams ...Stream) BoltConfig { return funcConfig{fn, streams} }

type funcConfig struct {
	fn      BoltFunc
	streams []Stream
}

func (funcConfig) BoltInfo() BoltInfo {
	return BoltInfo{Type: "func", Doc: "Runs a Go function.", Ticks: true, Timers: true}
}

func (c funcConfig) Streams() []Stream { return c.streams }

func (c funcConfig) Open(context.Context, *Task) (Bolt, error) {
	if c.fn == nil {
		return nil, errors.New("the function is nil")
	}
	return c.fn, nil
}
