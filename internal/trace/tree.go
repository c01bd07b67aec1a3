package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Tree is what became of one message.
type Tree struct {
	// Trace is the id under which OpenTelemetry has the message, if it was also sampled.
	Trace   string    `json:"trace"`
	Time    time.Time `json:"time"`
	Source  string    `json:"source"`
	Message string    `json:"message"`
	// Steps are in the order of a walk through the tree, each before its children.
	Steps []Step `json:"steps"`
	// Complete is false if some tuple was still under way, or a span was lost.
	Complete bool `json:"complete"`
}

// Step is all tries of one tuple at one component.
type Step struct {
	Depth int  `json:"depth"`
	Kind  Kind `json:"kind"`
	// Component has its topology before it if that is not the message's.
	Component string `json:"component"`
	Worker    string `json:"worker"`
	Stream    string `json:"stream"`
	// Wait is the time from the end of the step before to the first try, and Duration that of the last try.
	Wait     time.Duration `json:"waitNanos"`
	Duration time.Duration `json:"durationNanos"`
	Retries  int           `json:"retries"`
	Outcome  Outcome       `json:"outcome"`
	// Summary says the outcome in words.
	Summary string `json:"summary"`
}

// spans are those of one message, in any order.
type spans []Span

// tree returns false if the span of the message itself has not come.
func (all spans) tree() (Tree, bool) {
	slices.SortStableFunc(all, func(a, b Span) int { return a.Start.Compare(b.Start) })
	at := slices.IndexFunc(all, func(s Span) bool { return s.Kind == Receive })
	if at < 0 {
		return Tree{}, false
	}
	root := all[at]
	w := walk{Tree: Tree{Trace: root.Trace, Time: root.Start, Source: root.Source, Message: root.Message, Complete: true},
		topology: root.Topology, children: map[string]spans{}, joined: map[string]bool{}}
	for _, s := range all {
		w.children[s.Parent] = append(w.children[s.Parent], s)
		w.joined[s.Component] = w.joined[s.Component] || s.Kind == Join && (s.Outcome == Done || s.Outcome == Unmatched)
	}
	w.visit(spans{root}, root.Start, 0)
	return w.Tree, true
}

type walk struct {
	Tree
	topology string
	children map[string]spans // by the id of their parent
	joined   map[string]bool  // the components whose join has fired, or given up
}

// visit adds the step of one tuple's tries, and all that follows from them.
func (w *walk) visit(tries spans, sent time.Time, depth int) {
	last := tries[len(tries)-1]
	step := Step{
		Depth: depth, Kind: last.Kind, Component: last.Component, Worker: last.Worker, Stream: last.Stream,
		Wait: max(tries[0].Start.Sub(sent), 0), Duration: last.Took, Outcome: last.Outcome, Summary: w.summary(last),
	}
	if last.Topology != w.topology {
		step.Component = last.Topology + "/" + last.Component
	}
	var children spans
	var reason string
	for i, try := range tries {
		children = append(children, w.children[try.ID]...)
		delete(w.children, try.ID)
		if i < len(tries)-1 && try.Outcome != Parked {
			step.Retries, reason = step.Retries+1, cmp.Or(try.Reason, reason)
		}
	}
	if last.Reason == "" && reason != "" {
		step.Summary += "; before that: " + reason
	}
	w.Steps = append(w.Steps, step)

	arrived := 0
	for _, child := range byTuple(children) {
		if child[0].Kind == Call { // which begins within a try
			w.visit(child, child[0].Start, depth+1)
		} else {
			w.visit(child, last.Start.Add(last.Took), depth+1)
			arrived++
		}
	}
	over := last.Outcome != Retry && last.Outcome != Unavailable && last.Outcome != Parked && (last.Outcome != Waiting || w.joined[last.Component])
	w.Complete = w.Complete && over && arrived >= last.Sent
}

// byTuple gathers the tries of each tuple.
func byTuple(all spans) (tuples []spans) {
	index := map[[2]string]int{}
	for _, s := range all {
		key := [2]string{s.Component, s.Tuple}
		if _, known := index[key]; !known {
			index[key], tuples = len(tuples), append(tuples, nil)
		}
		tuples[index[key]] = append(tuples[index[key]], s)
	}
	return tuples
}

func (w *walk) summary(s Span) string {
	switch s.Outcome {
	case Repeat:
		return "left out as a repeat"
	case Failed:
		return "failed: " + s.Reason
	case Retry:
		return "to be tried again: " + s.Reason
	case Unavailable:
		return "waits for its destination: " + s.Reason
	case Parked:
		return "parked until the next start"
	case Unmatched:
		return "unmatched: " + s.Reason
	case Waiting:
		if w.joined[s.Component] {
			return "waited for its partners"
		}
		return "waits for its partners"
	}
	parts := map[Kind][]string{Queue: {"stored in the durable input"}, Join: {"joined"}, Call: {"answered"}}[s.Kind]
	if s.StateKey != "" {
		parts = append(parts, "went into the state of the key "+s.StateKey)
	}
	if s.Continues != "" {
		parts = append(parts, "goes on with another message, in trace "+s.Continues)
	}
	for _, stream := range slices.Sorted(maps.Keys(s.Emitted)) {
		parts = append(parts, fmt.Sprintf("%s on %s", english.Plural(s.Emitted[stream], "tuple", ""), stream))
	}
	return cmp.Or(strings.Join(parts, "; "), string(s.Outcome))
}
