package http

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galestream/gale/topology"
)

// gate holds each Append until it is told how that ends; nil lets it through.
type gate struct {
	topology.Queue
	outcome chan error
}

func (g gate) Append(ctx context.Context, messages []topology.Message, maxBytes int64) error {
	if err := <-g.outcome; err != nil {
		return err
	}
	return g.Queue.Append(ctx, messages, maxBytes)
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func TestAnswerFollowsTheStore(t *testing.T) {
	s := prepare(t)
	outcome := make(chan error, 3)
	s.task.Queue = gate{s.task.Queue, outcome}
	s.open(`{}`)
	for range 2 {
		outcome <- errors.New("the disk is gone")
		a := s.post("0")
		expect(t, a, 503, "store cannot be written")
		equal(t, a.header.Get("Retry-After"), "5")
	}
	outcome <- nil
	expect(t, s.post("1"), 202, "1")
	equal(t, s.bodies(), []string{"1"})
	equal(t, s.logs.FilterMessageSnippet("503").Len(), 1)
}

func TestFullBacklog(t *testing.T) {
	s := prepare(t).open(`{"max_backlog":"1KiB"}`)
	expect(t, s.post(strings.Repeat("1", 2000)), 202, "1")
	expect(t, s.post("2"), 503, "max_backlog")
	equal(t, len(s.stored()), 1)
	eventually(t, func() bool { return s.post("3").status == 202 })
	equal(t, s.bodies(), []string{"3"})
}

func TestCloseLetsRequestsFinish(t *testing.T) {
	t.Parallel()
	s := prepare(t).open(`{}`)
	const head = "Content-Length: 1\r\nExpect: 100-continue\r\n\r\n"
	conn, await := s.begin(head)
	_, awaitStuck := s.begin(head)
	equal(t, []int{await().status, awaitStuck().status}, []int{100, 100})

	closed := make(chan error, 1)
	go func() { closed <- s.Close() }()
	eventually(t, func() bool {
		again, err := net.Listen("tcp", s.address())
		return err == nil && again.Close() == nil
	})
	_, err := io.WriteString(conn, "1")
	check(t, err)
	expect(t, await(), 202, "1")
	check(t, <-closed)
	equal(t, s.bodies(), []string{"1"})
}

func TestPortTaken(t *testing.T) {
	s := prepare(t).open(`{}`)
	config := configOf(t, `{}`)
	config.Listen = s.address()
	if _, err := config.Open(t.Context(), s.task); err == nil || !strings.Contains(err.Error(), s.address()) {
		t.Errorf("got %v", err)
	}
}

func TestStandbyTakesThePortWhenItIsFreed(t *testing.T) {
	holder, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s, standing := prepare(t), make(chan bool, 2)
	s.task.Standby = func(by bool) { standing <- by }
	config := configOf(t, `{}`)
	config.Listen = holder.Addr().String()
	spout, err := config.Open(t.Context(), s.task)
	check(t, err)
	defer spout.Close()
	equal(t, <-standing, true)
	check(t, holder.Close())
	equal(t, <-standing, false)
	equal(t, s.logs.FilterMessage("listening").Len(), 1)
}

// serve is open for a test that adjusts the handler.
func (s *subject) serve(h *handler) {
	l, err := serve(s.t.Context(), Config{Listen: "127.0.0.1:0", Path: "/"}, h, s.task)
	check(s.t, err)
	s.t.Cleanup(func() {
		s.client.CloseIdleConnections()
		check(s.t, l.close())
	})
	s.url = s.logs.FilterMessage("listening").All()[0].ContextMap()["url"].(string)
}

func TestBodyThatStops(t *testing.T) {
	s := prepare(t)
	h := newHandler(configOf(t, `{}`), s.task)
	h.stall = 200 * time.Millisecond
	s.serve(h)
	const half = "Content-Length: 4\r\n\r\n1\n"
	_, await := s.begin(half)
	expect(t, await(), 408, "too slowly")
	conn, await := s.begin(half)
	check(t, conn.(*net.TCPConn).CloseWrite())
	expect(t, await(), 400, "incomplete")
	equal(t, s.bodies(), nil)
}

func TestRequestsTakeTurnsWhenMemoryIsShort(t *testing.T) {
	s := prepare(t)
	h := newHandler(configOf(t, `{}`), s.task)
	const spare = 50_000
	others := lease{memory: h.memory}
	equal(t, others.takeForBody(t.Context(), sharedBodyBytes-spare), nil)
	equal(t, others.takeForTuples(t.Context(), leastTupleBytes-spare), nil)
	s.serve(h)
	var group sync.WaitGroup
	for range 12 {
		group.Go(func() {
			expect(t, s.post(strings.Repeat("1", 40_000)), 202, "1")
			expect(t, s.post(strings.Repeat("x", 40_000)), 400, "invalid JSON")
		})
	}
	group.Wait()
	equal(t, len(s.stored()), 12)
	others.release()
	m := h.memory
	if !m.shared.TryAcquire(sharedBodyBytes) || !m.large.TryAcquire(largeBodies) || !m.tuples.TryAcquire(m.tupleBytes) {
		t.Error("finished requests still hold memory")
	}
}

func TestMemoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory(1)
		take := func(body, tuples int64) int {
			l := lease{memory: m}
			no := l.takeForBody(t.Context(), body)
			if no == nil {
				no = l.takeForTuples(t.Context(), tuples)
			}
			if no != nil {
				return no.status
			}
			return 0
		}
		equal(t, []int{take(sharedBodyBytes, leastTupleBytes), take(0, 1), take(1, 0), take(1, 0), take(1, 0)}, []int{0, 503, 0, 0, 503})
	})
}

func TestTLS(t *testing.T) {
	// The test server lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	path := filepath.Join(t.TempDir(), "server.pem")
	check(t, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	s := prepare(t).open(fmt.Sprintf(`{"tls":{"cert":%q,"key":%[1]q}}`, path))
	s.client = lender.Client()
	equal(t, s.url, "https://"+s.address()+"/")
	expect(t, s.post("1"), 202, "1")
	equal(t, s.bodies(), []string{"1"})
}
