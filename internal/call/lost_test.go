package call

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// cutter dials connections, and cuts one in place of the first write that has a text.
type cutter struct {
	at  string
	cut atomic.Bool
}

type cutConn struct {
	net.Conn
	*cutter
}

func (c *cutter) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return cutConn{conn, c}, err
}

func (c cutConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(c.at)) && !c.cut.Swap(true) {
		return len(p), c.Close()
	}
	return c.Conn.Write(p)
}

func TestCallAcrossACutConnection(t *testing.T) {
	for name, c := range map[string]struct {
		cutAt string
		takes time.Duration
		want  topology.ErrorType
		runs  int64
	}{
		"the request is lost": {"PUB gale.default.call.", 0, topology.ErrorUnavailable, 0},
		"the reply is lost":   {`"status":200`, 0, topology.ErrorUnavailable, 1},
		"a page is lost":      {"PUB gale.default.page.", 0, topology.ErrorUnavailable, 1},
		"the callee is slow":  {"PUB gale.default.running.", (readProbes + 3) * probeEvery, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cut := &cutter{at: c.cutAt}
			var runs atomic.Int64
			client, _ := serveOne(t, cut, func(context.Context, *Request) Answer {
				runs.Add(1)
				time.Sleep(c.takes)
				row := value.String(string(bytes.Repeat([]byte("x"), 400<<10))) // a page each
				return Answer{Response: topology.Response{Status: 200, OK: true, Results: []value.Value{row, row}}}
			})
			var got topology.ErrorType
			if response := client.Call(t.Context(), topology.Call{Bolt: "b", Mode: topology.CallList}, Context{}); !response.OK {
				got = response.Error.AppError.Type
			}
			if got != c.want || runs.Load() != c.runs || !cut.cut.Load() {
				t.Errorf("the error is %q after %d runs, want %q after %d; cut: %v", got, runs.Load(), c.want, c.runs, cut.cut.Load())
			}
		})
	}
}

// slowLink dials connections, of which one is slow in both directions.
type slowLink struct{ slow, dialled int }

type slowConn struct{ net.Conn }

const perByte = 7 * time.Microsecond

func (l *slowLink) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	if l.dialled++; l.dialled == l.slow {
		conn = slowConn{conn}
	}
	return conn, err
}

func (c slowConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	time.Sleep(time.Duration(n) * perByte)
	return n, err
}

func (c slowConn) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * perByte)
	return c.Conn.Write(p)
}

// The second page takes longer to cross the link than a call may go unclaimed.
func TestPageOnASlowLinkIsNotTakenForLost(t *testing.T) {
	for name, slow := range map[string]int{"the callee's": 1, "the caller's": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := serveOne(t, &slowLink{slow: slow}, func(context.Context, *Request) Answer {
				rows := []value.Value{value.String(strings.Repeat("x", 30<<10)), value.String(strings.Repeat("x", 500<<10))}
				return Answer{Response: topology.Response{Status: 200, OK: true, Results: rows}}
			})
			if response := client.Call(t.Context(), topology.Call{Bolt: "b", Mode: topology.CallList}, Context{}); len(response.Results) != 2 {
				t.Errorf("got %d rows: %v", len(response.Results), response.Error)
			}
		})
	}
}

// serveOne serves the bolt "b", and returns a client and the server. It dials the callee, the caller, and the callee's store.
func serveOne(t *testing.T, dialer nats.CustomDialer, handle Handler) (Client, *Server) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	srv, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	must(err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	await.Until(t, "NATS is ready", func() bool { return srv.ReadyForConnections(time.Second) })
	connect := func() *store.Store {
		nc, err := nats.Connect(srv.ClientURL(), nats.SetCustomDialer(dialer), nats.ReconnectWait(time.Millisecond), nats.ReconnectBufSize(-1))
		must(err)
		t.Cleanup(nc.Close)
		s, err := store.New(nc, store.Options{})
		must(err)
		return s
	}
	b := topology.NewBuilder("t")
	b.SetBolt("b", topology.Func(func(context.Context, *topology.Tuple, topology.Emitter) error { return nil }))
	plan, err := b.Build()
	must(err)
	callee, caller := connect(), connect()
	s, err := Serve(t.Context(), callee.Conn(), connect(), plan, map[string]Handler{"b": handle})
	must(err)
	t.Cleanup(s.Close)
	must(callee.Conn().Flush())
	return Client{Conn: caller.Conn(), Store: caller, Plan: plan}, s
}
