package natsconn

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/topology/textfile"
)

// fromFiles returns the options that read a file. They do so at each connection, so that
// a renewed one takes effect.
func (o Options) fromFiles() (opts []nats.Option) {
	if o.Creds != "" {
		opts = append(opts, nats.UserJWT(func() (string, error) {
			login, err := o.login()
			if err != nil {
				return "", err
			}
			return login.UserJWT()
		}, func(nonce []byte) ([]byte, error) {
			login, err := o.login()
			if err != nil {
				return nil, err
			}
			return login.SignatureCB(nonce)
		}))
	}
	var cert nats.TLSCertHandler
	if o.TLSCert != "" {
		cert = func() (tls.Certificate, error) { return textfile.KeyPair(o.TLSCert, o.TLSKey) }
	}
	var authorities nats.RootCAsHandler
	if o.TLSCA != "" {
		authorities = func() (*x509.CertPool, error) { return textfile.Authorities(o.TLSCA) }
	}
	if cert != nil || authorities != nil {
		opts = append(opts, nats.ClientTLSConfig(cert, authorities))
	}
	return opts
}

func (o Options) login() (login nats.Options, _ error) {
	text, err := textfile.ReadASCII(o.Creds)
	if err == nil {
		err = nats.UserCredentialBytes(text)(&login)
	}
	return login, err
}
