package http

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology"
)

// unkept carries a response that is no success past the cache, which keeps nothing of an error.
type unkept struct{ response }

func (unkept) Error() string { return "the response is not kept" }

// cachedFetch is [bolt.fetch] through the cache. That keeps a success that could be read, and an accepted "not found".
func (b *bolt) cachedFetch(ctx context.Context, out output, request service.Request) (response, error) {
	if b.task.Cache == nil {
		return b.fetch(ctx, out, request)
	}
	ran := false
	answer, err := b.task.Cache.LookupOne(ctx, b.task, keyOf(request), func() (topology.Answer, error) {
		const headerBytes = 1024
		ran = true
		r, err := b.fetch(ctx, out, request)
		if err != nil {
			return topology.Answer{}, err
		} else if r.fault != nil || r.Code >= http.StatusBadRequest && r.Code != http.StatusNotFound && r.Code != http.StatusGone {
			return topology.Answer{}, unkept{r}
		}
		return topology.Answer{Value: r, Size: cap(r.Body) + r.body.Size() + headerBytes}, nil
	})
	if other, ok := errors.AsType[unkept](err); ok {
		return other.response, nil
	} else if !ran && errors.Is(err, context.Canceled) { // the tuple that made the request no longer needed it
		return b.fetch(ctx, out, request)
	}
	r, _ := answer.Value.(response)
	return r, err
}

// keyOf is the same for equal requests of two tuples. It is a hash, so that the cache holds no credential and no large body.
func keyOf(r service.Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q\n", r.Path, r.Query, fmt.Sprint(r.URL), r.Body)
	_ = r.Header.WriteSubset(hash, map[string]bool{"Idempotency-Key": true, "Traceparent": true}) // a hash takes all
	return string(hash.Sum(nil))
}
