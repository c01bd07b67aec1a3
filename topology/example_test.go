package topology_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/topologytest"
)

// The configs here stand for those in the packages under spout, bolt and integration.
func ExampleBuilder() {
	b := topology.NewBuilder("notify")
	b.SetIntegration("broker", brokerConfig{URL: "${AMQP_URL}"})
	b.SetSpout("inbox", queueConfig{Queue: "notifications"}).Integration("broker").MaxPending(100)
	b.SetBolt("route", filterConfig{Routes: []route{
		{Stream: "email", When: expr.JQ(`.body | startswith("Email:")`)},
		{Stream: "sms"},
	}}).Parallelism(2).ShuffleGrouping("inbox")
	b.SetBolt("audit", logConfig{}).LocalOrShuffleGrouping("route", "email")

	plan, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan.Mermaid())
	// Output:
	// flowchart LR
	//     c_inbox(["inbox<br/>queue"])
	//     c_route["route<br/>filter ×2"]
	//     c_audit["audit<br/>log"]
	//     c_inbox -->|"shuffle"| c_route
	//     c_route -->|"email, local_or_shuffle"| c_audit
}

func ExampleFunc() {
	route := topology.Func(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		if text, _ := t.Get("body").Text(); strings.HasPrefix(text, "Email:") {
			out.Forward("email")
		} else {
			out.Forward("sms")
		}
		return nil
	}, topology.Stream{Name: "email", Passes: true}, topology.Stream{Name: "sms", Passes: true})

	// A program gives route to Builder.SetBolt. Here it runs on its own.
	ctx := context.Background()
	bolt, err := route.Open(ctx, &topology.Task{})
	if err != nil {
		log.Fatal(err)
	}
	for _, outcome := range topologytest.Execute(ctx, bolt, `{"body":"Email: hello"}`, `{"body":"hello"}`) {
		fmt.Println(outcome.Emitted[0].Stream, outcome.Emitted[0].Fields)
	}
	// Output:
	// email {"body":"Email: hello"}
	// sms {"body":"hello"}
}

func ExampleParse() {
	spec, err := topology.Parse("audit.yaml", []byte(`
name: audit
spouts:
  events: {type: lines, path: events.jsonl}
bolts:
  show: {type: log, inputs: [events], parallelism: 4}
`))
	if err != nil {
		log.Fatal(err)
	}
	reg := topology.NewRegistry()
	reg.AddSpout(&linesConfig{})
	reg.AddBolt(logConfig{})
	plan, err := topology.Compile(spec, reg)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range plan.Components {
		fmt.Println(c.Ref, c.Type, c.Parallelism)
	}
	// Output:
	// events lines 1
	// show log 4
}

func ExampleErrors() {
	spec, err := topology.Parse("notify.yaml", []byte(`name: notify
spouts:
  inbox: {type: lines, pth: inbox.jsonl}
bolts:
  route: {type: filter, inputs: [inbox], routes: [{stream: email}, {stream: sms}]}
  sms: {type: log, inputs: [route.SMS]}
`))
	if err != nil {
		log.Fatal(err)
	}
	_, err = topology.Compile(spec, registry())
	fmt.Println(err)
	// Output:
	// notify.yaml:3:24: spout "inbox": pth: unknown setting; did you mean "path"?
	// notify.yaml:6:29: bolt "sms" reads stream "SMS" of "route", which declares "email" and "sms"; did you mean "sms"?
}
