package nats_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	client "github.com/nats-io/nats.go"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testrun"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T, lines ...string) (*testservice.Bus, *testrun.Site) {
	t.Parallel()
	s := testrun.New(t, cmd.Builtins())
	s.Write("in", strings.Join(lines, "\n"))
	return testservice.NATS(t), s
}

// sending is a topology with the bolt "it", which has these settings, and any further bolts.
func sending(bus *testservice.Bus, settings string, more ...string) string {
	return fmt.Sprintf("integrations: {bus: {type: nats, url: %q}}\nspouts: {in: {type: file, path: in}}\n"+
		"bolts: {it: {type: nats, integration: bus, inputs: [in], %s}, %s}", bus.URL, settings, strings.Join(more, ", "))
}

func TestMessagesAreStoredAndDataStaysInItsPlace(t *testing.T) {
	bus, s := newSite(t,
		`{"to":"eu","h":{"A":["x",1],"Nats-Rollup":"all","none":null}}`, `{"to":"a.b"}`, `{"to":"a b"}`, `{"to":">"}`, `{"to":""}`,
		`{"to":"x","h":{"A":"1\r\nB: 2"}}`, `{"to":"large","text":"`+strings.Repeat("x", 1<<20)+`"}`, `{"to":"us"}`)
	bus.AddStream(t, "S", "s.>")
	s.Run(sending(bus, `subject: "s.{{ .body.to }}", headers: "{{ .body.h }}", value: "{{ .body | del(.h) }}"`))
	var got []string
	for _, m := range bus.Messages(t, "S") {
		got = append(got, fmt.Sprint(m.Subject, " ", string(m.Data), " ", m.Header))
	}
	const id = `Nats-Msg-Id:\[[0-9a-f]{32}/t/it\]`
	if want := `^\[s.eu {"to":"eu"} map\[A:\[x 1\] ` + id + `\] s.us {"to":"us"} map\[` + id + `\]\]$`; !regexp.MustCompile(want).MatchString(fmt.Sprint(got)) {
		t.Errorf("the stream has %q", got)
	}
	s.WantDead("has a dot", "has a space", "has a wildcard", "empty part", "line break", "maximum payload")
}

func TestTuplesWaitForAStream(t *testing.T) {
	numbers := testrun.Numbered("%d", 3000)
	bus, s := newSite(t, numbers...)
	stop := s.Start(sending(bus, `subject: s, value: "{{ .body }}"`, `other: {type: nats, integration: bus, inputs: [in], subject: s, value: "{{ .body }}"}`))
	s.AwaitLog("no JetStream stream keeps it")
	stream := bus.AddStream(t, "S", "s")
	await.Until(t, "both bolts' messages are stored", func() bool {
		info, err := stream.Info(t.Context())
		return err == nil && info.State.Msgs >= 6000
	})
	stop()
	times := map[string]int{}
	for _, m := range bus.Messages(t, "S") {
		times[string(m.Data)]++
	}
	for _, number := range numbers {
		if times[number] != 2 {
			t.Fatalf("%s is stored %d times", number, times[number])
		}
	}
}

func TestWithoutJetStream(t *testing.T) {
	bus, s := newSite(t, `"a"`, `"b"`)
	heard, err := bus.Conn.SubscribeSync("s")
	check(t, err)
	check(t, bus.Conn.Flush())
	s.Run(sending(bus, `subject: s, jetstream: false, format: text, value: "{{ .body }}"`))
	for _, want := range []string{"a", "b"} {
		if m, err := heard.NextMsg(await.Patience); err != nil || string(m.Data) != want {
			t.Errorf("got %v, %v; want %s", m, err, want)
		}
	}
	s.Start(sending(bus, "subject: forbidden, jetstream: false"))
	s.AwaitLog("(?i)permissions violation")
}

func TestRequestsEmitTheirReplies(t *testing.T) {
	bus, s := newSite(t, "1", "2", "3", "4", "5")
	_, err := bus.Conn.Subscribe("prices", func(m *client.Msg) {
		reply := &client.Msg{Data: fmt.Appendf(nil, `{"price":%s0}`, m.Data)}
		switch string(m.Data) {
		case "2":
			reply.Header = client.Header{"Nats-Service-Error-Code": {"404"}, "Nats-Service-Error": {"no such item"}}
		case "3":
			reply.Data = []byte("<html>")
		case "4":
			reply.Data = nil
		}
		if err := m.RespondMsg(reply); err != nil {
			t.Error(err)
		}
	})
	check(t, err)
	check(t, bus.Conn.Flush())
	s.Run(sending(bus, `subject: prices, request: true, value: "{{ .body }}"`, `out: {type: file, path: out, inputs: [it], value: "{{ [.reply] }}"}`))
	s.WantLines("out", `[{"price":10}]`, "[null]", `[{"price":50}]`)
	s.WantDead("404: no such item", "the reply: ")
}

func TestReservedSubjectsAreOutOfReach(t *testing.T) {
	bus, s := newSite(t, `"gale.default.x"`, `"$JS.API.STREAM.DELETE.S"`, `"s.a"`)
	bus.AddStream(t, "S", "s.>")
	s.WantInvalid(sending(bus, "subject: gale.x"), "allow_reserved")
	s.WantInvalid(sending(bus, "subject: s.a, headers: {Nats-Rollup: all}"), "header for the server")
	s.Run(sending(bus, `subject: "{{ .body }}"`))
	s.WantDead("allow_reserved", "allow_reserved")
	if stored := bus.Messages(t, "S"); len(stored) != 1 {
		t.Errorf("the stream has %d messages", len(stored))
	}
}
