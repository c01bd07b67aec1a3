// Package match is the bolt that pairs the tuples of two inputs which have one key and are near in time.
package match

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
)

//go:embed doc.md
var doc string

// LateStream carries the tuples whose partners may have been forgotten.
const LateStream = "late"

// Config is the settings of a match bolt.
type Config struct {
	Key      expr.Selector       `gale:"key" doc:"What two tuples must share to be a pair. Where the inputs have that in different places, give each input fields instead."`
	Time     expr.Selector       `gale:"time" doc:"A tuple's event time, as epoch milliseconds or ISO 8601 with an offset. Without it, the time that its source gave it, such as a Kafka record's timestamp, or else its arrival."`
	Within   *time.Duration      `gale:"within" max:"87600h" doc:"How far apart the times of a pair may be, in either direction. Without it times play no part, and tuples are kept until state.ttl, or for ever."`
	Lag      *time.Duration      `gale:"lag" default:"10s" doc:"How far out of order a partition's tuples may be. The watermark stays this far behind the slowest partition."`
	Idle     time.Duration       `gale:"idle" default:"1m" min:"1ms" doc:"How long a partition must be caught up and quiet before the watermark goes on without it."`
	Optional []topology.InputRef `gale:"optional" doc:"The inputs that may be missing. A tuple of the other input that finds no partner then comes out once, with null in its place."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "match", Doc: doc, Pairs: true}
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	if len(c.Optional) > 0 && c.Within == nil {
		problems.Addf("optional", `needs "within", which says how long a tuple waits for a partner`)
	}
	if c.Time.IsSet() && c.Within == nil {
		problems.Addf("time", `needs "within", which says how far apart the times of a pair may be; without that, all tuples of a key would pair`)
	}
	return problems
}

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream}, {Name: LateStream, Passes: true}}
}

// Keeps implements [topology.Stateful].
func (c Config) Keeps() topology.Keeping {
	keeping := topology.KeyedBy(c.Key)
	keeping.Shape = "match/1"
	if c.Within != nil {
		keeping.Shape += " time=" + c.Time.Code().JSON()
		keeping.Time = &topology.EventTime{Of: c.Time, Idle: c.Idle, Holds: *c.Within + time.Millisecond, Quietly: len(c.Optional) == 0}
		if c.Lag != nil {
			keeping.Time.Lag = *c.Lag
		}
	}
	return keeping
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	if len(task.Inputs) != 2 {
		return nil, errors.New("a match needs two inputs")
	}
	m := &bolt{clock: task.Clock, timed: c.Within != nil, lateUnread: slices.Contains(task.Unread, LateStream)}
	if m.timed {
		m.within = c.Within.Milliseconds()
	}
	fields := topology.PairFields(task.Inputs)
	for i, port := range task.Inputs {
		m.sides[i] = side{port: port, field: fields[i], other: &m.sides[1-i]}
		m.sides[i].optional = slices.ContainsFunc(c.Optional, func(ref topology.InputRef) bool { return ref.Names(&port) })
		if fields[i] > fields[1-i] { // so that the inputs may be written in another order later
			m.sides[i].parts = secondSide
		}
	}
	return m, nil
}

func lateness(at, watermark int64) error {
	if watermark == topology.Forever {
		return fmt.Errorf("the tuple is late: its time is %s, and all its partners were forgotten when the input ended", format(at))
	}
	return fmt.Errorf("the tuple is late: its time is %s, and the watermark is at %s; raise lag, or subscribe to the stream %q", format(at), format(watermark), LateStream)
}

func format(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
