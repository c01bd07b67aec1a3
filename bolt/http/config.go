// Package http is the bolt that makes an HTTP request for each tuple and emits
// the response, or the rows in it. It owns how tuple data is placed in a request,
// and the way from one page to the next.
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
	Method      string          `gale:"method" enum:"GET,HEAD,POST,PUT,PATCH,DELETE,OPTIONS" doc:"The request's method. Without it, POST if there is a body and GET if there is none."`
	Path        expr.Value      `gale:"path" doc:"What follows the path of the integration's url. Each piece from the tuple stays within one segment."`
	Query       expr.Value      `gale:"query" doc:"A map of query parameters. A list repeats its parameter, and an empty list leaves it out."`
	Headers     expr.Value      `gale:"headers" doc:"A map of headers, which override the integration's. A list repeats its header, and an empty list leaves it out."`
	Body        expr.Value      `gale:"body" doc:"The request's body. A map or a list is sent as JSON, or as a form if Content-Type says so."`
	Accept      []int           `gale:"accept" min:"200" max:"599" doc:"Status codes that count as success, besides 2xx."`
	MaxResponse setting.Size    `gale:"max_response" default:"8MiB" min:"1B" max:"16MiB" doc:"The largest response body, once unzipped."`
	Format      topology.Format `gale:"format" enum:"json,text,bytes" doc:"How the response's body is read. Without it, its Content-Type and its content decide."`

	Rows     expr.Selector `gale:"rows" doc:"Picks the rows out of the response, such as .httpResponse.body.items[]. Each must be an object, and becomes one tuple."`
	Next     expr.Selector `gale:"next" doc:"Gives the next page's URL, path or map of query parameters, or null after the last. For a Link header, it is .links.next. It needs rows."`
	NextIn   string        `gale:"next_in" enum:"query,body" doc:"Where a map that next gives goes. Without it, in the query."`
	MaxPages int           `gale:"max_pages" default:"10000" min:"1" max:"1000000" doc:"The most pages for one tuple. A further one fails it."`
	Into     string        `gale:"into" doc:"Emit the input, with the response in this field, or with rows the first row, or null if there is none."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{
		Type: "http", Doc: doc, Integration: "http", Concurrency: 16, MaxBatch: 1, Timeout: 30 * time.Second,
		Rows: true, Caches: true, OnOutput: []string{"rows", "next"},
	}
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream {
	if c.Rows.IsSet() || c.Into != "" {
		return []topology.Stream{{Name: topology.DefaultStream}}
	}
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{responseField}}}
}

// Writes implements [topology.Writer].
func (c Config) Writes() bool { return c.method() != http.MethodGet && c.method() != http.MethodHead }

// Adds implements [topology.Enricher].
func (c Config) Adds() string { return c.Into }

// Queries implements [topology.Querier]. A whole response differs each time, if
// only in its duration, so it cannot give an id.
func (c Config) Queries() bool { return c.Rows.IsSet() && c.Into == "" }

func (c Config) method() string {
	switch {
	case c.Method != "":
		return c.Method
	case c.Body.IsSet():
		return http.MethodPost
	}
	return http.MethodGet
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
	if c.Next.IsSet() && !c.Rows.IsSet() {
		problems.Addf("next", `needs "rows", to say what to take from each page, such as .httpResponse.body.items[]`)
	}
	if c.NextIn == "body" && (!c.Next.IsSet() || !c.Body.IsSet()) {
		problems.Addf("next_in", `needs "next", to give the cursor, and a "body" to put it in`)
	}
	if strings.Contains(c.Into, ".") {
		problems.Addf("into", "must be the name of one field, with no dot, such as customer")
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
	case !isText && !c.Path.IsExpression():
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
	return !v.IsSet() || v.EncodeSetting().Kind() == value.KindObject || v.IsExpression()
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	client, err := topology.Connected[*service.Client](task)
	if err != nil {
		return nil, err
	}
	return c.bolt(task, client, nil), nil
}

func (c Config) bolt(task *topology.Task, client *service.Client, outside topology.Outside) *bolt {
	c.Method = c.method()
	return &bolt{config: c, body: newBody(c.Body), client: client, task: task, outside: outside}
}
