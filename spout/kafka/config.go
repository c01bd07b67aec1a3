// Package kafka is the spout that reads Kafka topics in a consumer group. It owns the
// task's place in the group, and what is committed and when.
package kafka

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a kafka spout.
type Config struct {
	Topics []string `gale:"topics,required" doc:"The topics to read."`
	Group  string   `gale:"group" doc:"The consumer group. Without it, TOPOLOGY.REFERENCE, or with after and start: latest, a new group for each run."`
	Start  string   `gale:"start" default:"earliest" doc:"Where to begin in a partition for which the group has no offset: earliest, latest, an offset such as 42 or offset 42, or a time such as 2026-01-02T15:04:05Z."`
	kafka.Formats
	SessionTimeout time.Duration `gale:"session_timeout" default:"15s" min:"1s" max:"30m" doc:"How long the group keeps the partitions of a task that is silent and has not been replaced."`
	RebalanceWait  time.Duration `gale:"rebalance_wait" default:"10s" min:"1ms" max:"45s" doc:"How long a rebalance waits for records in flight while none of them finishes."`
}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{
		Type: "kafka", Doc: doc, Integration: kafka.Type, QuickPending: 16384,
		Consumes: true, CatchesUp: true, TellsCaughtUp: true, Rewinds: true, CommitsLater: true, Timed: true, StableIDs: true,
	}
}

// Streams implements [topology.SpoutConfig].
func (Config) Streams() []topology.Stream { return kafka.Streams() }

// Bookmark implements [topology.Bookmarked].
func (c Config) Bookmark(topologyName, spout string) topology.Bookmark {
	return topology.Bookmark{Name: fmt.Sprintf("group %q", c.groupOf(topologyName, spout)), Reads: c.Topics, Start: c.Start, Latest: c.Start == "latest"}
}

func (c Config) groupOf(topologyName, spout string) string {
	return cmp.Or(c.Group, topologyName+"."+spout)
}

// Check implements [setting.Checker].
func (c Config) Check() setting.Problems {
	problems := c.Problems(false)
	for i, topic := range c.Topics {
		if err := kafka.CheckTopic(topic); err != nil && !setting.HasVariable(topic) {
			problems.Addf(fmt.Sprintf("topics.%d", i), "%v", err)
		}
	}
	if _, err := parseStart(c.Start); err != nil {
		problems.Addf("start", "%v", err)
	}
	return problems
}

// Open implements [topology.SpoutConfig].
func (c Config) Open(ctx context.Context, task *topology.Task) (topology.Spout, error) {
	cluster, err := topology.Connected[*kafka.Cluster](task)
	if err != nil {
		return nil, err
	}
	c.Topics = slices.Compact(slices.Sorted(slices.Values(c.Topics)))
	start, err := parseStart(c.Start)
	if err != nil {
		return nil, fmt.Errorf("start: %w", err)
	}
	if c.Group == "" {
		c.Group = c.groupOf(task.Topology, task.Component)
		// An earlier run's offsets would give it the records that came between the runs.
		if task.Waits && start.latest {
			c.Group += "." + task.Run.String()
		}
	}
	s := &spout{config: c, start: start, cluster: cluster, task: task, ledger: newLedger(), changed: make(chan struct{})}
	s.catchingUp, s.rewinding = task.UntilCaughtUp || task.TellCaughtUp, task.Rewind.Done != nil
	s.window = window{least: task.MaxPending, most: max(task.MaxPending, task.QuickPending)}
	if s.codecs, err = c.Codecs(); err != nil {
		return nil, err
	}
	if s.admin, err = cluster.Admin(task); err != nil {
		s.codecs.Close()
		return nil, err
	}
	if (task.Waits || task.WaitsForRows) && s.start.latest {
		if err := s.pinLatest(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Redecode implements [topology.Redecoder].
func (c Config) Redecode(fields value.Value) (value.Value, error) {
	if fields.Has(deletedField) {
		return fields, errors.New("it stands for records that Kafka deleted, which no replay can bring back")
	}
	record, err := kafka.RawRecord(fields)
	if err != nil {
		return fields, err
	}
	codecs, err := c.Codecs()
	if err != nil {
		return fields, err
	}
	defer codecs.Close()
	ctx, cancel := context.WithTimeout(context.Background(), kafka.RequestLimit)
	defer cancel()
	return codecs.Decode(ctx, record)
}

// TextAt implements [topology.TextSource].
func (c Config) TextAt(_ string, path []string) (topology.Text, bool) {
	formats := map[string]string{"key": c.KeyFormat, "value": c.Format}
	return topology.Text{}, len(path) == 2 && path[0] == "record" && formats[path[1]] == string(topology.FormatText)
}
