package folder_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/await"
	"github.com/galestream/gale/internal/folder"
)

func serve(t *testing.T, dir string, opts folder.ServerOptions) (*folder.Folder, error) {
	t.Helper()
	f, err := folder.Open(dir, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	_, err = f.Serve(opts)
	return f, err
}

func TestServerOnAnEmptyFolderTakesThePlaceOfALostOne(t *testing.T) {
	var peers []string
	var servers []*folder.Folder
	for range 3 {
		peers = append(peers, clusterAddress(t))
	}
	start := func(address string) *folder.Folder {
		f, err := serve(t, t.TempDir(), folder.ServerOptions{Listen: address, Peers: peers})
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	for _, address := range peers {
		servers = append(servers, start(address))
	}
	nc, err := nats.Connect(peers[2])
	if err != nil {
		t.Fatal(err)
	}
	defer nc.Close()
	js, _ := jetstream.New(nc)
	until := func(what string, try func(context.Context) bool) {
		t.Helper()
		await.Until(t, what, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			return try(ctx)
		})
	}
	write := func(ctx context.Context) bool { _, err := js.Publish(ctx, "s", nil); return err == nil }
	var stream jetstream.Stream
	until("there is a stream", func(ctx context.Context) bool {
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "s", Replicas: 3})
		return err == nil
	})
	until("it has a record", write)

	_ = servers[0].Close()
	until("two servers go on", write)
	start(peers[0])
	until("the new server has a copy", func(ctx context.Context) bool {
		info, err := stream.Info(ctx)
		behind := func(p *jetstream.PeerInfo) bool { return !p.Current || p.Offline || p.Lag > 0 }
		return err == nil && len(info.Cluster.Replicas) == 2 && !slices.ContainsFunc(info.Cluster.Replicas, behind)
	})

	_ = servers[1].Close()
	until("the cluster outlives a second loss", write)
	until("the first record is there", func(ctx context.Context) bool { _, err := stream.GetMsg(ctx, 1); return err == nil })
}

func TestFolderKeepsItsServersName(t *testing.T) {
	dir, address := t.TempDir(), clusterAddress(t)
	for _, name := range []string{"one", "", "one", "two"} {
		f, err := serve(t, dir, folder.ServerOptions{Listen: address, Peers: []string{address}, Name: name})
		if refused := err != nil && strings.Contains(err.Error(), `belongs to the server "one"`); refused != (name == "two") || !refused && err != nil {
			t.Errorf("with the name %q: %v", name, err)
		}
		_ = f.Close()
	}
}
