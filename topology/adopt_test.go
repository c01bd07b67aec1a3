package topology_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// adopt hands a plan to other types, by way of JSON.
func adopt(t *testing.T, types topology.Types, plan *topology.Plan) (*topology.Plan, error) {
	t.Helper()
	type stored struct {
		Spec     *topology.Spec
		Declared map[string]topology.Declaration
	}
	var got stored
	data, err := json.Marshal(stored{plan.Spec, plan.Declarations()})
	if err == nil {
		err = json.Unmarshal(data, &got)
	}
	if err != nil {
		t.Fatal(err)
	}
	return types.Adopt(got.Spec, got.Declared)
}

func TestRegistryAdoptsAPlanWithoutItsTypes(t *testing.T) {
	some := topology.NewRegistry()
	some.AddBolt(smsConfig{})
	want := mustCompile(t, notify)
	got, err := adopt(t, some, want)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.Declarations(), got.Declarations()) + cmp.Diff(want.Mermaid(), got.Mermaid()); diff != "" {
		t.Error(diff)
	}
	_, _, spout := got.Component("inbox").Spout.Configure(nil)
	_, _, absent := got.Component("route").Bolt.Configure(nil)
	_, _, present := got.Component("sms").Bolt.Configure(nil)
	_, _, integration := got.Component("sms").Integration.Configure(nil)
	if diff := cmp.Diff(`this program has no spout type "queue"; this program has no bolt type "filter"; <nil>; this program has no integration type "gateway"`,
		fmt.Sprintf("%v; %v; %v; %v", spout, absent, present, integration)); diff != "" {
		t.Error(diff)
	}
}

// program builds two spouts and two bolts in an order. Each bolt reads both spouts,
// one of them by a function that gives the bolt's number.
func program(t *testing.T, name string, order ...int) (*topology.Builder, *topology.Plan) {
	t.Helper()
	b := topology.NewBuilder(name)
	for _, n := range order {
		b.SetSpout(fmt.Sprint("in", n), &linesConfig{Untagged: make(chan int, n)})
		bolt := b.SetBolt(fmt.Sprint("out", n), logConfig{}).Parallelism(order[0])
		for _, from := range order {
			if from == 1 {
				bolt.CustomGrouping("in1", func(value.Value, int) []int { return []int{n} })
			} else {
				bolt.ShuffleGrouping(fmt.Sprint("in", from))
			}
		}
	}
	plan, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return b, plan
}

func TestBuilderAdoptsItsOwnTopologyInAnyOrder(t *testing.T) {
	b, _ := program(t, "n", 1, 2)
	_, submitted := program(t, "n", 2, 1)
	got, err := adopt(t, b, submitted)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(submitted.Mermaid(), got.Mermaid()); diff != "" {
		t.Error(diff)
	}
	for n := 1; n <= 2; n++ {
		config, _, _ := got.Component(fmt.Sprint("in", n)).Spout.Configure(nil)
		out := got.Component(fmt.Sprint("out", n))
		if cap(config.(*linesConfig).Untagged) != n || out.Parallelism != 2 || out.Bolt.Inputs[1].Grouping.Choose(value.Null, 3)[0] != n {
			t.Errorf("the components numbered %d have the code or the settings of others", n)
		}
	}
}

func TestBuilderRefusesAnotherTopology(t *testing.T) {
	b, retyped := program(t, "n", 1, 2)
	retyped.Spec.Bolts[0].Settings = retyped.Spec.Bolts[0].Settings.With("type", value.String("other"))
	_, renamed := program(t, "other", 1, 2)
	_, fewer := program(t, "n", 1)
	_, others := program(t, "n", 1, 3)
	for _, plan := range []*topology.Plan{retyped, renamed, fewer, others} {
		if _, err := adopt(t, b, plan); err == nil || !strings.Contains(err.Error(), `only its own topology "n"`) {
			t.Errorf("got %v", err)
		}
	}
}
