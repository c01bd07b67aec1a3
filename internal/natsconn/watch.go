package natsconn

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology/beat"
)

const (
	checkEvery = time.Second
	// A server that has not answered within promptly is compared with another. Its connections
	// move if it gives no answer within twice that, between two prompt answers of the other.
	promptly = 500 * time.Millisecond
	// comparisons is how many one scout makes. The next may come to a better server.
	comparisons = 8
	// firstCheck is how long a new connection is held back, so that it can move before it is used.
	firstCheck = 3 * time.Second
	// A stream's leader hears from each healthy replica at least this often.
	heartbeats = 3 * time.Second
	// A connection that carries this many bytes between two checks has its round trip timed.
	busyBytes = 16 << 10
)

// watch moves the connections of a session away from a server that gives them no answers.
//
// A server that is cut off from its peers still answers pings, so the client stays with it.
// Therefore the watch probes the store every second, once through each server that is in use.
// If a probe gets no answer, a further connection, the scout, probes through another server.
// The connections move only if the scout does get answers. So they stay where they are while
// the whole store is slow, away or choosing a leader.
type watch struct {
	url   string
	store store.Options
	log   *zap.Logger
	// dial makes a connection that is not watched.
	dial func(url string, extra ...nats.Option) (*nats.Conn, error)

	probing singleflight.Group // by the server's id
	// known has the URLs of the cluster as of the last answer, since a server that has lost
	// its peers tells its clients to forget them.
	known atomic.Pointer[[]string]
	notes notes
}

// connect returns a connection that is watched until it is closed.
func (w *watch) connect(ctx context.Context, extra ...nats.Option) (*nats.Conn, error) {
	d := new(dialer)
	nc, err := w.dial(w.url, append(extra, d.install)...)
	if err != nil {
		return nil, err
	}
	open, closed := context.WithCancel(context.Background())
	nc.SetClosedHandler(func(*nats.Conn) { closed() })
	checked := make(chan struct{})
	go func() {
		defer w.notes.answered(nc)
		w.check(open, nc)
		close(checked)
		w.follow(open, nc, d)
	}()
	select {
	case <-checked:
	case <-time.After(firstCheck):
	case <-ctx.Done():
	}
	return nc, nil
}

// follow checks a connection until ctx ends, and times its round trips while it is busy.
func (w *watch) follow(ctx context.Context, nc *nats.Conn, d *dialer) {
	for beat.Await(ctx, checkEvery) {
		busy, start := d.carried.Swap(0) >= busyBytes, time.Now()
		if busy && nc.IsConnected() && nc.FlushTimeout(time.Hour) == nil { // a dead link ends the wait
			w.notes.roundTrip(time.Since(start))
		}
		w.check(ctx, nc)
	}
}

// check moves a connection if another server gives the answers that its own does not.
func (w *watch) check(ctx context.Context, nc *nats.Conn) {
	id := nc.ConnectedServerId()
	if id == "" { // the client is looking for a server already
		w.notes.unanswered(nc, "")
		return
	}
	if nc.ConnectedClusterName() == "" && !strings.Contains(w.url, ",") { // there is no other
		w.notes.answered(nc)
		return
	}
	shared, _, _ := w.probing.Do(id, func() (any, error) { return w.examine(ctx, nc, id), nil })
	found := shared.(verdict)
	if found.answers {
		w.notes.answered(nc)
	}
	if found.better == "" || nc.ConnectedServerId() != id {
		return
	}
	if pool := poolOf(nc); !slices.Contains(pool, found.better) {
		_ = nc.SetServerPool(append(pool, found.better)) // all of these URLs have been parsed before
	}
	name := nc.ConnectedServerName()
	if leave(ctx, nc, id) {
		w.log.Warn("a NATS server gives no answers, and another does; a connection has moved", zap.String("from", name), zap.String("to", nc.ConnectedServerName()))
		w.notes.moved(name)
		w.notes.answered(nc)
	}
}

// verdict says that a server answers, or gives the URL of a better one, or neither.
type verdict struct {
	answers bool
	better  string
}

// examine judges the server that a connection is on.
func (w *watch) examine(ctx context.Context, nc *nats.Conn, id string) verdict {
	began, reconnects := time.Now(), nc.Stats().Reconnects
	if w.probe(ctx, nc, promptly, heartbeats) {
		w.known.Store(new(poolOf(nc)))
		return verdict{answers: true}
	}
	w.notes.unanswered(nc, nc.ConnectedServerName())
	urls := []string{w.url}
	if known := w.known.Load(); known != nil {
		urls = append(urls, *known...)
	}
	scout, err := w.dial(strings.Join(urls, ","), nats.Name("gale scout"))
	if err != nil {
		return verdict{}
	}
	defer scout.Close()
	if !leave(ctx, scout, id) {
		return verdict{answers: w.probe(ctx, nc, 2*promptly, heartbeats)}
	}
	for range comparisons {
		otherAnswers := w.probe(ctx, scout, promptly, heartbeats)
		if w.probe(ctx, nc, 2*promptly, heartbeats) {
			return verdict{answers: true}
		}
		if !nc.IsConnected() || nc.Stats().Reconnects != reconnects { // then the silence says nothing of the server
			break
		}
		// It may be the scout's server that has just been cut off. Then it has not heard its peers since.
		if otherAnswers && w.probe(ctx, scout, promptly, min(time.Since(began), heartbeats)) {
			return verdict{better: scout.ConnectedUrl()}
		}
	}
	return verdict{}
}

// probe reports whether the store answers in time, with a leader that has lately heard from a majority.
func (w *watch) probe(ctx context.Context, nc *nats.Conn, limit, lately time.Duration) bool {
	s, err := store.New(nc, w.store)
	if err != nil {
		return false
	}
	group, ok := s.Probe(ctx, limit, lately)
	if ok {
		w.notes.replicas(group)
	}
	return ok
}

// leave reconnects until a connection is on another server than the one of that id, and reports
// whether it is. That may take several turns, since a server can have several URLs, and a URL
// several servers.
func leave(ctx context.Context, nc *nats.Conn, id string) bool {
	const turns, turnTime = 4, 3 * time.Second
	for turn := 0; turn < turns && nc.ConnectedServerId() == id; turn++ {
		if nc.ForceReconnect() != nil {
			return false
		}
		for giveUp := time.Now().Add(turnTime); !nc.IsConnected() && ctx.Err() == nil && time.Now().Before(giveUp); {
			time.Sleep(5 * time.Millisecond)
		}
	}
	now := nc.ConnectedServerId()
	return now != "" && now != id
}

// poolOf returns the URLs that a connection may use, with their logins.
func poolOf(nc *nats.Conn) (urls []string) {
	for _, server := range nc.ServerPool() {
		urls = append(urls, server.URL.String())
	}
	return urls
}
