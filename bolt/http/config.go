// Package http is the bolt that makes an HTTP request for each tuple and emits
// the response. It owns how tuple data is placed in a request.
package http

import (
	"context"
	_ "embed"
	"errors"
	"net/http"
	"strings"
	"time"

	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

const responseField = "httpResponse"

// Config is the settings of an http bolt.
type Config struct {
	Method      string       `gale:"method" enum:"GET,HEAD,POST,PUT,PATCH,DELETE,OPTIONS" doc:"The request's method. Without it, POST if there is a body and GET if there is none."`
	Path        expr.Value   `gale:"path" doc:"What follows the path of the integration's url. Each piece from the tuple stays within one segment."`
	Query       expr.Value   `gale:"query" doc:"A map of query parameters. A list repeats its parameter, and an empty list leaves it out."`
	Headers     expr.Value   `gale:"headers" doc:"A map of headers, which override the integration's. A list repeats its header, and an empty list leaves it out."`
	Body        expr.Value   `gale:"body" doc:"The request's body. A map or a list is sent as JSON, or as a form if Content-Type says so."`
	Accept      []int        `gale:"accept" min:"200" max:"599" doc:"Status codes that count as success, besides 2xx."`
	MaxResponse setting.Size `gale:"max_response" default:"8MiB" min:"1B" max:"16MiB" doc:"The largest response body, once unzipped."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "http", Doc: doc, Integration: "http", Concurrency: 16, MaxBatch: 1, Timeout: 30 * time.Second}
}

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{responseField}}}
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	if err := c.checkPath(); err != nil {
		problems.Addf("path", "%v", err)
	}
	if !givesMap(c.Query) {
		problems.Addf("query", `must be a map, such as {page: "{{ .page }}"}`)
	}
	if !givesMap(c.Headers) {
		problems.Addf("headers", `must be a map, such as {Accept: text/csv}`)
	}
	for name := range c.Headers.EncodeSetting().Members() {
		if err := service.CheckHeader(name, ""); err != nil {
			problems = append(problems, setting.Problem{Path: []string{"headers", name}, Message: err.Error()})
		}
	}
	return problems
}

func (c Config) checkPath() error {
	source := c.Path.EncodeSetting()
	text, isText := source.Text()
	switch {
	case !c.Path.IsSet():
		return nil
	case !isText && !keepsType(c.Path):
		return errors.New(`must be text, such as "/orders/{{ .id }}"`)
	case strings.HasPrefix(text, "http://"), strings.HasPrefix(text, "https://"):
		return errors.New("must be only a path; the host belongs in the integration's url")
	}
	if _, constant := c.Path.Constant(); constant {
		_, _, err := target(context.Background(), c.Path, expr.Scope{})
		return err
	}
	return nil
}

func givesMap(v expr.Value) bool {
	return !v.IsSet() || v.EncodeSetting().Kind() == value.KindObject || keepsType(v)
}

// keepsType reports whether v is one query, as {jq: ...} or as one {{ }} alone.
func keepsType(v expr.Value) bool {
	source := v.EncodeSetting()
	if _, explicit := source.Lookup("jq"); explicit {
		return true
	}
	text, _ := source.Text()
	text, opens := strings.CutPrefix(text, "{{")
	code, closes := strings.CutSuffix(strings.TrimSuffix(text, "\n"), "}}")
	return opens && closes && new(expr.Selector).DecodeSetting(value.String(code), nil) == nil
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	client, err := topology.Connected[*service.Client](task)
	if err != nil {
		return nil, err
	}
	if c.Method == "" {
		c.Method = http.MethodGet
		if c.Body.IsSet() {
			c.Method = http.MethodPost
		}
	}
	b := &bolt{config: c, body: newBody(c.Body), client: client, task: task}
	return topology.BoltFunc(b.call), nil
}
