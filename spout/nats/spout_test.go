package nats_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/cmd"
	integration "github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testrun"
	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/spout/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// copying is a topology that writes what a spout with these settings emits to the file out.
func copying(url, settings, written string) string {
	return fmt.Sprintf("integrations: {bus: {type: nats, url: %q}}\nspouts: {in: {type: nats, integration: bus, %s}}\n"+
		"bolts: {out: {type: file, path: out, inputs: [in], value: '{{ %s }}'}}", url, settings, written)
}

func TestEachRunReadsWhatIsNew(t *testing.T) {
	t.Parallel()
	bus, s := testservice.NATS(t), testrun.New(t, cmd.Builtins())
	bus.AddStream(t, "ORDERS", "orders.>")
	text := copying(bus.URL, "subject: orders.eu.*, until: {caught_up: true}", ".")
	s.Run(text)
	bus.Publish(t, "orders.eu.new", "\uFEFF{\"n\":1}\r\n", "not json")
	bus.Publish(t, "orders.us.new", `{"n": 2}`)
	s.Run(text)
	_, err := bus.JS.PublishMsg(t.Context(), &client.Msg{Subject: "orders.eu.paid", Data: []byte("3"), Header: client.Header{"A": {"x", "y"}, "b": {"é"}}})
	check(t, err)
	s.Run(text)
	s.WantLines("out", `{"body":{"n":1},"subject":"orders.eu.new","headers":{}}`, `{"body":3,"subject":"orders.eu.paid","headers":{"A":["x","y"],"b":"é"}}`)
	s.WantDead(`"body":"not json"`)
}

func TestARestartOfTheServerLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	bus, s := testservice.NATS(t), testrun.New(t, cmd.Builtins())
	bus.AddStream(t, "S", "s")
	numbers := testrun.Numbered("%d", 6000)
	bus.Publish(t, "s", numbers[:5000]...)
	stop := s.Start(copying(bus.URL, "subject: s, max_pending: 50", ".body"))
	s.AwaitLines("out", 100)
	bus.Stop()
	bus.Start(t)
	bus.Publish(t, "s", numbers[5000:]...)
	bus.AwaitConsumed(t, "S", "t~in")
	stop()
	s.WantLines("out", numbers...)
}

func TestWhatIsWrongIsNamed(t *testing.T) {
	t.Parallel()
	bus := testservice.NATS(t)
	_, err := bus.AddStream(t, "A", "s.a").CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "theirs"})
	check(t, err)
	bus.AddStream(t, "B", "s.b")
	for text, want := range map[string]string{
		copying(bus.URL, "subject: other", "."):                                       "no JetStream stream keeps it",
		copying(bus.URL, "subject: s.*", "."):                                         "each keep a part of it",
		copying(bus.URL, "subject: s.a, consumer: theirs", "."):                       "belongs to another program",
		copying(strings.Replace(bus.URL, "sesame", "barley", 1), "subject: s.a", "."): "(?i)authorization violation",
	} {
		s := testrun.New(t, cmd.Builtins())
		stop := s.Start(text)
		s.AwaitLog(want)
		if stop(); s.Logged("barley|sesame") > 0 {
			t.Error("the log has the password")
		}
	}
	s := testrun.New(t, cmd.Builtins())
	for _, subject := range []string{"gale.default.>", "'>'", "'*.x'", "$JS.API.>", "_INBOX.x"} {
		s.WantInvalid(copying(bus.URL, "subject: "+subject, "."), "subject.*allow_reserved")
	}
	s.WantInvalid(copying(bus.URL, "subject: a..b", "."), "empty part")
	s.WantInvalid(copying(bus.URL, "subject: a.>.b", "."), "only be the last")
	s.WantInvalid(copying("http://host", "subject: a", "."), "nats://host:4222")
	_, err = s.Compile(copying(bus.URL, "subject: gale.x, allow_reserved: true", "."))
	check(t, err)
}

// reader is the spout without an engine.
type reader struct {
	topology.Spout
	t *testing.T
}

func open(t *testing.T, bus *testservice.Bus, settings string, rewind topology.Rewind) reader {
	task := topologytest.NewTask(t, integration.Config{URL: bus.URL})
	task.Topology, task.Component, task.MaxPending, task.Rewind = "t", "in", 100, rewind
	spout, err := topologytest.Config[nats.Config](t, settings).Open(t.Context(), task)
	check(t, err)
	t.Cleanup(func() { check(t, spout.Close()) })
	return reader{spout, t}
}

// want reads messages with these bodies.
func (r reader) want(bodies ...string) (messages []topology.Message) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), await.Patience)
	defer cancel()
	for i, body := range bodies {
		messages = append(messages, topology.Message{})
		_, err := r.Next(ctx, messages[i:])
		for err != nil && ctx.Err() == nil && topology.Classify(err).Kind == topology.KindUnavailable { // as the engine does
			_, err = r.Next(ctx, messages[i:])
		}
		if got := messages[i].Fields.Get("body").Plain(); err != nil || got != body {
			r.t.Fatalf("message %d is %s (%v), want %s", i, got, err, body)
		}
	}
	return messages
}

func (r reader) ack(messages ...topology.Message) {
	for _, m := range messages {
		check(r.t, r.Ack(r.t.Context(), []uint64{m.Ref}))
	}
}

func TestSlowWorkKeepsItsMessages(t *testing.T) {
	t.Parallel()
	bus := testservice.NATS(t)
	bus.AddStream(t, "S", "s")
	bus.Publish(t, "s", "1", "2", "3")
	r := open(t, bus, `{"subject":"s","ack_wait":"3s"}`, topology.Rewind{})
	first := r.want("1")
	time.Sleep(4 * time.Second) // the others wait within the spout
	r.ack(append(first, r.want("2", "3")...)...)
	if info := bus.AwaitConsumed(t, "S", "t~in"); info.Delivered.Consumer != 3 {
		t.Errorf("3 messages took %d deliveries", info.Delivered.Consumer)
	}
	await.Until(t, "the track has its floor", func() bool {
		tracks, settled := r.Spout.(topology.Tracked).Tracks()
		return settled && tracks[0].Floor == 3 && tracks[0].Through > 0
	})
}

func TestUnacknowledgedMessagesComeAgainWithTheirIDs(t *testing.T) {
	t.Parallel()
	bus := testservice.NATS(t)
	bus.AddStream(t, "S", "s")
	bus.Publish(t, "s", "1", "2", "3")
	const settings = `{"subject":"s","ack_wait":"1h"}`
	crashed := open(t, bus, settings, topology.Rewind{})
	before := crashed.want("1", "2", "3")
	crashed.ack(before[1])
	check(t, crashed.Close())
	bus.Publish(t, "s", "4")
	after := open(t, bus, settings, topology.Rewind{}).want("1", "3", "4")
	if after[0].ID != before[0].ID || after[1].ID != before[2].ID || after[0].Track != before[0].Track || after[0].ID == after[1].ID {
		t.Errorf("the messages were %v, and are %v", before, after)
	}
}

func TestRewindHappensOnce(t *testing.T) {
	t.Parallel()
	bus := testservice.NATS(t)
	bus.AddStream(t, "S", "s")
	bus.Publish(t, "s", "1", "2", "3")
	read := func(rewind topology.Rewind, bodies ...string) topology.Message {
		r := open(t, bus, `{"subject":"s"}`, rewind)
		messages := r.want(bodies...)
		r.ack(messages...)
		check(t, r.Close())
		return messages[len(messages)-1]
	}
	told := 0
	rewind := topology.Rewind{ID: topology.NewID(), To: bus.Messages(t, "S")[1].Time, Done: func(context.Context) error { told++; return nil }}
	before, after := read(topology.Rewind{}, "1", "2", "3"), read(rewind, "2", "3")
	if before.ID == after.ID || before.Track == after.Track || told != 1 {
		t.Errorf("the last message was %v, and is %v; the rewind was reported %d times", before, after, told)
	}
	bus.Publish(t, "s", "4")
	read(rewind, "4") // as after a crash that left the request pending
}

func TestWithoutJetStream(t *testing.T) {
	t.Parallel()
	bus := testservice.NATS(t)
	r := open(t, bus, `{"subject":"s.*","jetstream":false,"format":"text"}`, topology.Rewind{})
	bodies := testrun.Numbered("m%d", 50)
	for _, body := range bodies {
		check(t, bus.Conn.Publish("s.x", []byte(body)))
	}
	r.want(bodies...)
}
