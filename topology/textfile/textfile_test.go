package textfile_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/galestream/gale/topology/textfile"
)

var savings = map[string]func(string) string{
	"BOM":        func(s string) string { return "\uFEFF" + s },
	"CRLF":       strings.NewReplacer("\n", "\r\n").Replace,
	"CR":         strings.NewReplacer("\n", "\r").Replace,
	"no last LF": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"UTF-16": func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	},
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRead(t *testing.T) {
	for name, save := range savings {
		if text, err := textfile.Read(write(t, save("Zoë\n\n🎨"))); err != nil || string(text) != "Zoë\n\n🎨" {
			t.Errorf("%s: %q, %v", name, text, err)
		}
	}
	for content, want := range map[string]string{
		"a\r\nZo\xeb":                            "line 2 is not UTF-8",
		"\uFEFFZo\xeb":                           "line 1 is not UTF-8",
		"a\x00b\x00":                             "line 1 is not UTF-8",
		strings.Repeat("x", textfile.MaxBytes+1): "larger than 4 MiB",
	} {
		if _, err := textfile.Read(write(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v, want %s", content, err, want)
		}
	}
}

func newPair(t *testing.T) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func TestNoCertificateIsPassedOver(t *testing.T) {
	first, key := newPair(t)
	second, _ := newPair(t)
	want := x509.NewCertPool()
	want.AppendCertsFromPEM([]byte(first + second))
	for name, save := range savings {
		bundle := save(first) + save(second)
		for _, content := range []string{bundle, save(first + second)} {
			if pool, err := textfile.Authorities(write(t, content)); err != nil || !pool.Equal(want) {
				t.Errorf("%s: the authorities differ: %v", name, err)
			}
		}
		if pair, err := textfile.KeyPair(write(t, bundle), write(t, save(key))); err != nil || len(pair.Certificate) != 2 {
			t.Errorf("%s: a chain of %d: %v", name, len(pair.Certificate), err)
		}
	}
	if _, err := textfile.Authorities(write(t, "friendlyName: Zo\xeb\n"+first)); err != nil {
		t.Errorf("a comment in Windows-1252: %v", err)
	}
	if _, err := textfile.Authorities(write(t, first+second[:100])); err == nil || !strings.Contains(err.Error(), "1 of its 2 PEM blocks") {
		t.Errorf("a block that is cut short: %v", err)
	}
}
