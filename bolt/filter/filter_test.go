package filter_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/galestream/gale/bolt/filter"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

const routes = `{"stream":"large","when":".n > 500"}, {"stream":"odd","when":".n % 2 == 1"}, {"stream":"large","when":".gold"}`

func TestRouting(t *testing.T) {
	tuples := []string{`{"n": 501, "price":1.10}`, `{"n":1,"gold":true}`, `{"n":null}`, `{"n":2,"gold":0}`, `{"n":2}`}
	for settings, want := range map[string][]string{
		`{"routes":[` + routes + `]}`:                    {"large", "odd", "failed", "large", "dropped"},
		`{"routes":[` + routes + `, {"stream":"rest"}]}`: {"large", "odd", "failed", "large", "rest"},
	} {
		bolt := topologytest.OpenBolt(t, topologytest.Config[filter.Config](t, settings), topologytest.NewTask(t, nil))
		var got []string
		for i, o := range topologytest.Execute(t.Context(), bolt, tuples...) {
			if o.Dropped {
				got = append(got, "dropped")
			}
			if o.Err != nil && topology.Classify(o.Err).Kind == topology.KindPermanent && strings.Contains(o.Err.Error(), ".n % 2") {
				got = append(got, "failed")
			}
			for _, e := range o.Emitted {
				if got = append(got, e.Stream); !e.Forwarded || e.Fields.JSON() != tuples[i] {
					t.Errorf("%s became %s", tuples[i], e.Fields)
				}
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestEachStreamIsDeclaredOnce(t *testing.T) {
	got := topologytest.Config[filter.Config](t, `{"routes":[`+routes+`]}`).Streams()
	if want := []topology.Stream{{Name: "large", Passes: true}, {Name: "odd", Passes: true}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`{"routes":[]}`:                                "routes: must not be empty",
		`{"routes":[{"when":".a"}]}`:                   "routes.0.stream: is required",
		`{"routes":[{"stream":"a","when":".a |"}]}`:    "routes.0.when: jq `.a |`",
		`{"routes":[{"stream":"all"},` + routes + `]}`: `routes.0: a route without "when"`,
	} {
		_, problems := setting.Decode(value.MustParse(settings), new(filter.Config), setting.Options{})
		if len(problems) != 1 || !strings.HasPrefix(problems.Error(), want) {
			t.Errorf("%s: got %q, want %q", settings, problems, want)
		}
	}
}
