// Package nats owns the connections to a user's own NATS server, and the rules for its subjects.
package nats

import (
	"context"
	_ "embed"
	"net/url"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/integration/tlsconfig"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

// Type is the name of this integration in topology files.
const Type = "nats"

//go:embed doc.md
var doc string

// Config is the settings of a nats integration.
type Config struct {
	URL      string           `gale:"url,required,url" doc:"A server, as nats://host:4222, or with tls://, ws:// or wss://. It tells of the others in its cluster."`
	User     string           `gale:"user" doc:"The user to log in as."`
	Password string           `gale:"password,secret" doc:"That user's password."`
	Token    string           `gale:"token,secret" doc:"A token to log in with."`
	Creds    string           `gale:"creds,path" doc:"A credentials file with a user's JWT and seed."`
	TLS      tlsconfig.Config `gale:"tls" doc:"The certificates of a TLS connection."`
}

// IntegrationInfo implements [topology.IntegrationConfig].
func (Config) IntegrationInfo() topology.IntegrationInfo {
	return topology.IntegrationInfo{Type: Type, Doc: doc}
}

// Check implements [setting.Checker]. It quotes nothing of the URL, which may hold a password.
func (c Config) Check() (problems setting.Problems) {
	if u, err := url.Parse(c.URL); err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
		problems.Addf("url", "must be like nats://host:4222, or start with tls://, ws:// or wss://")
	}
	if c.User != "" && c.Token+c.Creds != "" || c.Token != "" && c.Creds != "" {
		problems.Addf("", "give only one of user, token and creds")
	}
	if c.Password != "" && c.User == "" {
		problems.Addf("password", "needs a user")
	}
	return problems
}

// Open implements [topology.IntegrationConfig]. It returns a [*Server].
func (c Config) Open(context.Context) (topology.Connection, error) {
	// With no buffer, what is published during an outage fails at once, and is tried again by its sender.
	options := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(10 * time.Second), nats.PermissionErrOnSubscribe(true), nats.UserInfo(c.User, c.Password), nats.Token(c.Token),
	}
	if c.Creds != "" {
		options = append(options, nats.UserCredentials(c.Creds))
	}
	if c.TLS != (tlsconfig.Config{}) {
		config, err := c.TLS.Client()
		if err != nil {
			return nil, err
		}
		options = append(options, nats.Secure(config))
	}
	return &Server{url: c.URL, options: options}, nil
}
