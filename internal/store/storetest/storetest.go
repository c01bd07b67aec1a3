// Package storetest gives tests a store on a real embedded server.
package storetest

import (
	"testing"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/store"
)

// New returns an empty store that lasts until the test ends.
func New(t testing.TB) *store.Store { return At(t, t.TempDir()) }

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
