package store_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/store"
)

// deafConn hears nothing from when it has sent a record until it is cured.
type deafConn struct {
	net.Conn
	deaf   atomic.Bool
	missed func() // is called for each answer that it holds back
	cured  chan struct{}
}

func (c *deafConn) Dial(network, address string) (_ net.Conn, err error) {
	c.Conn, err = net.Dial(network, address)
	return c, err
}

func (c *deafConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(".record.")) {
		c.deaf.Store(true)
	}
	return c.Conn.Write(p)
}

func (c *deafConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.deaf.Load() {
		c.missed()
		<-c.cured
	}
	return n, err
}

func TestAppendThatWasNotAnsweredIsStoredOnceByItsRetry(t *testing.T) {
	for name, data := range map[string][]byte{"whole": []byte("x"), "in parts": make([]byte, 1<<20)} {
		t.Run(name, func(t *testing.T) {
			srv := plainServer(t)
			ctx := t.Context()
			outage, giveUp := context.WithCancel(ctx)
			defer giveUp()
			conn := &deafConn{missed: giveUp, cured: make(chan struct{})}
			nc, err := nats.Connect(srv.ClientURL(), nats.SetCustomDialer(conn))
			if err != nil {
				t.Fatal(err)
			}
			defer nc.Close()
			s, err := store.New(nc, store.Options{})
			if err != nil {
				t.Fatal(err)
			}
			log := s.Log("t", "l")
			_, err = log.Append(outage, "a", data)
			if close(conn.cured); err == nil {
				t.Fatal("the first try was answered")
			}

			place, err := log.Append(ctx, "a", data)
			record, readErr := log.Next(ctx, ">", 0)
			if err := errors.Join(err, readErr); err != nil || record.Place != place || !bytes.Equal(record.Data, data) {
				t.Fatalf("the log does not begin with the retry's record: %v", err)
			}
			err = log.Delete(ctx, place)
			if size, sizeErr := log.Size(ctx); size != 0 || errors.Join(err, sizeErr) != nil {
				t.Errorf("%d bytes are left: %v", size, errors.Join(err, sizeErr))
			}
			if again, err := log.Append(ctx, "a", data); err != nil || again.Seq <= place.Seq {
				t.Errorf("a further record of the same data is at %v: %v", again, err)
			}
		})
	}
}
