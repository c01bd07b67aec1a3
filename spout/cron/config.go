// Package cron is the spout that emits a tuple on a schedule. It owns what a
// schedule means in a time zone, and the record of which ticks have fired.
package cron

import (
	"context"
	_ "embed"
	"fmt"
	"time"
	_ "time/tzdata" // a worker's host may have no zone files

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

//go:embed doc.md
var doc string

const timeField = "time"

// Config is the settings of a cron spout.
type Config struct {
	Schedule string `gale:"schedule,required" doc:"When it fires: five cron fields, six with the seconds first, a name such as @hourly, or an interval such as @every 90s."`
	Timezone string `gale:"timezone" default:"UTC" doc:"The zone whose clocks the schedule follows, such as Europe/Berlin."`
}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "cron", Doc: doc, Single: true, Positional: true, Triggers: true}
}

// Streams implements [topology.SpoutConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{timeField}}}
}

// Check implements [setting.Checker].
func (c Config) Check() setting.Problems {
	_, problems := c.compile()
	return problems
}

func (c Config) compile() (s schedule, problems setting.Problems) {
	s, err := parseSchedule(c.Schedule)
	if err != nil {
		problems.Addf("schedule", "%v", err)
	}
	if s.zone, err = loadZone(c.Timezone); err != nil {
		problems.Addf("timezone", "%v", err)
	}
	return s, problems
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q is not a time zone; name one such as Europe/Berlin or UTC", name)
	case zone == time.Local:
		return nil, fmt.Errorf("%q may differ between workers; name a zone such as Europe/Berlin", name)
	}
	return zone, nil
}

// Open implements [topology.SpoutConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	schedule, problems := c.compile()
	if len(problems) > 0 {
		return nil, problems
	}
	s := &spout{task: task, schedule: schedule, opened: task.Clock.Now().Unix(), turn: make(chan struct{}, 1)}
	s.turn <- struct{}{}
	return s, nil
}
