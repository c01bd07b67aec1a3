package http

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/galestream/gale/topology"
)

const (
	// tokenPause is how long a failure to get a token stands for later requests too.
	tokenPause = time.Second
	// A token is renewed this long before it expires, or halfway if that is later.
	tokenMargin = 30 * time.Second
)

// tokens fetches and caches the access token, one fetch at a time.
type tokens struct {
	config  clientcredentials.Config
	client  *http.Client
	host    string
	secrets secrets

	turn     chan struct{} // a lock that a context can give up on; it guards the rest
	current  *token
	failure  error
	failedAt time.Time
}

type token struct {
	header  string
	renewAt time.Time // zero if it does not expire
	refused atomic.Bool
}

func newTokens(config OAuth2, service *url.URL, tlsConfig *tls.Config) (*tokens, error) {
	endpoint, err := ParseURL(config.TokenURL)
	if err != nil {
		return nil, fmt.Errorf("auth.oauth2.token_url: %w", err)
	}
	transport := newTransport(tlsConfig)
	if endpoint.Hostname() != service.Hostname() {
		transport.TLSClientConfig.ServerName = ""
	}
	params := url.Values{}
	for name, text := range config.Params {
		params.Set(name, text)
	}
	basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(config.ClientID) + ":" + url.QueryEscape(config.ClientSecret)))
	return &tokens{
		config: clientcredentials.Config{
			TokenURL: config.TokenURL, ClientID: config.ClientID, ClientSecret: config.ClientSecret,
			Scopes: config.Scopes, EndpointParams: params,
		},
		client: &http.Client{
			Transport: transport,
			// A redirect would take the client's secret along.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		host:    endpoint.Host,
		secrets: append(urlSecrets(endpoint), config.ClientSecret, basic),
		turn:    make(chan struct{}, 1),
	}, nil
}

// get returns a token, and whether an earlier call fetched it.
func (t *tokens) get(ctx context.Context) (_ *token, cached bool, _ error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, false, t.unavailable(context.Cause(ctx))
	}
	if c := t.current; c != nil && !c.refused.Load() && (c.renewAt.IsZero() || time.Now().Before(c.renewAt)) {
		return c, true, nil
	}
	if t.failure != nil && time.Since(t.failedAt) < tokenPause {
		return nil, false, t.failure
	}
	fetched, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil {
		err = t.unavailable(err)
		if ctx.Err() == nil {
			t.failure, t.failedAt = err, time.Now()
		}
		return nil, false, err
	}
	t.current = &token{header: fetched.Type() + " " + fetched.AccessToken}
	if !fetched.Expiry.IsZero() {
		t.current.renewAt = fetched.Expiry.Add(-min(tokenMargin, time.Until(fetched.Expiry)/2))
	}
	return t.current, false, nil
}

func (t *tokens) unavailable(err error) error {
	failure := &topology.Failure{Kind: topology.KindUnavailable}
	detail := err.Error()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		detail = status(refusal.Response.StatusCode) + " " + string(refusal.Body)
		failure.After = retryAfter(refusal.Response.Header)
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		detail = withURL.Err.Error()
	}
	failure.Err = fmt.Errorf("no OAuth2 token from %s: %s", t.host, t.secrets.excerpt(detail))
	return failure
}
