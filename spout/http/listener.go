package http

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"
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
)

// listener holds a port and serves a handler on it. It knows nothing of what
// the requests mean.
type listener struct {
	url    string
	server *http.Server
	// running counts Serve and each connection.
	running sync.WaitGroup
}

func listen(ctx context.Context, address string, certificate *TLS, handler http.Handler, log *zap.Logger) (*listener, error) {
	errorLog, err := zap.NewStdLogAt(log, zap.WarnLevel)
	if err != nil {
		return nil, err
	}
	l := &listener{}
	l.server = &http.Server{
		Handler: handler, ErrorLog: errorLog, ConnState: l.track, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, IdleTimeout: idleTimeout,
	}
	var secure *tls.Config
	if certificate != nil {
		pair, err := tls.LoadX509KeyPair(certificate.Cert, certificate.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		// HTTP/2 is not offered: its streams would get round maxConnections.
		secure = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}}
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; free that address, or set listen to another", err)
	}
	l.url, socket = "http://"+socket.Addr().String(), netutil.LimitListener(socket, maxConnections)
	if secure != nil {
		l.url, socket = "https://"+socket.Addr().String(), tls.NewListener(socket, secure)
	}
	l.running.Go(func() {
		if err := l.server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer listening", zap.Error(err))
		}
	})
	return l, nil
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
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if err := l.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return l.server.Close()
}
