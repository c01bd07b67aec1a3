package textfile

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
)

// Authorities reads a PEM file of certificates.
func Authorities(path string) (*x509.CertPool, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, refuse(path, "it holds no PEM certificate")
	}
	return pool, nil
}

// KeyPair reads the PEM files of a certificate chain and of its private key.
func KeyPair(certPath, keyPath string) (tls.Certificate, error) {
	cert, err := readPEM(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// readPEM guards against encoding/pem, which passes over what it cannot read. Files that
// were joined have a byte order mark, or no line break, before a block.
func readPEM(path string) ([]byte, error) {
	text, err := ReadASCII(path)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("\uFEFF"), nil)
	text = bytes.ReplaceAll(text, []byte("----------BEGIN "), []byte("-----\n-----BEGIN "))
	begun, whole := 0, 0
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("-----BEGIN ")) {
			begun++
		}
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		whole++
	}
	if whole < begun {
		return nil, refuse(path, "%d of its %d PEM blocks cannot be read; look for one that is cut short or indented", begun-whole, begun)
	}
	return text, nil
}
