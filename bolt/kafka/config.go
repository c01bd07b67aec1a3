// Package kafka is the bolt that writes to Kafka. It owns the making of a record
// from a tuple, and finding out what became of each record.
package kafka

import (
	"context"
	_ "embed"
	"time"

	"github.com/galestream/gale/integration/computed"
	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
)

//go:embed doc.md
var doc string

const maxBatch = 8192

// Config is the settings of a kafka bolt.
type Config struct {
	Topic     expr.Value `gale:"topic,required" doc:"The topic to write to."`
	Key       expr.Value `gale:"key" doc:"The record's key. Without it, or if it is null, there is none."`
	Value     expr.Value `gale:"value" doc:"The record's value. Without it, the whole tuple."`
	Headers   expr.Value `gale:"headers" doc:"A list of {key, value}, or an object."`
	Tombstone expr.Value `gale:"tombstone" doc:"Whether to write no value: true, false, or an expression that gives one. Without it, a null value is a tombstone if the input's record was one."`
	Partition expr.Value `gale:"partition" doc:"The partition's number. Without it, or if it is null, the key decides."`
	kafka.Formats
	Compression string `gale:"compression" default:"none" enum:"none,gzip,snappy,lz4,zstd" doc:"How batches of records are compressed."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{
		Type: "kafka", Doc: doc, Integration: kafka.Type,
		Transacts: true, Concurrency: 1, MaxBatch: maxBatch, Timeout: 30 * time.Second,
	}
}

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream { return kafka.Streams() }

// Writes implements [topology.Writer].
func (Config) Writes() bool { return true }

// Check implements [setting.Checker]. It finds what would fail every tuple.
func (c Config) Check() setting.Problems {
	problems := c.Problems(true)
	computed.Validate(&problems, "topic", c.Topic, topicOf)
	computed.Validate(&problems, "headers", c.Headers, kafka.Headers)
	computed.Validate(&problems, "tombstone", c.Tombstone, flagOf)
	computed.Validate(&problems, "partition", c.Partition, partitionOf)
	return problems
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	cluster, err := topology.Connected[*kafka.Cluster](task)
	if err != nil {
		return nil, err
	}
	codecs, err := c.Codecs()
	if err != nil {
		return nil, err
	}
	admin, err := cluster.Admin(task)
	if err != nil {
		codecs.Close()
		return nil, err
	}
	b := &bolt{
		config: c, codecs: codecs, turn: make(chan struct{}, 1), stranded: map[topology.ID][]*message{},
		producer: producer{cluster: cluster, task: task, admin: admin, compression: c.Compression, topics: map[string]topic{}},
	}
	if task.Receipts != nil {
		b.producer.receipts = newReceiptTopic(cluster, task, admin)
	}
	return b, nil
}
