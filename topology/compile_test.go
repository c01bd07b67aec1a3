package topology_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
)

var update = flag.Bool("update", false, "rewrite the expected messages in testdata")

// Each file in testdata/invalid is a topology, and then its messages as comments.
func TestInvalidTopologies(t *testing.T) {
	files, _ := filepath.Glob("testdata/invalid/*.yaml")
	if len(files) == 0 {
		t.Fatal("no files")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			const divider = "\n# Messages:\n"
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			text, want, _ := strings.Cut(string(data), divider)
			_, err = compile(text)
			if _, ok := errors.AsType[topology.Errors](err); !ok {
				t.Fatalf("got %v, want Errors", err)
			}
			got := strings.ReplaceAll(err.Error(), "t.yaml:", "# ") + "\n"
			if *update {
				if err := os.WriteFile(file, []byte(text+divider+got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPlan(t *testing.T) {
	plan := mustCompile(t, notify)
	var order []string
	for _, c := range plan.Components {
		order = append(order, c.Ref)
	}
	inbox, route, sms := plan.Component("inbox"), plan.Component("route"), plan.Component("sms")
	failures := topology.Stream{Name: "error", Fields: []string{"tuple", "component", "reason"}}
	passed := []string{"body", "headers"}
	retry := topology.RetryPolicy{Attempts: 3, Backoff: 200 * time.Millisecond, MaxBackoff: 30 * time.Second}
	for name, c := range map[string]struct{ got, want any }{
		"order": {order, []string{"inbox", "route", "sms", "end"}},
		"inbox": {[]any{inbox.Parallelism, inbox.DeadLetter, inbox.Integration.Name, inbox.Spout.MaxPending, inbox.Spout.ID.IsSet()}, []any{1, true, "broker", 100, true}},
		"route": {[]any{route.Parallelism, route.Bolt.Concurrency, route.Bolt.Retry.Attempts, route.Integration == nil}, []any{2, 1, 8, true}},
		"route's streams": {route.Streams, []topology.Stream{
			{Name: "email", Fields: passed, Passes: true}, {Name: "sms", Fields: passed, Passes: true}, failures,
		}},
		"sms": {
			[]any{sms.Title, sms.Placement, sms.DeadLetter, sms.Bolt.Retry, sms.Bolt.Timeout, sms.Bolt.Concurrency, sms.Bolt.RateLimit},
			[]any{`Text "them"`, map[string]string{"role": "sms"}, false, retry, 5 * time.Second, 2, 0.5},
		},
		"sms's inputs": {sms.Bolt.Inputs, []topology.Input{
			{From: topology.Port{Component: "route", Stream: "sms"}, Grouping: grouping.Spec{Kind: grouping.Fields, Fields: []string{"body.to"}}},
		}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDefaultsAndShortForms(t *testing.T) {
	plan := mustCompile(t, `
name: n
integrations: {g: {type: gateway, url: x}, b: {type: broker, url: x}}
spouts: {in: {type: lines}, q: {type: queue, integration: b, queue: q}}
bolts:
  both: {type: filter, inputs: [in, q.error], routes: [{stream: all}], retry: {backoff: 1m}}
  a: {type: sms, integration: g, to: x, inputs: both.all, retry: {max_backoff: 50ms}}
  b: {type: sms, integration: g, to: x, inputs: [{from: both, stream: all, fields: reason}], timeout: 0, parallelism: `+strconv.Itoa(grouping.Groups)+`}
`)
	a, b, both := plan.Component("a").Bolt, plan.Component("b").Bolt, plan.Component("both")
	got := []any{
		plan.Component("in").Spout.MaxPending, plan.Component("q").Spout.MaxPending,
		both.Streams[0].Fields, both.Bolt.Retry.MaxBackoff, a.Retry.Backoff,
		a.Concurrency, a.Timeout, a.Inputs[0].From.String(), a.Inputs[0].Grouping.Kind, b.Timeout, b.Inputs[0].Grouping.Kind,
	}
	want := []any{
		16384, 1000,
		[]string{"body", "tuple", "component", "reason"}, time.Minute, 50 * time.Millisecond,
		8, 30 * time.Second, "both.all", grouping.Shuffle, time.Duration(0), grouping.Fields,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	all, _, _ := topology.CommonSettings()
	if f := all[3]; f.Name != "parallelism" || f.Max != strconv.Itoa(grouping.Groups) {
		t.Errorf("the most parallelism must be grouping.Groups, but the setting is %+v", f)
	}
}

func TestConfigureReadsVariables(t *testing.T) {
	t.Setenv("BROKER_URL", "amqp://from-the-process")
	configure := mustCompile(t, notify).Component("inbox").Integration.Configure

	_, _, err := configure(func(string) (string, bool) { return "", false })
	want := topology.Errors{{File: "t.yaml", Line: 5, Column: 26, Message: `integration "broker": url: the environment variable BROKER_URL is not set`,
		Pointer: "/integrations/broker/url"}}
	if got, _ := errors.AsType[topology.Errors](err); !cmp.Equal(want, got) {
		t.Errorf("got %v, want %v", err, want)
	}

	config, secrets, err := configure(func(string) (string, bool) { return "amqp://u:pw@h", true })
	if config != (brokerConfig{"amqp://u:pw@h"}) || !cmp.Equal(secrets, []string{"pw"}) || err != nil {
		t.Errorf("got %v, %q, %v", config, secrets, err)
	}
}

func TestRegistryCopiesItsPrototypes(t *testing.T) {
	prototype := &linesConfig{Untagged: make(chan int)}
	reg := topology.NewRegistry()
	reg.AddSpout(prototype)
	reg.AddSpout(queueConfig{})
	plan, err := topology.Compile(mustParse(t, "name: n\nspouts: {a: {type: lines, path: '-'}, b: {type: lines}}"), reg)
	if err != nil {
		t.Fatal(err)
	}
	for ref, path := range map[string]string{"a": "-", "b": ""} {
		config, _, err := plan.Component(ref).Spout.Configure(os.LookupEnv)
		if got := *config.(*linesConfig); got != (linesConfig{path, prototype.Untagged}) || err != nil {
			t.Errorf("%s: got %+v, %v", ref, got, err)
		}
	}
	if listed := reg.Spouts(); prototype.Path != "" || len(listed) != 2 || listed[0].SpoutInfo().Type != "lines" {
		t.Errorf("the prototype is %+v and the list %v", prototype, listed)
	}
}

type clashingConfig struct {
	logConfig
	Timeout time.Duration `gale:"timeout"`
}

func TestRegistryPanicsOnMistakes(t *testing.T) {
	for want, add := range map[string]func(){
		"added twice":           func() { registry().AddBolt(logConfig{}) },
		`the setting "timeout"`: func() { topology.NewRegistry().AddBolt(clashingConfig{}) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got, _ := recover().(string); !strings.Contains(got, want) {
					t.Errorf("got %q", got)
				}
			}()
			add()
		})
	}
}

func TestMermaid(t *testing.T) {
	plan := mustCompile(t, notify)
	plan.Component("inbox").Title = "<b>`a`</b>\n#1; é"
	want := `flowchart LR
    c_inbox(["#60;b#62;#96;a#96;#60;#47;b#62; #35;1#59; é<br/>queue"])
    c_route["route<br/>filter ×2"]
    c_sms["Text #34;them#34;<br/>sms"]
    c_end["end<br/>log"]
    c_inbox -->|"shuffle"| c_route
    c_route -->|"sms, fields by body.to"| c_sms
    c_route -->|"email, local_or_shuffle"| c_end
    c_sms -.->|"error, global"| c_end
`
	if diff := cmp.Diff(want, plan.Mermaid()); diff != "" {
		t.Error(diff)
	}
}

const chained = `
name: n
spouts:
  a: {type: ports, streams: {default: [id], any: null}, until: {records: 5, idle: 2s, caught_up: true}}
  b: {type: lines, after: a.end}
  c: {type: lines, after: route}
bolts:
  route:
    type: filter
    inputs: [a, a.end, b]
    routes: [{stream: all, when: '.source.a.id // .source.a.records // .source.b.body.x // .["source"].x'}]
    checks: [.source.a.reason, {js: context.source.b?.body}]
  open: {type: filter, inputs: [a, a.any], routes: [{stream: all, when: .source.a.whatever}]}
`

func TestUntilAfterAndChecks(t *testing.T) {
	plan := mustCompile(t, chained)
	a := plan.Component("a")
	got := []any{a.Spout.Until, a.Streams[2], plan.Component("b").Spout.After, plan.Component("c").Spout.After, len(plan.Component("route").Bolt.Checks)}
	want := []any{
		topology.Until{Records: 5, Idle: 2 * time.Second, CaughtUp: true}, topology.Stream{Name: "end", Fields: []string{"records", "reason"}},
		topology.Port{Component: "a", Stream: "end"}, topology.Port{Component: "route"}, 2,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if graph, edges := plan.Mermaid(), "    c_a -.->|\"after end\"| c_b\n    c_route -.->|\"after\"| c_c\n"; !strings.Contains(graph, edges) {
		t.Errorf("the graph lacks\n%s\nIt is\n%s", edges, graph)
	}
}

func TestAWrittenMaxPendingIsNeverRaised(t *testing.T) {
	for settings, want := range map[string]int{"": 20000, ", max_pending: 16384": 0} {
		plan := mustCompile(t, "name: t\nspouts: {in: {type: lines"+settings+"}}")
		if got := plan.Component("in").Spout.QuickPending; got != want {
			t.Errorf("with %q, QuickPending is %d, want %d", settings, got, want)
		}
	}
}

func TestTasksOfOneTopologyAreBounded(t *testing.T) {
	bolts := func(n int, settings string) (text string) {
		for i := range n {
			text += "\n  b" + strconv.Itoa(i) + ": {parallelism: 1000, " + settings + "}"
		}
		return "name: t\nintegrations: {g: {type: gateway, url: x}}\nbolts:" + text
	}
	mustCompile(t, bolts(10, "type: sms, integration: g, to: x, concurrency: 20"))
	for text, want := range map[string]string{
		bolts(11, "type: log"): `bolt "b10" brings the topology to more than 10000 tasks`,
		bolts(1, "type: sms, integration: g, to: x, concurrency: 201"): `bolt "b0" brings the topology to more than 200000 tries at once`,
	} {
		if _, err := compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
