package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/topology/receipt"
)

// receiptSettings keep the topic small. Nearly every record is deleted within moments, but the
// broker compacts only the segments that it has closed.
var receiptSettings = map[string]string{
	"cleanup.policy": "compact", "segment.bytes": "16777216", "segment.ms": "600000",
	"min.cleanable.dirty.ratio": "0.1", "delete.retention.ms": "600000",
}

// transactionTimeout is how long a transaction that a dead task has left open can hold up the
// readers of committed records, if no other task takes over.
const transactionTimeout = time.Minute

// receiptTopic is the compacted topic that has the receipts of a bolt with exactly_once; see package
// receipt. It has one partition. Each writer has a transactional id of its own, and to fence a
// writer is to give that id a new epoch.
type receiptTopic struct {
	name    string
	cluster *kafka.Cluster
	task    *topology.Task
	admin   *kgo.Client
	// idPrefix begins the transactional ids of all writers of the bolt.
	idPrefix string
}

func newReceiptTopic(cluster *kafka.Cluster, task *topology.Task, admin *kgo.Client) *receiptTopic {
	bolt := task.Topology + "." + task.Component
	return &receiptTopic{name: "gale.receipts." + bolt, cluster: cluster, task: task, admin: admin, idPrefix: "gale." + bolt + "."}
}

// transactional returns the options for the client that writes this task's transactions.
func (t *receiptTopic) transactional() []kgo.Opt {
	return []kgo.Opt{kgo.TransactionalID(t.idPrefix + t.task.Receipts.Key()), kgo.TransactionTimeout(transactionTimeout)}
}

// load takes the steps that package receipt lists. Getting its id ends what the writer has left open.
func (t *receiptTopic) load(ctx context.Context, writer *kgo.Client) ([]receipt.Record, error) {
	if err := t.create(ctx); err != nil {
		return nil, err
	}
	if _, _, err := writer.ProducerID(ctx); err != nil {
		return nil, t.explainID(err)
	}
	client, err := t.cluster.Client(t.task, kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: {0: kgo.NewOffset().AtStart()}}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// A writer may commit up to the moment at which it is fenced, so the reading goes on after that.
	r := reading{receiptTopic: t, client: client, records: map[string][]byte{}, fenced: map[string]bool{}}
	for before := -1; before != len(r.fenced); {
		before = len(r.fenced)
		if err := r.toTheEnd(ctx); err != nil {
			return nil, fmt.Errorf("topic %q: %w", t.name, err)
		}
	}
	var records []receipt.Record
	for key, data := range r.records {
		records = append(records, receipt.Record{Key: key, Data: data})
	}
	return records, nil
}

// create makes the topic, unless it is there.
func (t *receiptTopic) create(ctx context.Context) error {
	described, err := kafka.Metadata(ctx, t.admin, false, t.name)
	if err != nil || described[0].ErrorCode == 0 {
		return err
	}
	settings := map[string]*string{}
	command := []string{"kafka-topics.sh --bootstrap-server BROKER --create --topic", t.name, "--partitions 1"}
	for _, name := range slices.Sorted(maps.Keys(receiptSettings)) {
		settings[name], command = new(receiptSettings[name]), append(command, "--config", name+"="+receiptSettings[name])
	}
	_, err = kadm.NewClient(t.admin).CreateTopic(ctx, 1, -1, settings, t.name)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return fmt.Errorf("exactly_once cannot make its topic; have an administrator allow this user to read and write it, and run: %s (%w)", strings.Join(command, " "), err)
}

func (t *receiptTopic) explainID(err error) error {
	switch {
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fmt.Errorf("exactly_once may not use transactions; have an administrator run: kafka-acls.sh --bootstrap-server BROKER --add "+
			"--allow-principal User:NAME --operation Write --transactional-id %s --resource-pattern-type prefixed (%w)", t.idPrefix, err)
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		return fmt.Errorf("the cluster has no coordinator for transactions; with fewer than three brokers, "+
			"lower transaction.state.log.replication.factor and transaction.state.log.min.isr (%w)", err)
	}
	return err
}

// fence aborts a writer's open transaction, and fails its later ones.
func (t *receiptTopic) fence(ctx context.Context, writer string) error {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = new(t.idPrefix+writer), int32(transactionTimeout.Milliseconds())
	for {
		response, err := request.RequestWith(ctx, t.admin)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if !errors.Is(err, kerr.ConcurrentTransactions) || !beat.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

// reading is one pass over the topic.
type reading struct {
	*receiptTopic
	client  *kgo.Client
	records map[string][]byte
	fenced  map[string]bool
}

// toTheEnd registers the writer, and reads up to that record. An open transaction holds up the
// reading, but its writer's record comes before it, and so is fenced in time.
func (r *reading) toTheEnd(ctx context.Context) error {
	book := r.task.Receipts
	own := book.Registration()
	end, err := r.client.ProduceSync(ctx, &kgo.Record{Topic: r.name, Key: []byte(own.Key), Value: own.Data}).First()
	for next := int64(0); err == nil && next <= end.Offset; {
		fetches := r.client.PollFetches(ctx)
		err = fetches.Err()
		for record := range fetches.RecordsAll() {
			key := string(record.Key)
			if next, r.records[key] = record.Offset+1, record.Value; record.Value == nil {
				delete(r.records, key)
			}
		}
		for key := range r.records {
			if err == nil && !r.fenced[key] && book.Supersedes(key) {
				err, r.fenced[key] = r.fence(ctx, key), true
			}
		}
	}
	return err
}
