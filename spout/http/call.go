package http

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Names in a query that start with reserved are never a bolt's parameters.
const (
	reserved  = "$"
	limitName = reserved + "limit"
	modeName  = reserved + "mode"
)

// makeCall reads what a client may choose: the parameters, the mode and the row limit.
func makeCall(r *http.Request, body []byte, lease *lease) (call topology.Call, no *refusal) {
	query, no := readQuery(r)
	if no != nil {
		return call, no
	}
	call = topology.Call{Mode: topology.CallExecute, TextParameters: map[string]string{}, Traceparent: r.Header.Get(traceHeader)}
	if reads(r) {
		call.Mode = topology.CallRead
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if no := setFromQuery(&call, name, query[name]); no != nil {
			return call, no
		}
	}
	if call.Parameters, no = readParameters(r, body, lease); no != nil {
		return call, no
	}
	for name := range call.Parameters.Members() {
		if _, twice := call.TextParameters[name]; twice {
			return call, refuse(http.StatusBadRequest, "%.60q is in both the query and the body; give it once", name)
		}
	}
	return call, nil
}

func setFromQuery(call *topology.Call, name string, texts []string) *refusal {
	switch text := texts[0]; {
	case len(texts) > 1:
		return refuse(http.StatusBadRequest, "%.60q is in the query %d times; give it once, and a list as a JSON array", name, len(texts))
	case !utf8.ValidString(text):
		return refuse(http.StatusBadRequest, "the value of %.60q is not UTF-8", name)
	case name == limitName:
		limit, err := strconv.Atoi(text)
		if err != nil || limit < 1 || limit > topology.MaxRowLimit {
			return refuse(http.StatusBadRequest, "%s must be a whole number from 1 to %d", name, topology.MaxRowLimit)
		}
		call.RowLimit = limit
	case name == modeName:
		if call.Mode = topology.CallMode(text); call.Mode != topology.CallList && call.Mode != topology.CallMono {
			return refuse(http.StatusBadRequest, "%s must be list or mono; to execute, send a POST without it", name)
		}
	case strings.HasPrefix(name, reserved):
		return refuse(http.StatusBadRequest, "%.60q is not known; the names that start with %s are %s and %s", name, reserved, limitName, modeName)
	default:
		call.TextParameters[name] = text
	}
	return nil
}

func readParameters(r *http.Request, body []byte, lease *lease) (value.Value, *refusal) {
	switch body = bytes.TrimSpace(body); {
	case len(body) == 0:
		return value.Null, nil
	case len(body) > topology.MaxTupleBytes:
		return value.Null, refuse(http.StatusRequestEntityTooLarge, "the parameters are above the limit of %s for a tuple", humanize.IBytes(topology.MaxTupleBytes))
	}
	if no := lease.takeForTuples(r.Context(), int64(len(body))); no != nil {
		return value.Null, no
	}
	parameters, err := topology.FormatJSON.Decode(body)
	switch {
	case err != nil:
		return value.Null, refuse(http.StatusBadRequest, "%v; send one JSON object of parameters", err)
	case parameters.Kind() != value.KindObject:
		return value.Null, refuse(http.StatusBadRequest, "the body is a JSON %v; send an object of parameters", parameters.Kind())
	}
	return parameters, nil
}

// callID takes in the parameters too. So a key that is used again for another
// request, which no signature rules out, cannot pass that off as a repeat.
func callID(task *topology.Task, call topology.Call, key string) topology.ID {
	id := topology.ID{}.Named(task.Topology).Named(task.Component).Named(call.Bolt).Named(key)
	for _, name := range slices.Sorted(maps.Keys(call.TextParameters)) {
		id = id.Named(name).Named(call.TextParameters[name])
	}
	return id.Named(string(call.Parameters.AppendCanonical(nil)))
}
