package http

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

type callerFunc func(context.Context, topology.Call) *topology.Response

func (f callerFunc) Call(ctx context.Context, call topology.Call) *topology.Response {
	return f(ctx, call)
}

// mirror answers with the call that it got, and the call's id as the trace id.
func mirror(_ context.Context, call topology.Call) *topology.Response {
	got, _ := value.Of(call)
	return &topology.Response{Status: 200, OK: true, Result: got.With("bolt", value.String(call.Bolt)), Meta: topology.CallMeta{TraceID: call.ID.String()}}
}

func serving(t *testing.T, settings string, caller callerFunc) *subject {
	s := prepare(t)
	s.task.Caller = caller
	return s.open(value.MustParse(settings).With("call", value.String("b")).JSON())
}

func (s *subject) get(suffix string, headers ...string) answer {
	return s.send(http.MethodGet, suffix, nil, headers...)
}

func TestRequestsBecomeCalls(t *testing.T) {
	s := serving(t, `{}`, mirror)
	for _, c := range []struct{ method, query, body, want string }{
		{"GET", "", "", `{"mode":"read","bolt":"b"}`},
		{"GET", "?limit=a+b&integration=x&$limit=7&%24mode=mono", "", `{"mode":"mono","textParameters":{"integration":"x","limit":"a b"},"rowLimit":7,"bolt":"b"}`},
		{"POST", "", "", `{"mode":"execute","bolt":"b"}`},
		{"PUT", "?a=1", `{"n":12345678901234567890.10}`, `{"mode":"execute","parameters":{"n":12345678901234567890.10},"textParameters":{"a":"1"},"bolt":"b"}`},
		{"POST", "?$mode=list", `{"rowLimit":1}`, `{"mode":"list","parameters":{"rowLimit":1},"bolt":"b"}`},
	} {
		equal(t, s.send(c.method, c.query, strings.NewReader(c.body)).body.Get("result").JSON(), c.want)
	}
	expect(t, s.post(zip(t, `{"a":1}`), "Content-Encoding", "gzip"), 200, `"parameters":{"a":1}`)
	head, err := s.client.Head(s.url)
	check(t, err)
	check(t, head.Body.Close())
	equal(t, head.StatusCode, 200)
	equal(t, len(s.stored()), 0)

	config := configOf(t, `{"call": "b"}`)
	equal(t, config.Serves(), "b")
	equal(t, len(config.Streams()), 0)
	config.Format = topology.FormatText
	equal(t, config.Check()[0].Path, []string{"format"})
}

func TestRefusedRequestsCallNothing(t *testing.T) {
	s := serving(t, `{"max_body": "64B"}`, func(ctx context.Context, call topology.Call) *topology.Response {
		t.Errorf("called with %+v", call)
		return mirror(ctx, call)
	})
	for _, c := range []struct {
		method, query, body string
		status              int
		want                string
	}{
		{"GET", "?$mode=execute", "", 400, "list or mono"},
		{"GET", "?$integration=x", "", 400, "not known"},
		{"GET", "?$limit=0", "", 400, "from 1 to 100000"},
		{"GET", "?$limit=100001", "", 400, "from 1 to 100000"},
		{"GET", "?a=1&a=2", "", 400, "2 times"},
		{"GET", "?a=%ff", "", 400, "UTF-8"},
		{"GET", "?a=%", "", 400, "cannot be read"},
		{"GET", "", "{}", 400, "takes no body"},
		{"GET", "other", "", 404, "NOT_FOUND"},
		{"DELETE", "", "", 405, "GET or HEAD or POST or PUT"},
		{"POST", "?a=1", `{"a":2}`, 400, "both"},
		{"POST", "", `[1]`, 400, "JSON array"},
		{"POST", "", "{}\n{}", 400, "one JSON object"},
		{"POST", "", strings.Repeat(" ", 65), 413, "max_body"},
	} {
		a := s.send(c.method, c.query, strings.NewReader(c.body))
		expect(t, a, c.status, c.want)
		expect(t, a, c.status, `"ok":false`)
	}
	expect(t, s.get("", "Sec-Fetch-Site", "cross-site"), 403, "other sites")
	expect(t, s.get("", "Sec-Fetch-Site", "same-site"), 403, "other sites")
	expect(t, s.get("", "Origin", "https://site.test"), 403, "other sites")
	expect(t, s.get("", "Host", "site.test"), 403, "loopback name")
	expect(t, s.post("{}", "Origin", "https://site.test"), 403, "other sites")
}

func TestEndpointAuth(t *testing.T) {
	expect(t, serving(t, `{}`, mirror).get("", "Sec-Fetch-Site", "none", "Host", "localhost:1"), 200, "read")
	expect(t, serving(t, `{"auth": "none"}`, mirror).get("", "Host", "api.test"), 200, "read")

	s := serving(t, `{"auth": {"bearer": "token"}}`, mirror)
	expect(t, s.get(""), 401, "bearer")
	expect(t, s.get("", "Authorization", "Bearer token"), 200, "read")

	s = serving(t, `{"auth": {"github": "secret"}}`, mirror)
	signed := func(body string) []string {
		mac := hmac.New(sha256.New, []byte("secret"))
		mac.Write([]byte(body))
		return []string{"X-Hub-Signature-256", "sha256=" + hex.EncodeToString(mac.Sum(nil))}
	}
	expect(t, s.post(`{"a":1}`, signed(`{"a":1}`)...), 200, `"a":1`)
	expect(t, s.post(``, signed(`{"a":1}`)...), 401, "does not match")
	expect(t, s.send("POST", "?b=2", strings.NewReader(`{}`), signed(`{}`)...), 400, "does not cover the query")
	expect(t, s.get("", signed("")...), 405, "POST or PUT")
}

func TestAnswers(t *testing.T) {
	away := topology.Failed("b", topology.ErrorUnavailable, "away")
	away.Error.AppError.DebugMessage = "private"
	responses := map[string]*topology.Response{
		"rows":  {Status: 200, OK: true, Results: []value.Value{value.MustParse(`{"a":"<1>"}`), value.MustParse(`{"n":1.10}`)}},
		"empty": {Status: 200, OK: true, Results: []value.Value{}},
		"away":  away,
	}
	s := serving(t, `{}`, func(_ context.Context, call topology.Call) *topology.Response {
		return responses[call.TextParameters["a"]]
	})
	for name, response := range responses {
		want, err := value.Of(response)
		check(t, err)
		a := s.get("?a=" + name)
		equal(t, a.status, response.Status)
		equal(t, a.body.JSON(), strings.Replace(want.JSON(), "private", "", 1))
		equal(t, a.header.Get("X-Content-Type-Options"), "nosniff")
		equal(t, a.header.Get("Retry-After") != "", name == "away")
	}
}

func TestIdempotencyKeyGivesTheID(t *testing.T) {
	s := serving(t, `{}`, mirror)
	id := func(query, body, key string) string {
		return s.send("POST", query, strings.NewReader(body), "Idempotency-Key", key).body.Get("meta", "traceId").Plain()
	}
	first := id("?q=1", `{"a":1,"b":2}`, "k")
	equal(t, id("?q=1", `{"b":2, "a":1}`, "k"), first)
	equal(t, id("?q=1", `{"a":1,"b":2}`, ""), topology.ID{}.String())
	others := []string{topology.ID{}.String(), id("?q=1", `{"a":1,"b":2}`, "l"), id("?q=2", `{"a":1,"b":2}`, "k"), id("?q=1", `{"a":1}`, "k")}
	equal(t, slices.Contains(others, first), false)
}

func TestCallEndsWithItsClientOrItsTime(t *testing.T) {
	began, ended := make(chan struct{}, 1), make(chan error, 1)
	wait := func(ctx context.Context, _ topology.Call) *topology.Response {
		began <- struct{}{}
		<-ctx.Done()
		ended <- ctx.Err()
		return topology.Failed("b", topology.ErrorTimeout, "late")
	}
	s := serving(t, `{}`, wait)
	for _, rest := range []string{"\r\n", "Content-Length: 2\r\n\r\n{}"} {
		conn, _ := s.begin(rest)
		<-began
		check(t, conn.Close())
		equal(t, (<-ended).Error(), context.Canceled.Error())
	}
	expect(t, serving(t, `{"call_timeout": "1ms"}`, wait).get(""), 504, "late")
}

func TestCallsAreBounded(t *testing.T) {
	began, release := make(chan struct{}, maxCalls+1), make(chan struct{})
	task := topologytest.NewTask(t, nil)
	task.Caller = callerFunc(func(ctx context.Context, call topology.Call) *topology.Response {
		began <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return mirror(ctx, call)
	})
	e := newEndpoint(configOf(t, `{"call": "b"}`), task)
	server := httptest.NewServer(e)
	defer server.Close()
	s := &subject{t: t, client: server.Client(), url: server.URL}
	var clients sync.WaitGroup
	for range maxCalls {
		clients.Go(func() { expect(t, s.get(""), 200, "read") })
		<-began
	}
	equal(t, e.memory.calls.TryAcquire(1), false)
	close(release)
	clients.Wait()
	check(t, e.memory.calls.Acquire(t.Context(), maxCalls))
}

func TestClientThatDoesNotReadIsCutOff(t *testing.T) {
	called := make(chan struct{})
	task := topologytest.NewTask(t, nil)
	task.Caller = callerFunc(func(context.Context, topology.Call) *topology.Response {
		close(called)
		return &topology.Response{Status: 200, Results: slices.Repeat([]value.Value{value.String(strings.Repeat("a", 1<<20))}, 1000)}
	})
	e := newEndpoint(configOf(t, `{"call": "b"}`), task)
	e.stall = 50 * time.Millisecond
	server := httptest.NewServer(e)
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	check(t, err)
	<-called
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	check(t, e.memory.calls.Acquire(ctx, maxCalls))
}
