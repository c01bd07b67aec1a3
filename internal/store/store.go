// Package store is Gale's use of JetStream: a table of small records, and logs
// of large ones. Every read goes to a stream's leader, so none is stale.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/zeebo/xxh3"
)

// ErrFull says that JetStream has no room for a write.
var ErrFull = errors.New("the JetStream store is full")

const (
	tryTimeout = 3 * time.Second
	patience   = 15 * time.Second // longer than the election of a stream's leader
)

// Store is one fleet's part of a NATS account.
type Store struct {
	nc        *nats.Conn
	js        jetstream.JetStream
	namespace string
	table     *stream
}

// New returns the store on a connection. Its streams are created on first write.
func New(nc *nats.Conn) (*Store, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	s := &Store{nc: nc, js: js, namespace: "default"}
	s.table = s.stream("table")
	s.table.config.MaxMsgsPerSubject = 1
	return s, nil
}

// subject joins tokens, which must be free of spaces and wildcards, under the
// store's own prefix.
func (s *Store) subject(tokens ...string) string {
	return "gale." + s.namespace + "." + strings.Join(tokens, ".")
}

func (s *Store) stream(tokens ...string) *stream {
	prefix := s.subject(tokens...)
	// A stream's name is a folder's name, and some file systems ignore case.
	name := fmt.Sprintf("%s~%08x", strings.ReplaceAll(prefix, ".", "~"), uint32(xxh3.HashString(prefix)))
	return &stream{js: s.js, prefix: prefix + ".", config: jetstream.StreamConfig{
		Name: name, Subjects: []string{prefix + ".>"}, Storage: jetstream.FileStorage,
	}}
}

// patiently calls try until it gets an answer, through a reconnect or an
// election. So try must be safe to repeat.
func patiently(ctx context.Context, try func(context.Context) error) error {
	giveUp := time.Now().Add(patience)
	for {
		tryCtx, cancel := context.WithTimeout(ctx, tryTimeout)
		err := try(tryCtx)
		cancel()
		if !unanswered(err) || ctx.Err() != nil {
			return err
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("JetStream does not answer: %w", err)
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// JetStream's error codes that the client has no name for.
const (
	codeAccountResources = 10002
	codeClusterNotReady  = 10008
	codeNotLeader        = 10009
	codeResources        = 10023
	codeStorageResources = 10047
	codeStoreFailed      = 10077
	codeStreamOffline    = 10118
	codeDuplicateInWork  = 10158
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		for _, code := range codes {
			if api.ErrorCode == code {
				return true
			}
		}
	}
	return false
}

func unanswered(err error) bool {
	for _, kind := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse,
	} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return hasCode(err, codeClusterNotReady, codeNotLeader, codeStreamOffline, codeDuplicateInWork)
}
