package folder_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/store"
)

func open(t *testing.T, dir string) (*folder.Folder, *nats.Conn, *store.Store) {
	t.Helper()
	f, err := folder.Open(dir, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	nc, err := f.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	s, err := store.New(nc, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return f, nc, s
}

func TestSecondOpenJoinsAndThenTakesOver(t *testing.T) {
	dir := t.TempDir()
	first, firstConn, firstStore := open(t, dir)
	_, secondConn, secondStore := open(t, dir)
	if firstConn.ConnectedServerId() != secondConn.ConnectedServerId() {
		t.Fatal("two servers run on one folder")
	}
	if _, err := firstStore.Put(t.Context(), "key", "kept"); err != nil {
		t.Fatal(err)
	}
	firstConn.Close()
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	var got string
	if _, err := secondStore.Get(t.Context(), "key", &got); err != nil || got != "kept" {
		t.Errorf("after the first left, the second read %q, %v", got, err)
	}
}

func TestServerIsPrivate(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	var contact struct{ Address string }
	if data, err := os.ReadFile(filepath.Join(dir, "server.json")); err != nil || json.Unmarshal(data, &contact) != nil || contact.Address == "" {
		t.Fatalf("the file with the address has %q: %v", data, err)
	}
	if stranger, err := nats.Connect(contact.Address); !errors.Is(err, nats.ErrAuthorization) {
		stranger.Close()
		t.Errorf("connecting without the token: %v", err)
	}
	info, err := os.Stat(filepath.Join(dir, "server.json"))
	if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file with the token: %v, %v", info, err)
	}
}

func TestClaimIsExclusive(t *testing.T) {
	f, _, _ := open(t, t.TempDir())
	release, err := f.Claim("a")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Claim("a"); !errors.Is(err, folder.ErrClaimed) {
		t.Errorf("a second claim: %v", err)
	}
	release()
	if release, err = f.Claim("a"); err != nil {
		t.Fatalf("a claim after the release: %v", err)
	}
	release()
}
