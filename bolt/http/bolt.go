package http

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/galestream/gale/integration/computed"
	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

type bolt struct {
	config Config
	body   body
	client *service.Client
	task   *topology.Task
	warn   sync.Once
	// outside is set in a rehearsal.
	outside topology.Outside
}

// Execute takes one tuple, which may give any number of rows.
func (b *bolt) Execute(ctx context.Context, batch *topology.Batch) error {
	for i, t := range batch.All() {
		if err := b.call(ctx, output{batch, i, t, b.config.Into}); err != nil {
			batch.Fail(i, err)
		}
		break
	}
	return nil
}

func (b *bolt) call(ctx context.Context, out output) error {
	request, err := b.request(ctx, out.tuple)
	if err != nil {
		return err
	}
	if b.config.Rows.IsSet() {
		return b.walk(ctx, request, out)
	}
	r, err := b.cachedFetch(ctx, out, request)
	if err != nil {
		return err
	}
	if out.into != "" && r.absent() {
		return out.emitResponse(value.Null)
	}
	if r.fault != nil && request.Safe() {
		return r.fault
	}
	unfit := out.emitResponse(r.whole())
	if request.Safe() || unfit == nil && r.fault == nil {
		return unfit
	}
	// The service has acted, and a retry or a replay would make it act again.
	b.warn.Do(func() {
		b.task.Log.Warn("a request was accepted, but its response has a bodyError; further ones are not logged", zap.Error(cmp.Or(unfit, r.fault)))
	})
	if unfit == nil {
		return nil
	}
	return out.emitResponse(r.bodiless(unfit))
}

func (b *bolt) fetch(ctx context.Context, out output, request service.Request) (response, error) {
	if b.outside != nil {
		request.StandIn = b.standIn(out.tuple, request)
	}
	start := b.task.Clock.Now()
	r, err := b.client.Do(ctx, request)
	if err != nil {
		return response{}, err
	}
	if !request.Safe() {
		out.batch.MarkActed(out.index)
	}
	return newResponse(r, b.config.Format, b.task.Clock.Since(start)), nil
}

func (b *bolt) request(ctx context.Context, t *topology.Tuple) (r service.Request, err error) {
	c, settings := &b.config, computed.For(ctx, t)
	r = service.Request{
		Method: c.Method, Header: http.Header{}, Accept: c.Accept, MaxResponse: int64(c.MaxResponse), Raw: c.Format == topology.FormatBytes,
		ReadOnly: b.task.ReadOnly, Repeated: t.MayHaveActed, Now: b.task.Clock.Now,
	}
	r.Path, r.Query, err = target(ctx, c.Path, t.Scope())
	settings.Check("path", err)
	r.Secrets = pathSecrets(c.Path, r.Path, r.Query)

	query := settings.Eval("query", c.Query)
	encoded, err := form(query, "")
	settings.Check("query", err)
	r.Query = strings.Trim(r.Query+"&"+encoded, "&")
	r.Secrets = appendSecrets(r.Secrets, c.Query.EncodeSetting(), query)

	headers := settings.Eval("headers", c.Headers)
	settings.Check("headers", eachPair(headers, func(name, text string) error {
		r.Header.Add(name, text)
		return service.CheckHeader(name, text)
	}))
	r.Secrets = appendSecrets(r.Secrets, c.Headers.EncodeSetting(), headers)
	r.Secrets = appendCredentials(appendCredentials(r.Secrets, query), headers)
	// The user may have named this header only to leave it out.
	namesKey := anyMember(headers, func(name string, _ value.Value) bool { return strings.EqualFold(name, "Idempotency-Key") })
	if !namesKey && b.client.Header("Idempotency-Key") == "" {
		r.Header.Set("Idempotency-Key", t.ID.String())
	}
	if parent := t.Traceparent(); parent != "" {
		r.Header.Set(topology.TraceHeader, parent)
	}

	if c.Body.IsSet() && settings.Err == nil {
		settings.Check("body", b.body.fill(ctx, t.Scope(), &r, cmp.Or(r.Header.Get("Content-Type"), b.client.Header("Content-Type"))))
	}
	return r, settings.Err
}

func anyMember(object value.Value, meets func(name string, v value.Value) bool) bool {
	for name, v := range object.Members() {
		if meets(name, v) {
			return true
		}
	}
	return false
}
