package http

import (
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

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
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
	closeGrace  = 3 * time.Second

	standbyEvery = 250 * time.Millisecond
)

// listener holds a port and serves a handler on it. It knows nothing of what
// the requests mean.
type listener struct {
	config Config
	log    *zap.Logger
	server *http.Server
	secure *tls.Config
	// running counts Serve, each connection, and the wait for the port.
	running    sync.WaitGroup
	stopTrying context.CancelFunc
}

func listen(ctx context.Context, c Config, handler http.Handler, task *topology.Task) (*listener, error) {
	errorLog, err := zap.NewStdLogAt(task.Log, zap.WarnLevel)
	if err != nil {
		return nil, err
	}
	l := &listener{config: c, log: task.Log}
	l.server = &http.Server{
		Handler: handler, ErrorLog: errorLog, ConnState: l.track, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, IdleTimeout: idleTimeout,
	}
	if c.TLS != nil {
		pair, err := textfile.KeyPair(c.TLS.Cert, c.TLS.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		// HTTP/2 is not offered: its streams would get round maxConnections.
		l.secure = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}}
	}
	ctx, l.stopTrying = context.WithCancel(ctx)
	switch err := l.bind(ctx); {
	case err == nil:
	case task.Standby != nil && taken(err):
		task.Standby(true)
		l.log.Info("standing by, since the address is taken", zap.String("listen", c.Listen))
		l.running.Go(func() {
			for ctx.Err() == nil && l.bind(ctx) != nil {
				beat.Sleep(ctx, standbyEvery)
			}
			task.Standby(false)
		})
	default:
		l.stopTrying()
		return nil, fmt.Errorf("%w; free that address, or set listen to another", err)
	}
	return l, nil
}

func taken(err error) bool {
	const onWindows = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, onWindows)
}

// bind takes the port and serves on it.
func (l *listener) bind(ctx context.Context) error {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", l.config.Listen)
	if err != nil {
		return err
	}
	scheme, socket := "http://", netutil.LimitListener(socket, maxConnections)
	if l.secure != nil {
		scheme, socket = "https://", tls.NewListener(socket, l.secure)
	}
	l.log.Info("listening", zap.String("url", scheme+socket.Addr().String()+l.config.Path))
	l.running.Go(func() {
		if err := l.server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			l.log.Error("no longer listening", zap.Error(err))
		}
	})
	return nil
}

func (l *listener) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.running.Add(1)
	case http.StateClosed, http.StateHijacked:
		l.running.Done()
	}
}

// close frees the port at once, and cuts off the requests that are still in
// progress after closeGrace. It returns when no handler is running.
func (l *listener) close() error {
	defer l.running.Wait()
	l.stopTrying()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if err := l.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return l.server.Close()
}
