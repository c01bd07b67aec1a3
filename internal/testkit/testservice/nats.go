package testservice

import (
	"context"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	patient "github.com/galestream/gale/internal/testkit/await"
)

// Bus is a NATS server with JetStream and a login, which stands for a user's own. It runs in the test's process.
type Bus struct {
	// URL has the login.
	URL string
	// Conn and JS are a client that outlasts restarts.
	Conn *nats.Conn
	JS   jetstream.JetStream

	options natsd.Options
	server  *natsd.Server
}

// NATS starts a server whose user may not publish to the subject forbidden.
func NATS(t testing.TB) *Bus {
	t.Helper()
	port := Port(t)
	user := &natsd.User{Username: "app", Password: "open-sesame", Permissions: &natsd.Permissions{Publish: &natsd.SubjectPermission{Deny: []string{"forbidden"}}}}
	b := &Bus{URL: "nats://app:open-sesame@" + loopback(port), options: natsd.Options{
		Host: "127.0.0.1", Port: port, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(), Users: []*natsd.User{user},
	}}
	b.Start(t)
	t.Cleanup(b.Stop)
	var err error
	if b.Conn, err = nats.Connect(b.URL, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond)); err == nil {
		t.Cleanup(b.Conn.Close)
		b.JS, err = jetstream.New(b.Conn)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Start starts the server, with what it has stored.
func (b *Bus) Start(t testing.TB) {
	t.Helper()
	var err error
	if b.server, err = natsd.NewServer(b.options.Clone()); err != nil {
		t.Fatal(err)
	}
	b.server.Start()
	patient.Until(t, "NATS is ready", func() bool {
		return b.server.ReadyForConnections(time.Second) && (b.Conn == nil || b.Conn.IsConnected())
	})
}

// Stop stops the server.
func (b *Bus) Stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// AddStream makes a stream that keeps the subjects.
func (b *Bus) AddStream(t testing.TB, name string, subjects ...string) jetstream.Stream {
	t.Helper()
	stream, err := b.JS.CreateStream(context.Background(), jetstream.StreamConfig{Name: name, Subjects: subjects})
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

// Publish returns once a stream has stored the messages.
func (b *Bus) Publish(t testing.TB, subject string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		if _, err := b.JS.Publish(context.Background(), subject, []byte(body)); err != nil {
			t.Fatal(err)
		}
	}
}

// Messages returns all that a stream has.
func (b *Bus) Messages(t testing.TB, name string) (all []*jetstream.RawStreamMsg) {
	t.Helper()
	stream, err := b.JS.Stream(context.Background(), name)
	for n := uint64(1); err == nil && n <= stream.CachedInfo().State.LastSeq; n++ {
		var m *jetstream.RawStreamMsg
		m, err = stream.GetMsg(context.Background(), n)
		all = append(all, m)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// AwaitConsumed waits until a consumer has had every message acknowledged, and returns its state.
func (b *Bus) AwaitConsumed(t testing.TB, stream, name string) (info *jetstream.ConsumerInfo) {
	t.Helper()
	patient.Until(t, name+" has consumed everything", func() bool {
		consumer, err := b.JS.Consumer(context.Background(), stream, name)
		if err == nil {
			info = consumer.CachedInfo()
		}
		return err == nil && info.NumPending == 0 && info.NumAckPending == 0
	})
	return info
}
