package http

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
)

const (
	closeGrace   = 3 * time.Second
	standbyEvery = 250 * time.Millisecond
)

// listeners has the ports of this process by their setting listen, since spouts may share one.
var listeners = struct {
	sync.Mutex
	byAddress map[string]*listener
}{byAddress: map[string]*listener{}}

var errPathTaken = errors.New("another spout has that path on this address")

// route is one spout's path on a listener.
type route struct {
	config  Config
	handler http.Handler
	log     *zap.Logger

	stopTrying context.CancelFunc
	trying     sync.WaitGroup
	listener   *listener // nil while it stands by
	requests   sync.WaitGroup

	mu     sync.Mutex
	closed bool
	conns  map[net.Conn]bool // of the requests in progress
}

// serve puts a spout on its address, or has it stand by for that.
func serve(ctx context.Context, c Config, handler http.Handler, task *topology.Task) (*route, error) {
	r := &route{config: c, handler: handler, log: task.Log, conns: map[net.Conn]bool{}}
	ctx, r.stopTrying = context.WithCancel(ctx)
	switch err := r.join(ctx); {
	case err == nil:
	case task.Standby != nil && (taken(err) || errors.Is(err, errPathTaken)):
		task.Standby(true)
		r.log.Info("standing by, since the address is taken", zap.String("listen", c.Listen))
		r.trying.Go(func() {
			for ctx.Err() == nil && r.join(ctx) != nil {
				beat.Sleep(ctx, standbyEvery)
			}
			task.Standby(false)
		})
	default:
		r.stopTrying()
		return nil, err
	}
	return r, nil
}

// join adds the route to the listener on its address, which it starts if there is none.
func (r *route) join(ctx context.Context) (err error) {
	listeners.Lock()
	defer listeners.Unlock()
	c, l := r.config, listeners.byAddress[r.config.Listen]
	if l == nil {
		if l, err = listen(ctx, c, r.log); err != nil {
			return err
		}
	}
	if err := l.add(r); err != nil {
		return fmt.Errorf("%s%s: %w", c.Listen, c.Path, err)
	}
	if r.listener = l; !strings.HasSuffix(c.Listen, ":0") {
		listeners.byAddress[c.Listen] = l
	}
	r.log.Info("listening", zap.String("url", l.origin+c.Path))
	return nil
}

func (r *route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	conn := request.Context().Value(connKey{}).(net.Conn)
	if !r.enter(conn) {
		unavailable("the spout is stopping").write(w)
		return
	}
	defer r.leave(conn)
	r.handler.ServeHTTP(w, request)
}

func (r *route) enter(conn net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.conns[conn] = true
		r.requests.Add(1)
	}
	return !r.closed
}

func (r *route) leave(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conns, conn)
	r.requests.Done()
}

func (r *route) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

// close takes no more requests, and cuts off those that are still in progress after closeGrace. The last
// route of a listener frees the port at once. It returns when no handler is running.
func (r *route) close() error {
	r.stopTrying()
	r.trying.Wait()
	if r.listener == nil || r.isClosed() {
		return nil
	}
	defer time.AfterFunc(closeGrace, r.cutOff).Stop()
	defer r.requests.Wait()
	if last := r.withdraw(); last {
		return r.listener.close()
	}
	return nil
}

// withdraw reports whether the listener has no other route, and then frees its port.
func (r *route) withdraw() (last bool) {
	listeners.Lock()
	defer listeners.Unlock()
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	if last = r.listener.isIdle(); last {
		delete(listeners.byAddress, r.config.Listen)
		r.listener.socket.Close()
	}
	return last
}

func (r *route) cutOff() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for conn := range r.conns {
		conn.Close()
	}
}
