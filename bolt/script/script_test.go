package script_test

import (
	"strings"
	"testing"

	"github.com/galestream/gale/bolt/script"
	"github.com/galestream/gale/topology"
	runner "github.com/galestream/gale/topology/script"
	"github.com/galestream/gale/topology/topologytest"
)

func TestExampleInTheReference(t *testing.T) {
	config := topologytest.Config[script.Config](t, `{"streams": {"email": ["to", "text"], "sms": ["to", "text"]}}`)
	_, source, _ := strings.Cut(config.BoltInfo().Doc, "script: |\n")
	source, _, _ = strings.Cut(source, "```")
	task := topologytest.NewTask(t, nil)
	bolt, err := runner.Wrap(topologytest.OpenBolt(t, config, task), &topology.Component{Streams: config.Streams(), Bolt: &topology.BoltPlan{
		Info: config.BoltInfo(), Script: &topology.Script{File: "route.js", Line: 1, Source: source},
	}}, false, task)
	if err != nil {
		t.Fatal(err)
	}
	got := topologytest.Execute(t.Context(), bolt, `{"body":{"to":"a@example.com","text":"hi"}}`, `{"body":{"to":"555"}}`, `{"body":{"to":"555","text":""}}`)
	for i, want := range map[int]string{0: `email {"to":"a@example.com","text":"hi"}`, 2: `sms {"to":"555","text":""}`} {
		if e := got[i].Emitted; len(e) != 1 || e[0].Stream+" "+e[0].Fields.JSON() != want {
			t.Errorf("tuple %d: got %+v, want %s", i, got[i], want)
		}
	}
	if err := got[1].Err; err == nil || !strings.Contains(err.Error(), `route.js:3: TypeError: context.emit: the field "text"`) {
		t.Errorf("a missing field gave %v", err)
	}
}
