package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

const ballastSize = 8 << 20

// ballast is the reserve on a server that does not say how much it can take: its own
// max_file_store is hidden from clients, and past it every write is refused. So the
// reserve is held as blank messages, which refused writes delete and free room restores.
type ballast struct {
	stream *stream
	piece  int64
}

func newBallast(s *Store) *ballast {
	b := &ballast{stream: s.stream("ballast"), piece: 256 << 10}
	for b.piece > 1<<10 && b.piece >= s.nc.MaxPayload()/2 {
		b.piece /= 2
	}
	b.stream.config.MaxMsgs = ballastSize / b.piece // since several processes may fill it at once
	return b
}

func (b *ballast) size(ctx context.Context) (int64, error) {
	state, err := b.stream.state(ctx, "")
	return int64(state.Msgs) * b.piece, err
}

// fill makes it as large as it can be, and returns its size.
func (b *ballast) fill(ctx context.Context) (size int64, err error) {
	for size, err = b.size(ctx); err == nil && size < ballastSize; size += b.piece {
		if _, err = b.stream.send(ctx, "piece", nil, make([]byte, b.piece)); errors.Is(err, ErrFull) {
			// The last piece may have taken the server past its limit.
			size, _ = b.drop(ctx, 0)
			return size, nil
		}
	}
	return size, err
}

// drop deletes a piece, unless that would leave less than least.
func (b *ballast) drop(ctx context.Context, least int64) (left int64, dropped bool) {
	state, err := b.stream.state(ctx, "")
	if left = int64(state.Msgs) * b.piece; err != nil || left-b.piece < least {
		return left, false
	}
	return left - b.piece, b.stream.purge(ctx, "piece", jetstream.WithPurgeSequence(state.FirstSeq+1)) == nil
}
