package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/galestream/gale/topology"
)

// RequestLimit is how long a broker may take over a question that it can answer at once.
const RequestLimit = 10 * time.Second

// Cluster is an open kafka integration. Each task has clients of its own.
type Cluster struct {
	config Config
	login  sasl.Mechanism // nil without one
}

// Close implements [topology.Connection]. Clients belong to those who made them.
func (*Cluster) Close() error { return nil }

// Client returns a client that is named for the task. It connects when it needs to.
func (c *Cluster) Client(task *topology.Task, options ...kgo.Opt) (*kgo.Client, error) {
	all := []kgo.Opt{
		kgo.SeedBrokers(addresses(c.config.Brokers...)...), kgo.Dialer(c.dial),
		kgo.ClientID(fmt.Sprintf("gale.%s.%s.%d", task.Topology, task.Component, task.Index)),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*50*time.Millisecond, time.Second) }),
		kgo.DisableClientMetrics(), // whose last push delays Close
	}
	if c.login != nil {
		all = append(all, kgo.SASL(c.login))
	}
	return kgo.NewClient(append(all, options...)...)
}

// Admin returns a client for questions. It soon gives up, where one that produces
// or consumes retries in silence, so it is how a task learns of an outage.
func (c *Cluster) Admin(task *topology.Task) (*kgo.Client, error) {
	return c.Client(task, kgo.RetryTimeout(time.Second))
}

func (c *Cluster) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	// The cluster may name other brokers than the settings do.
	if err := c.config.checkExposure(addr); err != nil {
		return nil, fmt.Errorf("the broker %s: %w", addr, err)
	}
	dialer := &net.Dialer{Timeout: RequestLimit / 2}
	if c.config.TLS == nil {
		return dialer.DialContext(ctx, network, addr)
	}
	// The files are read each time, so that a renewed certificate is picked up.
	config, err := c.config.TLS.Client()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, addr)
}

// Unavailable says that the cluster could not be used, and why.
func (c *Cluster) Unavailable(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in time: %w", err)
	} else if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the broker closed the connection: %w", err)
	} else if errors.Is(err, kerr.IllegalSaslState) {
		err = fmt.Errorf("this port may take no login; remove sasl, or use the broker's SASL port: %w", err)
	}
	return topology.Unavailable(fmt.Errorf("the Kafka cluster at %s: %w", strings.Join(c.config.Brokers, ","), err))
}

// Metadata asks about topics, past every cache. With create, a broker that creates
// topics on demand does so.
func Metadata(ctx context.Context, client *kgo.Client, create bool, topics ...string) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = create
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != len(topics) {
		return nil, fmt.Errorf("the broker described %d of %d topics", len(response.Topics), len(topics))
	}
	return response.Topics, nil
}

// TopicError says why a topic cannot be used, or is nil.
func TopicError(topic kmsg.MetadataResponseTopic) error {
	switch err := kerr.ErrorForCode(topic.ErrorCode); {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("topic %q does not exist", *topic.Topic)
	default:
		return fmt.Errorf("topic %q: %w", *topic.Topic, err)
	}
}

func notInTopic(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
}

// CheckTopic says why no topic can have this name.
func CheckTopic(name string) error {
	if name == "" || len(name) > 249 || strings.ContainsFunc(name, notInTopic) || name == "." || name == ".." {
		return fmt.Errorf("%.60q cannot name a topic; use up to 249 letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}
