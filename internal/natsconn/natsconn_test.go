package natsconn

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"

	"github.com/galestream/gale/internal/folder"
)

const secret = "s3cret"

func open(t *testing.T, opts Options) *Session {
	t.Helper()
	s, err := Open(t.Context(), t.TempDir(), opts, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// works checks that a session can write, and a further connection of it read.
func works(t *testing.T, opts Options) {
	t.Helper()
	s, got := open(t, opts), ""
	must(s.Store.Put(t.Context(), "key", "kept"))
	further := must(s.NewStore(t.Context()))
	defer further.Conn().Close()
	if _, err := further.Get(t.Context(), "key", &got); got != "kept" {
		t.Errorf("read %q, %v", got, err)
	}
}

// refused checks for an error that trying again will not mend, and that has no secret.
func refused(t *testing.T, opts Options, want string) {
	t.Helper()
	s, err := Open(t.Context(), t.TempDir(), opts, zap.NewNop())
	if err == nil {
		_ = s.Close()
	}
	if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, secret) || errors.Is(err, ErrUnreachable) {
		t.Errorf("got %s, want %q", text, want)
	}
}

func TestToken(t *testing.T) {
	address := serve(t, &server.Options{JetStream: true, Authorization: secret})
	works(t, Options{URL: address, Token: secret})
	works(t, Options{URL: "nats://" + secret + "@" + address})
	refused(t, Options{URL: address}, "refused the login")
	refused(t, Options{URL: address, Token: secret + "x"}, "refused the login")
	refused(t, Options{URL: "nats://u:" + secret + "@" + address}, "refused the login")
}

func TestCredentialsFile(t *testing.T) {
	opts, creds := operated(t)
	_, strangers := operated(t)
	address := serve(t, opts)
	works(t, Options{URL: address, Creds: creds})
	refused(t, Options{URL: address, Creds: strangers}, "refused the login")
	refused(t, Options{URL: address, Creds: creds + ".absent"}, "file.absent")
	refused(t, Options{URL: address, Creds: file(t, []byte(secret))}, "connecting to NATS")
}

func TestTLSWithAClientCertificate(t *testing.T) {
	ca, cert, key := certificates(t)
	otherCA, _, _ := certificates(t)
	address := serve(t, &server.Options{
		JetStream: true, TLSVerify: true, TLSTimeout: 10,
		TLSConfig: must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: ca, Verify: true})),
	})
	works(t, Options{URL: "tls://" + address, TLSCA: ca, TLSCert: cert, TLSKey: key})
	refused(t, Options{URL: "tls://" + secret + "@" + address, TLSCA: otherCA, TLSCert: cert, TLSKey: key}, "unknown authority")
	refused(t, Options{URL: address, TLSCA: ca}, "connecting to NATS")
	refused(t, Options{URL: serve(t, &server.Options{}), TLSCA: ca}, "secure connection not available")
}

func serveFolder(t *testing.T, opts folder.ServerOptions) (dir, address string) {
	dir = t.TempDir()
	f := must(folder.Open(dir, zap.NewNop()))
	t.Cleanup(func() { _ = f.Close() })
	return dir, must(f.Serve(must(opts, opts.Check())))
}

// onWindows returns a copy of a file as PowerShell's > writes it.
func onWindows(t *testing.T, path string) string {
	text := bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\n"), []byte("\r\n"))
	return file(t, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)))
}

func TestFilesSavedOnWindows(t *testing.T) {
	opts, creds := operated(t)
	works(t, Options{URL: serve(t, opts), Creds: onWindows(t, creds)})
	ca, cert, key := certificates(t)
	ca, cert, key = onWindows(t, ca), onWindows(t, cert), onWindows(t, key)
	_, address := serveFolder(t, folder.ServerOptions{Listen: "127.0.0.1:0", Token: secret, Cert: cert, Key: key, CA: ca})
	works(t, Options{URL: address, Token: secret, TLSCA: ca, TLSCert: cert, TLSKey: key})
}

func TestFolderServedWithTLS(t *testing.T) {
	ca, cert, key := certificates(t)
	dir, address := serveFolder(t, folder.ServerOptions{Listen: "127.0.0.1:0", Token: secret, Cert: cert, Key: key})
	works(t, Options{URL: address, Token: secret, TLSCA: ca})
	refused(t, Options{URL: address, Token: secret}, "certificate")
	refused(t, Options{URL: address, TLSCA: ca}, "refused the login")
	if _, err := Open(t.Context(), dir, Options{}, zap.NewNop()); !strings.Contains(fmt.Sprint(err), "uses TLS; name it with --nats") {
		t.Errorf("by its folder: %v", err)
	}
}

func TestPeersMeetOverTLS(t *testing.T) {
	ca, cert, key := certificates(t)
	var peers []string
	var held []net.Listener
	for len(peers) < 2 {
		clients := must(net.Listen("tcp", "127.0.0.1:0"))
		held = append(held, clients)
		if routes, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", clients.Addr().(*net.TCPAddr).Port+folder.RouteOffset)); err == nil {
			peers, held = append(peers, clients.Addr().String()), append(held, routes)
		}
	}
	for _, l := range held {
		_ = l.Close()
	}
	const token = "a@b:c/d"
	var conns []*nats.Conn
	for _, peer := range peers {
		serveFolder(t, folder.ServerOptions{Listen: peer, Peers: peers, Token: token, Cert: cert, Key: key, CA: ca})
		conns = append(conns, open(t, Options{URL: peer, Token: token, TLSCA: ca}).Store.Conn())
	}
	sub := must(conns[0].SubscribeSync("across"))
	for range 300 {
		_ = conns[1].Publish("across", nil)
		if _, err := sub.NextMsg(100 * time.Millisecond); err == nil {
			return
		}
	}
	t.Error("nothing passed between the servers")
}

func TestNamespacesDoNotSeeEachOther(t *testing.T) {
	address, ctx := serve(t, &server.Options{JetStream: true}), t.Context()
	for _, namespace := range []string{"", "a", "A", "a-b"} {
		s := open(t, Options{URL: address, Namespace: namespace}).Store
		log := s.Log("t", "log")
		if keys, record := must(s.Keys(ctx, ">")), must(log.Next(ctx, ">", 0)); len(keys) > 0 || record != nil {
			t.Errorf("%q sees %q and %v", namespace, keys, record)
		}
		must(s.Put(ctx, "key", namespace))
		must(log.Append(ctx, "topic", []byte("data")))
	}
	if keys := must(open(t, Options{URL: address, Namespace: "default"}).Store.Keys(ctx, "key")); len(keys) != 1 {
		t.Errorf("the default namespace has %q", keys)
	}
}

func TestServerWithoutJetStream(t *testing.T) {
	refused(t, Options{URL: serve(t, &server.Options{})}, "has no JetStream")
}

func TestCheck(t *testing.T) {
	for opts, want := range map[Options]string{
		{URL: "a, tls://u:p%2F@[::1]:1,wss://b/path"}: "<nil>",
		{Namespace: "a.b"}:                "namespace",
		{Replicas: 6}:                     "replicas",
		{TLSKey: "k"}:                     "go together",
		{URL: "nats://u:s3cret%@a"}:       "URL is not valid",
		{URL: "nats://s3cret/x@a"}:        "URL is not valid",
		{URL: "nats://u:s3cret,x@a"}:      "URL is not valid",
		{URL: "amqp://u:s3cret@a"}:        "URL is not valid",
		{URL: "nats://u:s3cret@a:100000"}: "URL is not valid",
		{URL: "nats://:4222"}:             "URL is not valid",
		{URL: ","}:                        "URL is not valid",
	} {
		if got := fmt.Sprint(opts.Check()); !strings.Contains(got, want) || strings.Contains(got, secret) {
			t.Errorf("%+v: got %s, want %s", opts, got, want)
		}
	}
}

type failingDialer func(address string) error

func (d failingDialer) Dial(network, address string) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Net: network, Err: d(address)}
}

func TestUnreachable(t *testing.T) {
	for name, dialer := range map[string]failingDialer{
		"no such name": func(address string) error { return &net.DNSError{Name: address, Err: "no such host", IsNotFound: true} },
		"no route":     func(string) error { return syscall.EHOSTUNREACH },
		"refused":      func(string) error { return syscall.ECONNREFUSED },
	} {
		for _, url := range []string{"nats://nats.test", "nats://" + secret + ",x@" + secret + ".test"} {
			s := newSession(Options{URL: url}, zap.NewNop())
			if _, err := s.Connect(t.Context(), nats.SkipHostLookup(), nats.SetCustomDialer(dialer)); !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), secret) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
