// Package jq is the bolt that reshapes, splits and routes tuples with a jq query.
package jq

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a jq bolt.
type Config struct {
	Query   expr.Selector    `gale:"query,required" doc:"The query. Each of its results must be an object, and becomes one tuple."`
	Stream  expr.Value       `gale:"stream" doc:"The name of the stream for a result, computed from that result. It is needed when there are several streams."`
	Outputs topology.Outputs `gale:"streams" doc:"The bolt's streams, each with the list of its fields. The default is one stream, named default, of any fields."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "jq", Doc: doc, NeverWaits: true, OnOutput: []string{"stream"}}
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream { return c.Outputs.Streams() }

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	fixed, isFixed := c.Stream.Constant()
	declared := slices.ContainsFunc(c.Streams(), func(s topology.Stream) bool { return s.Name == fixed.Plain() })
	switch {
	case isFixed && !declared:
		problems.Addf("stream", `%s is not declared in "streams"; to take the name from each result, write a template such as "{{ .kind }}"`, fixed)
	case !isFixed && c.Stream.IsSet() && len(c.Outputs) == 0:
		problems.Addf("stream", `needs "streams", to declare the streams that it chooses from`)
	case !c.Stream.IsSet() && len(c.Outputs) > 1:
		problems.Addf("streams", `there are several, so "stream" must say which one a result goes to`)
	}
	return problems
}

// Open implements [topology.BoltConfig].
func (c Config) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return &bolt{query: c.Query, stream: c.Stream, only: c.Streams()[0].Name}, nil
}

type bolt struct {
	query  expr.Selector
	stream expr.Value
	only   string // the stream, if none is computed
}

// Results are held until Execute returns, so past these the rest of the batch is
// handed back.
const (
	enoughBytes   = 4 << 20
	enoughResults = 16_384
)

func (j *bolt) Execute(ctx context.Context, b *topology.Batch) error {
	var i, bytes, results int
	var t *topology.Tuple
	emit := func(result value.Value) error { // one closure for the batch, since it is allocated
		stream, err := j.streamOf(ctx, t, result)
		if err == nil {
			b.Emit(i, stream, result)
			bytes, results = bytes+result.Size(), results+1
		}
		return err
	}
	for i, t = range b.All() {
		before := results
		err := j.query.Each(ctx, t.Scope(), emit)
		if err != nil {
			b.Fail(i, err)
		} else if results == before {
			b.Drop(i)
		}
		if bytes > enoughBytes || results > enoughResults || err != nil && ctx.Err() != nil {
			break
		}
	}
	return nil
}

func (j *bolt) streamOf(ctx context.Context, input *topology.Tuple, result value.Value) (string, error) {
	switch result.Kind() {
	case value.KindObject:
	case value.KindNull:
		return "", notAnObject("null", "end it with // empty to drop such a tuple")
	case value.KindArray:
		return "", notAnObject("an array", "end it with | .[] for one tuple an element, or with | {body: .} for one in all")
	default:
		return "", notAnObject("a "+result.Kind().String(), "end it with | {body: .} to name the value")
	}
	if !j.stream.IsSet() {
		return j.only, nil
	}
	stream, err := j.stream.Text(ctx, input.Scope().With(result), nil)
	if err != nil {
		return "", fmt.Errorf("stream, computed from the query's result: %w", err)
	}
	return stream, nil
}

func notAnObject(got, advice string) error {
	return fmt.Errorf("the query gave %s, but a tuple is an object; %s", got, advice)
}
