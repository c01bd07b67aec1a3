package nats

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
)

// Server is an open nats integration. It holds no connection, since each task has its own.
type Server struct {
	url     string
	options []nats.Option
}

// Close implements [topology.Connection].
func (*Server) Close() error { return nil }

// Link is one task's connection, which is made when it is first needed. It is safe for concurrent use.
type Link struct {
	server *Server
	task   *topology.Task

	mu   sync.Mutex
	conn *nats.Conn
}

// NewLink returns the link of a task whose integration is a [*Server].
func NewLink(task *topology.Task) (*Link, error) {
	server, err := topology.Connected[*Server](task)
	return &Link{server: server, task: task}, err
}

// Conn returns the connection, or an unavailability while it is down. It reconnects by itself.
func (l *Link) Conn() (*nats.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil || l.conn.IsClosed() {
		name := nats.Name(fmt.Sprintf("gale %s/%s/%d", l.task.Topology, l.task.Component, l.task.Index))
		report := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			l.task.Log.Warn("NATS reports an error", zap.Error(err))
		})
		conn, err := nats.Connect(l.server.url, append(slices.Clone(l.server.options), name, report)...)
		if err != nil {
			return nil, topology.Unavailable(fmt.Errorf("connecting to NATS: %w", err))
		}
		l.conn = conn
	}
	if !l.conn.IsConnected() {
		return nil, topology.Unavailable(errors.Join(errors.New("the connection to NATS is lost"), l.conn.LastError()))
	}
	return l.conn, nil
}

// Close implements io.Closer.
func (l *Link) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.Close()
	}
	return nil
}
