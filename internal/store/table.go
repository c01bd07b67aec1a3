package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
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
	return s.table.publish(ctx, key, nil, data)
}

// Get fills record from a key. The revision is zero if there is no such key.
func (s *Store) Get(ctx context.Context, key string, record any) (revision uint64, err error) {
	err = s.table.use(ctx, func(ctx context.Context, js jetstream.Stream) error {
		msg, err := js.GetLastMsgForSubject(ctx, s.table.prefix+key)
		if err != nil {
			return err
		}
		revision = msg.Sequence
		return decodeRow(key, msg.Data, record)
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	return revision, err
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
