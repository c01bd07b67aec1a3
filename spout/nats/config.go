// Package nats is the spout that reads a NATS subject, through a durable JetStream consumer or by a plain subscription.
package nats

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a nats spout.
type Config struct {
	Subject   string          `gale:"subject,required" doc:"The subject to read, which may have the wildcards * and >."`
	Format    topology.Format `gale:"format" default:"json" enum:"json,text,bytes" doc:"How a message's bytes become the field body."`
	JetStream *bool           `gale:"jetstream" default:"true" doc:"Read from the stream that keeps the subject. With false the spout subscribes, and misses what is published while it is away."`
	Consumer  string          `gale:"consumer" doc:"The name of the durable consumer that keeps the spout's place. Without it, TOPOLOGY~SPOUT."`
	Start     string          `gale:"start" default:"earliest" enum:"earliest,latest" doc:"Where a new consumer begins."`
	AckWait   time.Duration   `gale:"ack_wait" default:"30s" min:"300ms" max:"1h" doc:"How long the server waits for word of a message. The spout sends word three times as often, for as long as the work takes."`
	nats.Reach
}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{
		Type: "nats", Doc: doc, Integration: nats.Type,
		Single: true, Consumes: true, CatchesUp: true, TellsCaughtUp: true, Rewinds: true, Timed: true, StableIDs: true,
	}
}

// Streams implements [topology.SpoutConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"body", "subject", "headers"}}}
}

// TextAt implements [topology.TextSource].
func (c Config) TextAt(_ string, path []string) (topology.Text, bool) {
	return topology.Text{}, c.Format.TextBody(path)
}

// Redecode implements [topology.Redecoder].
func (c Config) Redecode(fields value.Value) (value.Value, error) {
	return c.Format.RedecodeBody(fields)
}

// Bookmark implements [topology.Bookmarked].
func (c Config) Bookmark(topologyName, spout string) topology.Bookmark {
	if !c.durable() {
		return topology.Bookmark{}
	}
	name := fmt.Sprintf("consumer %q", c.consumerOf(topologyName, spout))
	return topology.Bookmark{Name: name, Reads: []string{c.Subject}, Start: c.Start, Latest: c.Start == "latest"}
}

func (c Config) durable() bool { return c.JetStream == nil || *c.JetStream }

func (c Config) consumerOf(topologyName, spout string) string {
	return cmp.Or(c.Consumer, topologyName+"~"+spout)
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	if err := c.CheckSubject(c.Subject, true); err != nil && !setting.HasVariable(c.Subject) {
		problems.Addf("subject", "%v", err)
	}
	switch {
	case c.Consumer != "" && !c.durable():
		problems.Addf("consumer", "means nothing with jetstream: false")
	case strings.ContainsAny(c.Consumer, ".*> \t/\\") && !setting.HasVariable(c.Consumer):
		problems.Addf("consumer", `cannot have a space or any of . * > / \`)
	}
	return problems
}

// Open implements [topology.SpoutConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	link, err := nats.NewLink(task)
	if err != nil {
		return nil, err
	}
	if c.durable() {
		return newSpout(c, link, task), nil
	}
	s := &subscriber{config: c, link: link, task: task, catchingUp: task.UntilCaughtUp || task.TellCaughtUp}
	_ = s.subscribe() // Next tries again, and reports it
	return s, nil
}
