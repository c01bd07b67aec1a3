package specdiff_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/galestream/gale/bolt/file"
	httpbolt "github.com/galestream/gale/bolt/http"
	"github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/internal/specdiff"
	httpspout "github.com/galestream/gale/spout/http"
	"github.com/galestream/gale/topology"
)

const base = `name: t
integrations:
  api: {type: http, url: "http://api.test", headers: {A: "${A}", B: "${B}"}}
  idle: {type: http, url: "http://idle.test"}
spouts:
  in: {type: http, listen: "127.0.0.1:1", auth: none}
bolts:
  out: {type: file, inputs: [{from: in, grouping: all}], path: /out, placement: {a: 1.10, b: y}}
  call: {type: http, integration: api, inputs: [in], body: {a: 1, b: 2}}
`

// side is base with replacements, in a program that has the types or has none.
func side(t *testing.T, dir string, types bool, replacements ...string) specdiff.Side {
	t.Helper()
	spec, err := topology.Parse("t.yaml", []byte(strings.NewReplacer(replacements...).Replace(base)))
	if err != nil {
		t.Fatal(err)
	}
	spec.Dir = dir
	reg := topology.NewRegistry()
	reg.AddIntegration(http.Config{})
	reg.AddSpout(httpspout.Config{})
	reg.AddBolt(file.Config{})
	reg.AddBolt(httpbolt.Config{})
	plan, err := topology.Compile(spec, reg)
	if err == nil && !types {
		plan, err = topology.NewRegistry().Adopt(spec, plan.Declarations())
	}
	if err != nil {
		t.Fatal(err)
	}
	return specdiff.Side{Spec: spec, Plan: plan}
}

func between(before, after specdiff.Side) string {
	return strings.Join(specdiff.Between(before, after), "\n")
}

func TestChanges(t *testing.T) {
	const out = "  out: {type: file, inputs: [{from: in, grouping: all}], path: /out, placement: {a: 1.10, b: y}}\n"
	for _, test := range []struct {
		replace []string
		want    string
	}{
		{[]string{"bolts:", "\n# note\nbolts:"}, ""},
		{[]string{out, "", "b: 2}}\n", "b: 2}}\n" + out}, ""},
		{[]string{"type: http, integration: api", "integration: api, type: http"}, ""},
		{[]string{"a: 1.10, b: y", "b: y, a: 1.10", "from: in, grouping: all", "grouping: all, from: in", `A: "${A}", B: "${B}"`, `B: "${B}", A: "${A}"`}, ""},
		{[]string{"a: 1, b: 2", "b: 2, a: 1"}, `~ bolt call: body: {"a":1,"b":2} -> {"b":2,"a":1}`},
		{[]string{"1.10", "1.1"}, `~ bolt out: placement: {"a":1.10,"b":"y"} -> {"a":1.1,"b":"y"}`},
		{[]string{"  out:", "  sink:"}, "- bolt out\n+ bolt sink (file)"},
		{[]string{"path:", "parallelism: 4, path:"}, "~ bolt out: parallelism: (not set) -> 4"},
		{[]string{"http://api.test", "${URL:-http://b.test}"}, `~ integration api: url: "http://api.test" -> "${URL:-http://b.test}"`},
		{[]string{`, B: "${B}"`, ""}, `~ integration api: headers: {"A":"${A}","B":"${B}"} -> {"A":"${A}"}`},
		{[]string{"/out", "/" + strings.Repeat("é", 100) + "x"}, `~ bolt out: path: "/out" -> "/` + strings.Repeat("é", 59) + "…"},
	} {
		if got := between(side(t, "/a", true), side(t, "/a", true, test.replace...)); got != test.want {
			t.Errorf("with %q: got %q, want %q", test.replace, got, test.want)
		}
	}
}

func TestNoSecretIsShown(t *testing.T) {
	for _, replace := range [][]string{
		{`"${A}"`, `"31337"`}, {`"${A}"`, `31337`}, {`"${A}"`, `"31337\"<"`},
		{`"${A}"`, `"${A:-31337}"`}, {`"${A}"`, `"${A:-${B:-31337}}"`}, {`"${A}"`, `"${A}:31337"`},
		{"api.test", "u:31337@api.test"}, {"api.test", "api.test?key=31337"}, {"api.test", "u:31337@${HOST}"},
		{"http://api.test", "${URL:-http://u:31337@api.test}"},
		{"idle.test", "u:31337@idle.test"}, {`idle.test"`, `idle.test", auth: {bearer: 31337}`},
		{`api.test"`, `api.test", auth: {basic: {username: u, password: "${P:-31337}"}}`},
		{"auth: none", `auth: {bearer: "${T:-31337}"}`}, {"auth: none", "auth: {github: 31337}"},
	} {
		for _, known := range []string{"types", "no types", "no plan"} {
			plain, secret := side(t, "/a", known == "types"), side(t, "/a", known == "types", replace...)
			if known == "no plan" {
				plain.Plan, secret.Plan = nil, nil
			}
			got := between(plain, secret) + between(secret, plain) + between(specdiff.Side{Spec: &topology.Spec{}}, secret)
			if strings.Contains(got, "31337") || !strings.Contains(got, "(hidden)") {
				t.Errorf("with %s and %q: %s", known, replace, got)
			}
		}
	}
}

func TestMovedFolderMattersOnlyForRelativePaths(t *testing.T) {
	const moved = "~ bolt out: path: starts from /b, not /a"
	for path, want := range map[string]string{
		"/out": "", `"-"`: "", `"${D:-/d}/out"`: "", `"/d/${NAME}"`: "",
		"out": moved, `"${D:-d}/out"`: moved, `"${D}/out"`: moved, `"d/${NAME}"`: moved,
	} {
		if got := between(side(t, "/a", true, "/out", path), side(t, "/b", true, "/out", path)); got != want {
			t.Errorf("with the path %s: got %s", path, cmp.Or(got, "no change"))
		}
	}
	if got := between(side(t, "/a", false), side(t, "/b", false)); !strings.Contains(got, "bolt out: any relative path starts from /b") {
		t.Errorf("without the types: %q", got)
	}
}
