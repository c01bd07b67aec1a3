package setting_test

import (
	"flag"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

func TestEncodeLeavesZeroFieldsOut(t *testing.T) {
	got := setting.Encode(&config{
		Shared: Shared{"eu"}, Sync: new(false), Wait: time.Hour, Limit: 3 << 20,
		Headers: map[string]string{"b": "", "a": "${A}"}, Proxy: &login{}, Word: word{"w"},
	})
	if want := `{"zone":"eu","sync":false,"wait":"1h","limit":"3MiB","headers":{"a":"${A}","b":""},"proxy":{},"word":"w"}`; got.JSON() != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestNotANumberIsRefused(t *testing.T) {
	if _, _, problems := setting.DecodeCopy(value.Null, config{Ratio: math.NaN()}, setting.Options{}); len(problems) != 1 {
		t.Errorf("got %q", problems)
	}
}

func TestEncodeThenDecodeRoundTrips(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	text := rapid.String().Filter(func(s string) bool { return !strings.Contains(s, "${") })
	user := rapid.Custom(func(t *rapid.T) login {
		return login{"u" + text.Draw(t, "user"), text.Draw(t, "password"), rapid.Int8Min(1).Draw(t, "tries")}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := config{
			Name: text.Draw(t, "name"), Mode: rapid.SampledFrom([]string{"fast", "safe"}).Draw(t, "mode"),
			Sync: new(rapid.Bool().Draw(t, "sync")), Count: rapid.IntRange(0, 5000).Draw(t, "count"),
			Serial: rapid.Uint64().Draw(t, "serial"), Ratio: rapid.Float64().Draw(t, "ratio"),
			Wait:    time.Duration(rapid.Int64Min(1).Draw(t, "wait")),
			Limit:   setting.Size(rapid.Int64Range(0, 1024).Draw(t, "limit") << rapid.IntRange(0, 20).Draw(t, "unit")),
			Codes:   rapid.SliceOf(rapid.Int()).Draw(t, "codes"),
			Headers: rapid.MapOf(rapid.String(), text).Draw(t, "headers"),
			Login:   user.Draw(t, "login"), Proxy: rapid.Ptr(user, true).Draw(t, "proxy"), Users: rapid.SliceOf(user).Draw(t, "users"),
			Word:  word{rapid.StringMatching(`[a-z]*`).Draw(t, "word")},
			Extra: value.Array(value.String(rapid.String().Draw(t, "extra"))),
		}
		got, _, problems := setting.DecodeCopy(setting.Encode(want), config{}, setting.Options{Env: env})
		if diff := cmp.Diff(want, got, sameSpelling); diff != "" || problems != nil {
			t.Fatalf("problems %v\n%s", problems, diff)
		}
	})
}

func TestDescribe(t *testing.T) {
	type tree struct {
		Mode  string          `gale:"mode,required" enum:"a,b" doc:"Which."`
		Wait  *time.Duration  `gale:"wait" default:"1s" min:"1ms" max:"1h"`
		Words map[string]word `gale:"words,secret"`
		Trees []tree          `gale:"trees"`
		Go    func()
	}
	want := []setting.Field{
		{Name: "mode", Doc: "Which.", Required: true, Enum: []string{"a", "b"}, Type: setting.Type{Kind: setting.KindString, Name: "string"}},
		{Name: "wait", Default: "1s", Min: "1ms", Max: "1h", Type: setting.Type{Kind: setting.KindDuration, Name: "duration"}},
		{Name: "words", Secret: true, Type: setting.Type{Kind: setting.KindMap, Name: "map of word", Elem: &setting.Type{Kind: setting.KindCustom, Name: "word"}}},
		{Name: "trees", Type: setting.Type{Kind: setting.KindList, Name: "list of object", Elem: &setting.Type{Kind: setting.KindObject, Name: "object"}}},
	}
	if diff := cmp.Diff(want, setting.Describe(&tree{})); diff != "" {
		t.Error(diff)
	}
}
