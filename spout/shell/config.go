// Package shell is the spout that takes its messages from another program.
package shell

import (
	"context"
	_ "embed"
	"time"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
)

//go:embed doc.md
var doc string

// Config is the settings of a shell spout.
type Config struct {
	child.Program
	Timeout *time.Duration `gale:"timeout" default:"1m" doc:"With multilang, how long the program may write nothing while it owes an answer, or 0 for no limit."`
}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "shell", Doc: doc, Consumes: true, Directs: true, StartsPrograms: true}
}

// Open implements [topology.SpoutConfig]. The program is started when the spout is first read.
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	launcher, err := c.Launcher(task)
	if err != nil {
		return nil, err
	}
	return &spout{config: c, task: task, launcher: launcher}, nil
}
