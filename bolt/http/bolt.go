package http

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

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
}

func (b *bolt) call(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
	request, err := b.request(ctx, t)
	if err != nil {
		return err
	}
	start := b.task.Clock.Now()
	response, err := b.client.Do(ctx, request)
	if err != nil {
		return err
	}
	took := b.task.Clock.Since(start)

	var fields value.Value
	if err = response.BodyErr; err == nil {
		if fields = emitted(response, took, decode(response)); fields.Size() > topology.MaxTupleBytes {
			err = fmt.Errorf("the response takes %d bytes as JSON, and a tuple holds %d", fields.Size(), topology.MaxTupleBytes)
		}
	}
	if err != nil {
		if request.Safe() {
			return err
		}
		// The service has acted, and a retry or a replay would make it act again.
		b.warn.Do(func() {
			b.task.Log.Warn("a request was accepted, but its response has bodyError in place of a body; further ones are not logged", zap.Error(err))
		})
		fields = emitted(response, took, value.Null, value.Field("bodyError", value.String(err.Error())))
	}
	out.Emit(topology.DefaultStream, fields)
	return nil
}

func (b *bolt) request(ctx context.Context, t *topology.Tuple) (r service.Request, err error) {
	c, scope := &b.config, t.Scope()
	r = service.Request{Method: c.Method, Header: http.Header{}, Accept: c.Accept, MaxResponse: int64(c.MaxResponse)}
	if r.Path, r.Query, err = target(ctx, c.Path, scope); err != nil {
		return r, fmt.Errorf("path: %w", err)
	}
	r.Secrets = pathSecrets(c.Path, r.Path, r.Query)

	query, err := c.Query.Eval(ctx, scope)
	if err != nil {
		return r, fmt.Errorf("query: %w", err)
	}
	encoded, err := form(query)
	if err != nil {
		return r, fmt.Errorf("query: %w", err)
	}
	r.Query = strings.Trim(r.Query+"&"+encoded, "&")
	r.Secrets = appendSecrets(r.Secrets, c.Query.EncodeSetting(), query)

	headers, err := c.Headers.Eval(ctx, scope)
	if err == nil {
		err = eachPair(headers, func(name, text string) error {
			r.Header.Add(name, text)
			return service.CheckHeader(name, text)
		})
	}
	if err != nil {
		return r, fmt.Errorf("headers: %w", err)
	}
	r.Secrets = appendSecrets(r.Secrets, c.Headers.EncodeSetting(), headers)
	if !b.names(headers, "Idempotency-Key") {
		r.Header.Set("Idempotency-Key", t.ID.String())
	}

	if c.Body.IsSet() {
		if err := b.body.fill(ctx, scope, &r, cmp.Or(r.Header.Get("Content-Type"), b.client.Header("Content-Type"))); err != nil {
			return r, fmt.Errorf("body: %w", err)
		}
	}
	return r, nil
}

// names reports whether the user has set a header, if only to leave it out.
func (b *bolt) names(headers value.Value, header string) bool {
	for name := range headers.Members() {
		if strings.EqualFold(name, header) {
			return true
		}
	}
	return b.client.Header(header) != ""
}

// decode takes an object or an array for JSON whatever its Content-Type, which
// services often get wrong, but the text 007 or true only if that says so.
func decode(r *service.Response) value.Value {
	if len(r.Body) == 0 {
		return value.Null
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if v, err := topology.FormatJSON.Decode(r.Body); err == nil && (isJSON(mediaType) || v.Kind() >= value.KindArray) {
		return v
	}
	return value.TextOrBytes(r.Body)
}

func emitted(r *service.Response, took time.Duration, body value.Value, more ...value.Member) value.Value {
	var headers []value.Value
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, text := range r.Header[name] {
			headers = append(headers, value.Object(value.Field("key", value.String(name)), value.Field("value", value.TextOrBytes([]byte(text)))))
		}
	}
	return value.Object(value.Field(responseField, value.Object(append([]value.Member{
		value.Field("body", body),
		value.Field("code", value.Int(int64(r.Code))),
		value.Field("headers", value.Array(headers...)),
		value.Field("responseSizeBytes", value.Int(int64(len(r.Body)))),
		value.Field("callDurationMillis", value.Int(took.Milliseconds())),
	}, more...)...)))
}
