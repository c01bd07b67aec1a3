package file

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

func TestRehearsalGivesEachLine(t *testing.T) {
	r := topologytest.Rehearse(t, topologytest.Config[Config](t, `{"path":"-","format":"text","value":"{{ .a }}"}`), nil)
	if outcomes := topologytest.Execute(t.Context(), r, `{"a":"x\ny"}`, `{"a":1}`, `{"a":"\n"}`); !errors.Is(outcomes[0].Err, errLineBreak) {
		t.Errorf("got %v", outcomes[0].Err)
	}
	r.Expect(t, `[{"path":"-","value":"1"}, {"path":"-","value":""}]`)
}

func TestRehearsalNamesTheFileFromTheTopologyAndMakesNone(t *testing.T) {
	spec := &topology.Spec{Dir: t.TempDir()}
	var got value.Value
	bolt, err := Config{Path: filepath.Join(spec.Dir, "out", "a.jsonl")}.Rehearse(spec.Rehearsing(t.Context()), topologytest.NewTask(t, nil), nil,
		func(_ context.Context, _ *topology.Tuple, request value.Value) (value.Value, error) {
			got = request
			return value.Null, nil
		})
	if err != nil {
		t.Fatal(err)
	}
	topologytest.Execute(t.Context(), bolt, `{"n":1}`)
	if want := `{"path":"out/a.jsonl","value":{"n":1}}`; got.JSON() != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if entries, err := os.ReadDir(spec.Dir); err != nil || len(entries) > 0 {
		t.Errorf("the folder has %v (%v)", entries, err)
	}
}
