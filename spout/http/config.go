// Package http is the spout that takes messages as HTTP requests. It owns the
// listener, and the way from a request to the task's stored queue; reading and
// acknowledging are that queue's. With call, it makes a call of each request instead.
package http

import (
	"context"
	_ "embed"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/galestream/gale/integration/tlsconfig"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

//go:embed doc.md
var doc string

// Config is the settings of an http spout.
type Config struct {
	Listen     string          `gale:"listen" default:"127.0.0.1:8080" doc:"The host and port to listen on. Port 0 takes a free one, which is logged. An address other than loopback needs auth."`
	Path       string          `gale:"path" default:"/" doc:"The one path that takes requests. Spouts with different paths may share an address."`
	Format     topology.Format `gale:"format" default:"json" enum:"json,form,text,bytes" doc:"How a request's body is read. json takes one value or JSON Lines; form makes an object of a form's fields; text and bytes make one tuple of the whole body."`
	Auth       Auth            `gale:"auth,secret" doc:"What a request must prove: {bearer: TOKEN}, or a signature, as in {github: SECRET}. The others are stripe, slack, shopify, twilio and standard. The word none allows an open listener on any address."`
	TLS        *TLS            `gale:"tls" doc:"Serve HTTPS with this certificate."`
	MaxBody    setting.Size    `gale:"max_body" default:"16MiB" min:"1B" max:"1GiB" doc:"The largest body, both as sent and once unzipped."`
	MaxBacklog setting.Size    `gale:"max_backlog" default:"1GiB" min:"1B" doc:"How much may be stored and not yet processed before requests are answered with 503."`

	KeepCredentials []string `gale:"keep_credentials" doc:"Headers and query parameters to put in tuples although their names are those of credentials."`

	Call        string        `gale:"call" doc:"The reference or title of a bolt to serve as a REST endpoint. Each request then calls it and gets its response, and the spout emits nothing."`
	CallTimeout time.Duration `gale:"call_timeout" default:"30s" min:"1ms" doc:"How long such a call may take before the answer is 504."`
}

// TLS is a server's certificate.
type TLS struct {
	Cert string `gale:"cert,required,path" doc:"A PEM file with the certificate, followed by any intermediate ones."`
	Key  string `gale:"key,required,path" doc:"A PEM file with its private key."`
}

// SpoutInfo implements topology.SpoutConfig.
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "http", Doc: doc, Consumes: true, Single: true, Listens: true, CatchesUp: true, TellsCaughtUp: true, StableIDs: true}
}

// Streams implements topology.SpoutConfig.
func (c Config) Streams() []topology.Stream {
	if c.Call != "" {
		return nil
	}
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"body", "headers", "query"}}}
}

// Serves implements topology.Server.
func (c Config) Serves() string { return c.Call }

// Check implements setting.Checker.
func (c Config) Check() setting.Problems {
	problems := c.Auth.check()
	host, port, err := net.SplitHostPort(c.Listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		problems.Addf("listen", "%q is not a host and a port, such as 127.0.0.1:8080", c.Listen)
	} else if len(problems) == 0 && c.Auth.scheme == unset && !tlsconfig.IsLoopback(host) {
		problems.Addf("listen", "%s can be reached from other machines, so it needs auth; give a token or a secret, or say auth: none", c.Listen)
	}
	if !strings.HasPrefix(c.Path, "/") || strings.ContainsAny(c.Path, "?#") {
		problems.Addf("path", "%q is not a path such as /events, with no query", c.Path)
	}
	if c.Call != "" && c.Format != topology.FormatJSON {
		problems.Addf("format", "must be json with call, whose body is an object of parameters")
	}
	return problems
}

// Open implements topology.SpoutConfig.
func (c Config) Open(ctx context.Context, task *topology.Task) (topology.Spout, error) {
	// A config that was never compiled must not open a door that validation would refuse.
	if problems := c.Check(); len(problems) > 0 {
		return nil, problems
	}
	var handler http.Handler = newHandler(c, task)
	if c.Call != "" {
		handler = newEndpoint(c, task)
	}
	r, err := serve(ctx, c, handler, task)
	if err != nil {
		return nil, err
	}
	return &spout{Spout: task.Queue, route: r}, nil
}

// spout reads the stored queue that its requests fill.
type spout struct {
	topology.Spout
	route *route
}

// Close leaves the queue to the worker, which opened it.
func (s *spout) Close() error { return s.route.close() }

// TextAt implements topology.TextSource. Headers and the values in a query are text.
func (c Config) TextAt(_ string, path []string) (topology.Text, bool) {
	inEnvelope := len(path) == 2 && (path[0] == "headers" || path[0] == "query")
	if inEnvelope && isCredential(path[1], c.KeepCredentials) {
		return topology.Text{KeptBy: "keep_credentials"}, true
	}
	return topology.Text{}, inEnvelope || c.Format.TextBody(path) || c.Format == FormatForm && len(path) == 2 && path[0] == "body"
}
