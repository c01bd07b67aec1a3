package folder_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/folder"
)

func TestServerOptionsCheck(t *testing.T) {
	type options = folder.ServerOptions
	const here = "127.0.0.1:4222"
	for _, test := range []struct {
		options
		want string
	}{
		{options{Listen: here}, "<nil>"},
		{options{Listen: "localhost:0"}, "<nil>"},
		{options{Listen: "[::1]:1"}, "<nil>"},
		{options{Listen: ":4222", Token: "t", Peers: []string{"a:4222", "b:63535"}, Cert: "c", Key: "k", CA: "a"}, "<nil>"},
		{options{Listen: ":4222"}, "needs --token"},
		{options{Listen: "0.0.0.0:4222"}, "needs --token"},
		{options{Listen: "name:4222"}, "needs --token"},
		{options{Listen: "4222"}, `--listen: "4222" is not a host and a port`},
		{options{Listen: "127.0.0.1:65536"}, "is not a host and a port"},
		{options{Name: "a b"}, `--name: "a b" may have only`},
		{options{Cert: "c"}, "go together"},
		{options{CA: "a"}, "--tls-ca needs --tls-cert"},
		{options{Peers: []string{here}}, "--peers needs --listen"},
		{options{Listen: here, Peers: []string{"a"}}, `--peers: "a" is not`},
		{options{Listen: here, Peers: []string{"a:63536"}}, "needs a fixed port"},
		{options{Listen: "127.0.0.1:0", Peers: []string{here}}, "needs a fixed port"},
	} {
		if got := fmt.Sprint(test.Check()); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s, want %s", test.options, got, test.want)
		}
	}
	if private := (options{}); private.Check() != nil || len(private.Token) < 20 {
		t.Errorf("a private server has the token %q", private.Token)
	}
}

// clusterAddress returns a free address whose port for routes is free too.
func clusterAddress(t *testing.T) string {
	for {
		clients, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		routes, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", clients.Addr().(*net.TCPAddr).Port+folder.RouteOffset))
		if _ = clients.Close(); err == nil {
			_ = routes.Close()
			return clients.Addr().String()
		}
	}
}

func TestFolderStaysLoneOrOfACluster(t *testing.T) {
	address := clusterAddress(t)
	lone, cluster := folder.ServerOptions{Token: "t"}, folder.ServerOptions{Listen: address, Peers: []string{address}}
	for refusal, order := range map[string][]folder.ServerOptions{
		"belongs to a cluster":            {cluster, lone, cluster},
		"holds the data of a lone server": {lone, cluster, lone},
	} {
		dir := t.TempDir()
		for i, want := range []string{"<nil>", refusal, "<nil>"} {
			f, err := folder.Open(dir, zap.NewNop())
			if err != nil {
				t.Fatal(err)
			}
			if _, err := f.Serve(order[i]); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("start %d: got %v, want %s", i, err, want)
			}
			if err := f.Close(); err != nil {
				t.Fatal(err)
			}
		}
	}
}
