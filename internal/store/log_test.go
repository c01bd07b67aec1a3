package store_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/galestream/gale/internal/store/storetest"
)

func TestRecordsOfAnySizeComeBackAndLeaveNothing(t *testing.T) {
	ctx, log := t.Context(), storetest.New(t).Log("t", "l")
	if record, err := log.Next(ctx, ">", 0); record != nil || err != nil {
		t.Fatalf("a new log gave %v, %v", record, err)
	}
	large := make([]byte, 5<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	records := [][]byte{[]byte("small"), large, []byte("last")}
	for i, data := range records {
		if _, err := log.Append(ctx, []string{"a.x", "b.x", "a.x"}[i], data); err != nil {
			t.Fatal(err)
		}
	}
	if topics, err := log.Topics(ctx, "*.x"); err != nil || !maps.Equal(topics, map[string]int{"a.x": 2, "b.x": 1}) {
		t.Errorf("topics %v, %v", topics, err)
	}
	if record, err := log.Next(ctx, "b.*", 0); err != nil || record.Topic != "b.x" {
		t.Errorf("reading one topic: %v", err)
	}
	var seq uint64
	for i, want := range records {
		record, err := log.Next(ctx, ">", seq)
		if err != nil || !bytes.Equal(record.Data, want) {
			t.Fatalf("record %d differs: %v", i, err)
		}
		for range 2 {
			if err := log.Delete(ctx, record.Place); err != nil {
				t.Fatal(err)
			}
		}
		seq = record.Seq
	}
	if size, err := log.Size(ctx); size != 0 || err != nil {
		t.Errorf("%d bytes are left: %v", size, err)
	}
}

func TestNamesThatDifferInCaseAreDifferentLogs(t *testing.T) {
	s := storetest.New(t)
	if _, err := s.Log("orders", "l").Append(t.Context(), "a", []byte("x")); err != nil {
		t.Fatal(err)
	}
	if record, err := s.Log("Orders", "l").Next(t.Context(), ">", 0); record != nil || err != nil {
		t.Errorf("got %v, %v", record, err)
	}
}

func TestLogThatAnotherHasDroppedReadsAsEmpty(t *testing.T) {
	ctx, s := t.Context(), storetest.New(t)
	log := s.Log("t", "l")
	if _, err := log.Append(ctx, "a", []byte("x")); err != nil {
		t.Fatal(err)
	}
	if err := s.Log("t", "l").Drop(ctx); err != nil {
		t.Fatal(err)
	}
	if record, err := log.Next(ctx, ">", 0); record != nil || err != nil {
		t.Errorf("got %v, %v", record, err)
	}
}

func TestMarksOfADroppedLogDoNotComeBackAfterACrash(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := storetest.At(t, dir)
	log := s.Log("t", "l")
	_, putErr := s.Put(ctx, "other", 1) // which keeps the table's file
	first, appendErr := log.Append(ctx, "a", []byte("old"))
	marks, err := log.Marks(ctx)
	if err := errors.Join(putErr, appendErr, err); err != nil {
		t.Fatal(err)
	}
	for item := range 2 {
		marks.Set(first.Seq, item)
		err = errors.Join(err, marks.Save(ctx))
	}
	err = errors.Join(err, log.Drop(ctx))
	_, appendErr = log.Append(ctx, "a", []byte("new"))
	if err := errors.Join(err, appendErr); err != nil {
		t.Fatal(err)
	}
	if marks, err = storetest.Recovered(t, dir).Log("t", "l").Marks(ctx); err != nil {
		t.Fatal(err)
	} else if marks.Len() > 0 {
		t.Errorf("%d items of the new record count as done", marks.Len())
	}
}
