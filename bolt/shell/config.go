// Package shell is the bolt that gives its tuples to another program.
//
// A [bolt] keeps one child running, and has the tuples that wait to be written to it. A [session] is the
// life of one child, and has the tuples that it was given. A [protocol] says how those are written, and
// what the child's output means.
package shell

import (
	"context"
	_ "embed"
	"time"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/integration/multilang"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

//go:embed doc.md
var doc string

// Config is the settings of a shell bolt.
type Config struct{ child.Program }

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "shell", Doc: doc, Async: true, Directs: true, StartsPrograms: true, Ticks: true, Timeout: time.Minute}
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	if c.Conf.Has(multilang.TickSetting) && c.TickEvery() < 10*time.Millisecond {
		problems.Addf("conf", "has a %s that is not a number of seconds from 0.01 up", multilang.TickSetting)
	}
	return problems
}

// TickEvery implements [topology.Ticker].
func (c Config) TickEvery() time.Duration {
	seconds, _ := c.Conf.Get(multilang.TickSetting).Float()
	return time.Duration(min(max(seconds, 0), 1e9) * float64(time.Second))
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	launcher, err := c.Launcher(task)
	if err != nil {
		return nil, err
	}
	return start(c, task, launcher), nil
}
