package http

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	sharedBodyBytes = 16 << 20
	largeBodies     = 2
	leastTupleBytes = 64 << 20
	maxCalls        = 64
	memoryWait      = 20 * time.Second
)

// memory bounds what all requests in progress hold together.
//
// A body is charged as it arrives, so a client that announces much and sends
// little holds little. When the shared bytes run out, a request waits to be one
// of the few that may grow to max_body uncharged: if all waited for shared
// bytes, each holding some, none might ever finish.
type memory struct {
	shared, large, tuples *semaphore.Weighted
	// calls counts those that run or are being answered, each of which may hold rows.
	calls *semaphore.Weighted
	// tupleBytes is the size of tuples, and so the most that one request may make.
	tupleBytes int64
}

func newMemory(maxBody int64) *memory {
	tupleBytes := max(leastTupleBytes, 4*maxBody)
	return &memory{
		shared: semaphore.NewWeighted(sharedBodyBytes), large: semaphore.NewWeighted(largeBodies),
		tuples: semaphore.NewWeighted(tupleBytes), tupleBytes: tupleBytes, calls: semaphore.NewWeighted(maxCalls),
	}
}

// lease is one request's part of a memory. It takes all for its body before any
// for its tuples, and its call last, which rules out a deadlock between them.
type lease struct {
	*memory
	ofShared, ofLarge, ofTuples, ofCalls int64
}

func (l *lease) takeForBody(ctx context.Context, n int64) *refusal {
	if l.ofLarge > 0 {
		return nil
	}
	if l.shared.TryAcquire(n) {
		l.ofShared += n
		return nil
	}
	return acquire(ctx, l.large, 1, &l.ofLarge)
}

func (l *lease) takeForTuples(ctx context.Context, n int64) *refusal {
	return acquire(ctx, l.tuples, n, &l.ofTuples)
}

func (l *lease) takeForCall(ctx context.Context) *refusal {
	return acquire(ctx, l.calls, 1, &l.ofCalls)
}

func acquire(ctx context.Context, from *semaphore.Weighted, n int64, held *int64) *refusal {
	if !from.TryAcquire(n) {
		ctx, cancel := context.WithTimeout(ctx, memoryWait)
		defer cancel()
		if from.Acquire(ctx, n) != nil {
			return unavailable("too many large or slow requests are in progress")
		}
	}
	*held += n
	return nil
}

func (l *lease) release() {
	l.shared.Release(l.ofShared)
	l.large.Release(l.ofLarge)
	l.tuples.Release(l.ofTuples)
	l.calls.Release(l.ofCalls)
}
