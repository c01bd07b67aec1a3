//go:build linux

package main

import (
	"context"
	"fmt"
	"io"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// numbered is a spout of a fixed number of messages, and its own config.
type numbered struct {
	warmUp, total int
	// due waits until message n may go, and returns how many from it on may.
	due    func(n int) int
	fields func(n int) value.Value
	// finish checks the result once all are acknowledged, and returns two latencies in µs.
	finish func() (p50, p99 int64)
}

func (numbered) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "numbered", Doc: "Makes messages in memory."}
}

func (numbered) Streams() []topology.Stream { return []topology.Stream{{Name: topology.DefaultStream}} }

func (c numbered) Open(context.Context, *topology.Task) (topology.Spout, error) {
	return &spout{numbered: c}, nil
}

type spout struct {
	numbered
	sent  int // Next's
	acked int // Ack's
}

func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	if s.sent == s.total || ctx.Err() != nil {
		return 0, io.EOF
	}
	n := min(len(buf), s.total-s.sent, s.due(s.sent))
	for i := range n {
		buf[i] = topology.Message{Ref: uint64(s.sent), Fields: s.fields(s.sent)}
		s.sent++
	}
	return n, nil
}

func (s *spout) Ack(_ context.Context, refs []uint64) error {
	if s.acked < s.warmUp && s.acked+len(refs) >= s.warmUp {
		fmt.Println("begin")
	}
	if s.acked += len(refs); s.acked == s.total {
		p50, p99 := s.finish()
		fmt.Println("end", p50, p99)
	}
	return nil
}

func (*spout) Close() error { return nil }
