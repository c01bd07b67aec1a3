package http

import (
	"maps"
	"net/http"
	"slices"
	"time"

	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// response is an answer whose code counts as success.
type response struct {
	*service.Response
	took time.Duration
}

// absent reports whether the service says that there is no such thing.
func (r response) absent() bool { return r.Code == http.StatusNotFound || r.Code == http.StatusGone }

// whole returns the value of httpResponse.
func (r response) whole() value.Value { return r.with(decode(r.Response)) }

// bodiless returns it for a body that cannot be kept.
func (r response) bodiless(why error) value.Value {
	return r.with(value.Null).With("bodyError", value.String(why.Error()))
}

func (r response) with(body value.Value) value.Value {
	var headers []value.Value
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, text := range r.Header[name] {
			headers = append(headers, value.Object(value.Field("key", value.String(name)), value.Field("value", value.TextOrBytes([]byte(text)))))
		}
	}
	return value.Object(
		value.Field("body", body),
		value.Field("code", value.Int(int64(r.Code))),
		value.Field("headers", value.Array(headers...)),
		value.Field("responseSizeBytes", value.Int(int64(len(r.Body)))),
		value.Field("callDurationMillis", value.Int(r.took.Milliseconds())),
	)
}

// decode takes an object or an array for JSON whatever its Content-Type, which
// services often get wrong, but the text 007 or true only if that says so.
func decode(r *service.Response) value.Value {
	if len(r.Body) == 0 {
		return value.Null
	}
	mediaType := mediaTypeOf(r.Header.Get("Content-Type"))
	if v, err := topology.FormatJSON.Decode(r.Body); err == nil && (isJSON(mediaType) || v.Kind() >= value.KindArray) {
		return v
	}
	return value.TextOrBytes(r.Body)
}
