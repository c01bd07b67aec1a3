package natsconn

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

// must is for setting up, which does not fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func file(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	return must(path, os.WriteFile(path, data, 0o600))
}

// serve returns the address of a server that lasts until the test ends.
func serve(t *testing.T, opts *server.Options) string {
	opts.Host, opts.Port, opts.StoreDir, opts.NoSigs, opts.NoLog = "127.0.0.1", server.RANDOM_PORT, t.TempDir(), true, true
	s := must(server.NewServer(opts))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(30 * time.Second) {
		t.Fatal("the server did not start")
	}
	return s.Addr().String()
}

// certificates returns the files of a new authority, and of a certificate from it
// that suits both ends on loopback.
func certificates(t *testing.T) (ca, cert, key string) {
	caPublic, caKey, _ := ed25519.GenerateKey(nil)
	public, private, _ := ed25519.GenerateKey(nil)
	end := time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: end, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "leaf"}, NotAfter: end, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	write := func(kind string, der []byte) string {
		return file(t, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, authority, authority, caPublic, caKey))),
		write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, leaf, authority, public, caKey))),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

// operated returns a server's options in operator mode, and the credentials file
// of a user whose account has JetStream.
func operated(t *testing.T) (opts *server.Options, creds string) {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	resolver := &server.MemAccResolver{}
	for pair, storage := range map[nkeys.KeyPair]int64{system: 0, account: jwt.NoLimit} {
		claims := jwt.NewAccountClaims(must(pair.PublicKey()))
		claims.Limits.DiskStorage = storage
		must(0, resolver.Store(claims.Subject, must(claims.Encode(operator))))
	}
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	return &server.Options{
		JetStream: true, TrustedKeys: []string{must(operator.PublicKey())}, SystemAccount: must(system.PublicKey()), AccountResolver: resolver,
	}, file(t, must(jwt.FormatUserConfig(token, must(user.Seed()))))
}
