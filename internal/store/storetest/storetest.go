// Package storetest gives tests a store on a real embedded server.
package storetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/store"
)

// New returns an empty store that lasts until the test ends.
func New(t testing.TB) *store.Store { return At(t, t.TempDir()) }

// Recovered returns the store that a crash at this moment would leave of an open data folder.
func Recovered(t testing.TB, dir string) *store.Store {
	t.Helper()
	left := t.TempDir()
	if err := os.CopyFS(filepath.Join(left, server.JetStreamStoreDir), os.DirFS(filepath.Join(dir, server.JetStreamStoreDir))); err != nil {
		t.Fatal(err)
	}
	return At(t, left)
}

// At returns the store of a data folder, open until the test ends.
func At(t testing.TB, dir string) *store.Store {
	t.Helper()
	f, err := folder.Open(dir, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	nc, err := f.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	s, err := store.New(nc, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}
