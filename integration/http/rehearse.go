package http

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// StandIn answers one exchange of a request, which may have several if it is redirected.
// path and query are escaped, and lack what the service's URL adds, since that may hold
// a key. [Client.Do] returns its error as it is.
type StandIn func(ctx context.Context, path, query string) (*http.Response, error)

// standInError is the error of a [StandIn], on its way to the caller.
type standInError struct{ error }

// NewRehearsal returns a client that cannot connect, and gives each request to its
// StandIn. Without a config the service's address is unknown, so any link may be to it.
func NewRehearsal(config *Config) (*Client, error) {
	offline := Config{URL: "http://integration.invalid"}
	if config != nil {
		offline = Config{URL: config.URL, Headers: config.Headers}
	}
	c, err := NewClient(offline)
	if err != nil {
		return nil, err
	}
	c.transport, c.anyOrigin = nil, config == nil
	return c, nil
}

func (x *exchange) rehearse(ctx context.Context, target *url.URL) (*http.Response, error) {
	base, path := x.client.base, target.EscapedPath()
	if path == base.EscapedPath() && x.Path == "" {
		path = ""
	} else if rest, below := strings.CutPrefix(path, strings.TrimSuffix(base.EscapedPath(), "/")+"/"); below {
		path = "/" + rest
	}
	pairs := strings.Split(target.RawQuery, "&")
	for own := range strings.SplitSeq(base.RawQuery, "&") {
		if i := slices.Index(pairs, own); i >= 0 {
			pairs = slices.Delete(pairs, i, i+1)
		}
	}
	answer, err := x.StandIn(ctx, path, strings.Join(pairs, "&"))
	if err != nil {
		return nil, standInError{err}
	}
	return answer, nil
}
