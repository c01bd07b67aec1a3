package kafka

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// partitioner places a record where it asks to be, or else where Java's client puts
// its key. Keyless records take turns: Java's runs of kilobytes would leave a slow
// stream on one partition.
type partitioner struct {
	byKey kgo.TopicPartitioner
	turn  uint32
}

// ForTopic implements [kgo.Partitioner].
func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return &partitioner{byKey: kgo.StickyKeyPartitioner(nil).ForTopic(topic), turn: rand.Uint32()}
}

// RequiresConsistency implements [kgo.TopicPartitioner].
func (*partitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Key != nil || r.Partition != anyPartition
}

// Partition implements [kgo.TopicPartitioner].
func (p *partitioner) Partition(r *kgo.Record, n int) int {
	switch {
	case r.Partition != anyPartition:
		return int(r.Partition)
	case r.Key != nil:
		return p.byKey.Partition(r, n)
	}
	p.turn++
	return int(p.turn % uint32(n))
}
