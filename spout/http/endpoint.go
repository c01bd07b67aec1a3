package http

import (
	"bufio"
	"context"
	"net/http"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// endpoint turns requests into calls. It admits and reads them as a handler does.
type endpoint struct {
	*handler
	methods []string
}

func newEndpoint(c Config, task *topology.Task) *endpoint {
	e := &endpoint{newHandler(c, task), []string{http.MethodPost, http.MethodPut}}
	// The signature of a GET's empty body would be good for every query.
	if !c.Auth.signs() {
		e.methods = append([]string{http.MethodGet, http.MethodHead}, e.methods...)
	}
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	lease := lease{memory: e.memory}
	defer lease.release()
	call, no := e.accept(w, r, &lease)
	if no != nil {
		no.prepare(w)
		e.answer(w, no.response())
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), e.config.CallTimeout)
	defer cancel()
	e.answer(w, *e.task.Caller.Call(ctx, call))
}

// accept returns a request's call once there is room for it.
func (e *endpoint) accept(w http.ResponseWriter, r *http.Request, lease *lease) (call topology.Call, no *refusal) {
	if no := e.admit(r, e.methods...); no != nil {
		return call, no
	}
	checkBody, no := e.config.Auth.checkHeaders(r, e.task.Clock.Now())
	switch {
	case no != nil:
		return call, no
	case checkBody != nil && r.URL.RawQuery != "":
		return call, refuse(http.StatusBadRequest, "the signature does not cover the query; send the parameters in the body")
	case reads(r) && r.ContentLength != 0:
		return call, refuse(http.StatusBadRequest, "a %s takes no body; use the query, or POST with ?%s=list", r.Method, modeName)
	}
	body, no := e.readBody(w, r, checkBody, lease)
	if no == nil {
		call, no = makeCall(r, body, lease)
	}
	if no != nil {
		return call, no
	}
	call.Bolt = e.config.Call
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		call.ID = callID(e.task, call, key)
	}
	return call, lease.takeForCall(r.Context())
}

// response gives a refusal the form of a failed call, so that a client has one
// form to read.
func (r *refusal) response() topology.Response {
	kind := topology.ErrorBad
	switch r.status {
	case http.StatusNotFound:
		kind = topology.ErrorNotFound
	case http.StatusServiceUnavailable:
		kind = topology.ErrorUnavailable
	}
	return topology.Response{Status: r.status, Error: &topology.CallError{Reason: r.reason, AppError: topology.AppError{Type: kind, Message: r.reason}}}
}

// answer writes the rows as they are, without a second copy of them all.
func (e *endpoint) answer(w http.ResponseWriter, response topology.Response) {
	if response.Error != nil {
		public := *response.Error
		public.AppError.DebugMessage = ""
		response.Error = &public
	}
	rows, row := response.Results, response.Result
	response.Results, response.Result = nil, value.Null
	outline, err := value.Of(response)
	if err != nil {
		panic(err) // what is left is strings and finite numbers
	}

	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	if response.Status == http.StatusServiceUnavailable {
		header.Set("Retry-After", retryAfter)
	}
	w.WriteHeader(response.Status)

	out := bufio.NewWriter(e.client(w, nil))
	put := func(text string) { _, _ = out.WriteString(text) } // nothing can be done for a client that has left
	lead := "{"
	for name, member := range outline.Members() {
		put(lead + value.String(name).JSON() + ":")
		lead = ","
		switch {
		case name == "result":
			put(row.JSON())
		case name == "results" && rows != nil:
			put("[")
			for i, row := range rows {
				if i > 0 {
					put(",")
				}
				put(row.JSON())
			}
			put("]")
		default:
			put(member.JSON())
		}
	}
	put("}\n")
	_ = out.Flush()
}
