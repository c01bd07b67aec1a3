package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

type tappedTuple struct {
	Time   time.Time `json:"time"`
	Stream string    `json:"stream"`
	Worker string    `json:"worker"`
	Tuple  string    `json:"tuple"`
}

type tapped struct {
	Tuples   []tappedTuple `json:"tuples"`
	Trees    []trace.Tree  `json:"trees"`
	Skipped  int64         `json:"skipped"`
	TooLarge int64         `json:"tooLarge"`
	Failed   int64         `json:"failed"`
	Failure  string        `json:"failure"`
	// Ended says, on the last line, why the tap cannot go on.
	Ended string `json:"ended,omitempty"`
}

// tap writes a line for each piece of news, until the page goes.
func (c *Console) tap(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	filter := tap.Filter{Component: query.Get("component"), Stream: query.Get("stream"), Where: query.Get("where")}
	if err := new(expr.Selector).DecodeSetting(value.String(filter.Where), nil); filter.Where != "" && err != nil {
		fail(w, refusef(http.StatusBadRequest, "the condition: %w", err))
		return
	}
	watched, err := c.watchOf(r)
	if err != nil {
		fail(w, err)
		return
	}
	begun, encoder := false, json.NewEncoder(w)
	w.Header().Set("Content-Type", "application/x-ndjson")
	ctx, stop := c.whileConnected(r.Context())
	defer stop()
	hear := func(news trace.News) error {
		if news.Absent != nil { // the page asks again
			return news.Absent
		}
		begun = true
		line := tapped{[]tappedTuple{}, list(news.Trees), news.Skipped, news.TooLarge, news.Failed, news.Failure, ""}
		for _, t := range news.Tuples {
			line.Tuples = append(line.Tuples, tappedTuple{t.Time, t.Stream, t.Worker, t.Fields.JSON()})
		}
		return errors.Join(encoder.Encode(line), http.NewResponseController(w).Flush())
	}
	if query.Get("show") == "traces" {
		err = trace.Watch(ctx, watched.store, watched.name, filter, trace.DefaultWait, hear)
	} else {
		err = tap.Watch(ctx, watched.store, watched.name, filter, func(news tap.News) error { return hear(trace.News{News: news}) })
	}
	if err == nil { // the server was lost, unless the page has gone
		err = tap.ErrCutOff
	}
	switch {
	case begun: // as when a new revision lacks the component
		_ = encoder.Encode(tapped{Tuples: []tappedTuple{}, Trees: []trace.Tree{}, Ended: err.Error()})
	case errors.Is(err, tap.ErrNobody), errors.Is(err, tap.ErrCutOff):
		fail(w, refusal{http.StatusServiceUnavailable, err})
	default:
		fail(w, refusal{http.StatusNotFound, err})
	}
}
