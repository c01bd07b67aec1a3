//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galestream/gale/internal/testkit/testservice"
)

const connections = 64

func acceptHTTP(t testing.TB) {
	s, messages := newSite(t), size(t, 200_000)
	address := fmt.Sprint("127.0.0.1:", testservice.Port(t))
	s.setenv("LISTEN", address)
	load := func(server *process, done func() bool) measure {
		server.await("listening", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
		began, before := time.Now(), server.used()
		var next atomic.Int64
		var clients errgroup.Group
		for range connections {
			clients.Go(func() error { return post(address, &next, messages) })
		}
		check(t, clients.Wait())
		server.await("the end of its work", done)
		took, used := time.Since(began), server.used()
		used.cpu -= before.cpu
		server.stop()
		return measureOf(messages, took, used)
	}
	const bare = "net/http, bare"
	written := s.wrote(inputBytes(messages), "all")
	contest(t, "HTTP requests to a file",
		entrant{synced, func() measure {
			defer s.verifyCopy(messages)
			return load(s.run("http", true), written)
		}},
		entrant{bare, func() measure { return load(s.start(s.build("./bare"), "http", address), func() bool { return true }) }},
	).ratio("rate", rate, synced, bare)
}

// post sends a message a request on one connection. It shares the cores with the
// server, and net/http's client would take more of them than the server does.
func post(address string, next *atomic.Int64, messages int) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	answers := bufio.NewReader(conn)
	var request, body []byte
	for id := int(next.Add(1)) - 1; id < messages; id = int(next.Add(1)) - 1 {
		body = appendLine(body[:0], id)
		request = fmt.Appendf(request[:0], "POST /lines HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", address, len(body), body)
		if _, err := conn.Write(request); err != nil {
			return err
		}
		if answer, err := answers.ReadSlice('}'); err != nil || !bytes.Contains(answer, []byte("HTTP/1.1 202")) {
			return fmt.Errorf("the answer was %q (%v)", answer, err) //nolint:errorlint // it may be nil
		}
	}
	return nil
}
