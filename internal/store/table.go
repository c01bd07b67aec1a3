package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
)

// tableFormat is the version of the JSON records in the table.
const tableFormat = 1

type row struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value"`
}

// Put stores a record, as JSON, under a key of dot-separated tokens. It returns
// the record's revision, which is higher than any before it in the table.
func (s *Store) Put(ctx context.Context, key string, record any) (revision uint64, err error) {
	data, err := encodeRow(record)
	if err != nil {
		return 0, err
	}
	return s.table.publish(ctx, control, key, nil, data)
}

// ErrConflict says that a record has changed since it was read.
var ErrConflict = errors.New("the record was changed meanwhile")

// Swap is Put, if the key is still at that revision. Zero means that it must not exist.
func (s *Store) Swap(ctx context.Context, key string, revision uint64, record any) (uint64, error) {
	data, err := encodeRow(record)
	if err != nil {
		return 0, err
	}
	id := nuid.Next()
	revision, err = s.table.publish(ctx, control, key, nats.Header{
		jetstream.MsgIDHeader: {id}, jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(revision, 10)},
	}, data)
	if !hasCode(err, codeWrongSequence) {
		return revision, err
	}
	// An earlier try may have landed without an answer.
	last, err := s.table.last(ctx, key)
	if err != nil {
		return 0, err
	}
	if last == nil || last.Header.Get(jetstream.MsgIDHeader) != id {
		return 0, ErrConflict
	}
	return last.Sequence, nil
}

// Get fills record from a key. The revision is zero if there is no such key.
func (s *Store) Get(ctx context.Context, key string, record any) (revision uint64, err error) {
	msg, err := s.table.last(ctx, key)
	if msg == nil {
		return 0, err
	}
	return msg.Sequence, decodeRow(key, msg.Data, record)
}

// Row is one record as [Store.Scan] finds it.
type Row struct {
	Key      string
	Revision uint64
	// Data is its stored form. Equal records have equal Data.
	Data []byte
}

// Decode fills record.
func (r Row) Decode(record any) error { return decodeRow(r.Key, r.Data, record) }

// Scan gives the records that match a NATS wildcard pattern and are above the
// revision in cursor, oldest first, and moves the cursor along. When it returns
// nil, the caller has seen them all as they were at one moment.
func (s *Store) Scan(ctx context.Context, pattern string, cursor *uint64, each func(Row) error) error {
	for {
		msg, err := s.table.next(ctx, pattern, *cursor)
		if msg == nil {
			return err
		}
		if err := each(Row{strings.TrimPrefix(msg.Subject, s.table.prefix), msg.Sequence, msg.Data}); err != nil {
			return err
		}
		*cursor = msg.Sequence
	}
}

// Forget removes a key if it is still at that revision. No scan is told.
func (s *Store) Forget(ctx context.Context, key string, revision uint64) error {
	return s.table.purge(ctx, key, jetstream.WithPurgeSequence(revision+1))
}

// Keys returns the sorted keys that match a NATS wildcard pattern.
func (s *Store) Keys(ctx context.Context, pattern string) ([]string, error) {
	state, err := s.table.state(ctx, pattern)
	return slices.Sorted(maps.Keys(state.Subjects)), err
}

func encodeRow(record any) ([]byte, error) {
	value, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	return json.Marshal(row{tableFormat, value})
}

func decodeRow(key string, data []byte, record any) error {
	var r row
	err := json.Unmarshal(data, &r)
	if err == nil && r.Format != tableFormat {
		err = fmt.Errorf("it has format %d, and this gale reads format %d; use a newer gale", r.Format, tableFormat)
	}
	if err == nil {
		err = json.Unmarshal(r.Value, record)
	}
	if err != nil {
		return fmt.Errorf("reading the stored record %s: %w", key, err)
	}
	return nil
}
