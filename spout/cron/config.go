// Package cron is the spout that emits a tuple on a schedule. It owns what a
// schedule means in a time zone, and the record of which ticks have fired.
package cron

import (
	"cmp"
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/timezone"
)

//go:embed doc.md
var doc string

const timeField = "time"

// Config is the settings of a cron spout.
type Config struct {
	Schedule string `gale:"schedule,required" doc:"When it fires: five cron fields, six with the seconds first, a name such as @hourly, or an interval such as @every 90s."`
	Timezone string `gale:"timezone" default:"UTC" doc:"The zone whose clocks the schedule follows, such as Europe/Berlin, or a fixed offset such as +05:30."`
}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "cron", Doc: doc, Single: true, Positional: true, Triggers: true, TellsCaughtUp: true, StableIDs: true}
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
	if s.zone, err = timezone.Load(cmp.Or(c.Timezone, "UTC")); err != nil {
		problems.Addf("timezone", "%v", err)
	} else if s.every > 0 && strings.Contains(s.text, "d") && s.zone != time.UTC {
		problems.Addf("schedule", `%q counts days of 24 hours, which do not follow the clocks of %s; write "@every %s" for that, or a time of day such as "0 6 * * *"`,
			c.Schedule, s.zone, strings.Replace((time.Duration(s.every)*time.Second).String(), "h0m0s", "h", 1))
	}
	return s, problems
}

// Open implements [topology.SpoutConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	schedule, problems := c.compile()
	if len(problems) > 0 {
		return nil, problems
	}
	s := &spout{task: task, schedule: schedule, opened: task.Clock.Now().Unix(), turn: make(chan struct{}, 1), toTell: task.TellCaughtUp}
	s.turn <- struct{}{}
	return s, nil
}
