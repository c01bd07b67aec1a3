package topology_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

func TestBuilderGivesTheSpecOfTheFile(t *testing.T) {
	b := topology.NewBuilder("notify")
	b.SetIntegration("broker", brokerConfig{URL: "${BROKER_URL}"})
	b.SetIntegration("gateway", gatewayConfig{brokerConfig{URL: "${SMS_URL:-http://127.0.0.1:1}"}})
	b.SetSpout("inbox", queueConfig{Queue: "café"}).Integration("broker").MaxPending(100).ID(expr.JQ(".body.id"))
	b.SetBolt("sms", smsConfig{To: "+15005550006", Text: expr.Template("{{ .body }}\nBye\n")}).
		Title(`Text "them"`).Integration("gateway").FieldsGrouping("route", []string{"body.to"}, "sms").
		Placement("role", "sms").DeadLetter(false).Retry(topology.RetryPolicy{Attempts: 3}).
		Timeout(5 * time.Second).Concurrency(2).RateLimit(0.5)
	b.SetBolt("route", filterConfig{[]route{{"email", expr.JQ(`.body | startswith("Email:")`)}, {Stream: "sms"}}}).
		Parallelism(2).ShuffleGrouping("inbox")
	b.SetBolt("end", logConfig{}).LocalOrShuffleGrouping("route", "email").GlobalGrouping("sms", "error")

	want := mustParse(t, notify)
	want.File, want.Dir, want.Positions = "", "", nil
	if diff := cmp.Diff(want, b.Spec(), sameMeaning); diff != "" {
		t.Error(diff)
	}
	plan, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(mustCompile(t, notify).Mermaid(), plan.Mermaid()); diff != "" {
		t.Error(diff)
	}
}

func TestBuilderSetsASpoutsCommonSettings(t *testing.T) {
	b := topology.NewBuilder("n")
	b.SetSpout("in", &linesConfig{}).Title("The lines").Placement("disk", "ssd").Placement("zone", "a").DeadLetter(false)
	b.SetBolt("log", logConfig{}).ShuffleGrouping("in", "default", "error")
	plan, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	if c := plan.Component("in"); c.Title != "The lines" || c.DeadLetter || !cmp.Equal(c.Placement, map[string]string{"disk": "ssd", "zone": "a"}) {
		t.Errorf("got %+v", c)
	}
}

func TestBuilderKeepsWhatOnlyGoCanSay(t *testing.T) {
	failing := func(ref string) topology.BoltConfig {
		return topology.Func(func(context.Context, *topology.Tuple, topology.Emitter) error { return errors.New(ref) })
	}
	channels := map[string]chan int{"one": make(chan int), "two": make(chan int)}
	b := topology.NewBuilder("n")
	reused := &linesConfig{}
	for ref, channel := range channels {
		reused.Untagged = channel
		b.SetSpout(ref, reused)
	}
	b.SetBolt("a", failing("a")).DirectGrouping("one").AllGrouping("two", "default", "error")
	b.SetBolt("b", failing("b")).PartialKeyGrouping("one", []string{"body"}).
		CustomGrouping("two", func(_ value.Value, tasks int) []int { return []int{tasks - 1} })
	plan, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}

	for ref, channel := range channels {
		if config, _, _ := plan.Component(ref).Spout.Configure(os.LookupEnv); config.(*linesConfig).Untagged != channel {
			t.Errorf("spout %s lost its channel", ref)
		}
	}
	var kinds []grouping.Kind
	for _, ref := range []string{"a", "b"} {
		config, _, _ := plan.Component(ref).Bolt.Configure(os.LookupEnv)
		bolt := topologytest.OpenBolt(t, config, topologytest.NewTask(t, nil))
		if err := topologytest.Execute(t.Context(), bolt, `{}`)[0].Err; err == nil || err.Error() != ref {
			t.Errorf("bolt %s ran the function of %v", ref, err)
		}
		for _, in := range plan.Component(ref).Bolt.Inputs {
			kinds = append(kinds, in.Grouping.Kind)
		}
	}
	if diff := cmp.Diff([]grouping.Kind{grouping.Direct, grouping.All, grouping.All, grouping.PartialKey, grouping.Custom}, kinds); diff != "" {
		t.Error(diff)
	}
	if got := plan.Component("b").Bolt.Inputs[1].Grouping.Choose(value.Null, 5); !cmp.Equal(got, []int{4}) {
		t.Errorf("the custom grouping chose %v", got)
	}
}

func TestBuilderErrors(t *testing.T) {
	b := topology.NewBuilder("n")
	b.SetSpout("in", &linesConfig{}).Parallelism(0)
	b.SetBolt("a", logConfig{}).CustomGrouping("in", nil)
	b.SetBolt("a", smsConfig{}).ShuffleGrouping("in")
	_, err := b.Build()
	want := `spout "in": parallelism: must be at least 1, not 0
bolt "a" has a custom grouping with no function
bolt "a" has the same reference as a bolt; each spout and bolt needs its own
bolt "a": to: is required
bolt "a" needs an integration of type gateway; define one under integrations, and name it in the setting integration`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}

	b = topology.NewBuilder("n")
	b.SetSpout("in", nil).MaxPending(1)
	b.SetBolt("a", clashingConfig{}).ShuffleGrouping("in")
	_, err = b.Build()
	want = `spout "in" has no config
bolt "a": the bolt config topology_test.clashingConfig has the setting "timeout", which every bolt has already`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}
