package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"

	"github.com/galestream/gale/topology/textfile"
)

const (
	// Together these bound the memory that headers take. Further connections
	// wait in the system's backlog.
	maxConnections = 2048
	maxHeaderBytes = 32 << 10

	headerTimeout  = 10 * time.Second
	requestTimeout = 2 * time.Minute
	// A load balancer must be the one to close an idle connection, and they
	// commonly do so after a minute.
	idleTimeout = 75 * time.Second
)

// listener holds a port, and gives each request to the route of its path. It knows nothing of what the requests mean.
type listener struct {
	tls    *TLS
	origin string
	socket net.Listener
	server *http.Server
	// running counts Serve and each connection.
	running sync.WaitGroup

	mu sync.RWMutex
	// routes keeps a route that is closed, so that its senders are told to try again, and not that the path is wrong.
	routes map[string]*route
	latest *route
}

// connKey finds a request's connection in its context.
type connKey struct{}

// listen takes a port. It serves once it has a route.
func listen(ctx context.Context, c Config, log *zap.Logger) (*listener, error) {
	errorLog, err := zap.NewStdLogAt(log, zap.WarnLevel)
	if err != nil {
		return nil, err
	}
	l := &listener{tls: c.TLS, routes: map[string]*route{}}
	l.server = &http.Server{
		Handler: l, ErrorLog: errorLog, ConnState: l.track, MaxHeaderBytes: maxHeaderBytes,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, IdleTimeout: idleTimeout,
	}
	var pair tls.Certificate
	if c.TLS != nil {
		if pair, err = textfile.KeyPair(c.TLS.Cert, c.TLS.Key); err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; free that address, or set listen to another", err)
	}
	l.origin, l.socket = "http://"+socket.Addr().String(), netutil.LimitListener(socket, maxConnections)
	if c.TLS != nil {
		// HTTP/2 is not offered: its streams would get round maxConnections.
		secure := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}}
		l.origin, l.socket = "https://"+socket.Addr().String(), tls.NewListener(l.socket, secure)
	}
	return l, nil
}

func taken(err error) bool {
	const onWindows = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, onWindows)
}

// add gives a route its path.
func (l *listener) add(r *route) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other := l.routes[r.config.Path]; other != nil && !other.isClosed() {
		return errPathTaken
	}
	if own := r.config.TLS; (own == nil) != (l.tls == nil) || own != nil && *own != *l.tls {
		return errors.New("another spout on this address has another tls; give both the same, or this one another address")
	}
	if l.latest == nil {
		l.running.Go(func() {
			if err := l.server.Serve(l.socket); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
				r.log.Error("no longer listening", zap.Error(err))
			}
		})
	}
	l.routes[r.config.Path], l.latest = r, r
	return nil
}

// ServeHTTP leaves a path that has no route to the latest, which refuses it in its own form.
func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.RLock()
	to := cmp.Or(l.routes[r.URL.Path], l.routes[r.URL.EscapedPath()], l.latest)
	l.mu.RUnlock()
	to.ServeHTTP(w, r)
}

// isIdle reports whether all of its routes are closed.
func (l *listener) isIdle() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, r := range l.routes {
		if !r.isClosed() {
			return false
		}
	}
	return true
}

func (l *listener) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.running.Add(1)
	case http.StateClosed, http.StateHijacked:
		l.running.Done()
	}
}

// close ends the connections of a listener whose socket is closed, and cuts them off after closeGrace.
func (l *listener) close() error {
	defer l.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	err := l.server.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = l.server.Close()
	}
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
