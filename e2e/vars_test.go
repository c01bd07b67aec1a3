//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/testkit/testservice"
)

const varsTopology = `name: t
vars: {stage: dev, tasks: 1, limit: 500}
spouts:
  in: {type: cron, schedule: "* * * * * *"}
bolts:
  it:
    type: jq
    parallelism: ${vars.tasks}
    inputs: [in]
    query: '{limit: $vars.limit}'
    script: "function processRow(n, row, context) { return {...row, stage: context.vars.stage} }"
  out: {type: file, inputs: [it], path: "out-${vars.stage}"}
`

func TestValuesAreCheckedShownAndRolledBack(t *testing.T) {
	f := newFleet(newSite(t), true)
	f.join("a")
	f.write("t.yaml", varsTopology)
	f.write("live.yaml", "\uFEFFstage: live\r\nlimit: 7\r\n")
	for set, want := range map[string]string{"limt=1": `"limt".*"limit"`, "tasks=many": `"tasks" must be a number`} {
		refused := f.start("submit", "t.yaml", "--set", set)
		refused.wait(2)
		refused.logged(want)
	}

	awaitLast := func(want string) {
		t.Helper()
		f.awaitLines("out-live", len(f.lines("out-live"))+1)
		if lines := f.lines("out-live"); lines[len(lines)-1] != want {
			t.Errorf("the last line is %s, want %s", lines[len(lines)-1], want)
		}
	}
	f.run(0, "submit", "t.yaml", "--values", "live.yaml")
	awaitLast(`{"limit":7,"stage":"live"}`)
	wantMatch(t, `limit.*7.*9`, f.run(0, "submit", "t.yaml", "--values", "live.yaml", "--set", "limit=9", "--set", "tasks=3"))
	awaitLast(`{"limit":9,"stage":"live"}`)
	f.run(0, "rollback", "t")
	awaitLast(`{"limit":7,"stage":"live"}`)
}

func TestASecretFromAFileLogsInAndIsHidden(t *testing.T) {
	s, bus := newSite(t), testservice.NATS(t)
	bus.AddStream(t, "S", "s")
	_, address, _ := strings.Cut(bus.URL, "@")
	s.write("password", "open-sesame\n")
	s.write("t.yaml", fmt.Sprintf(`name: t
integrations:
  bus: {type: nats, url: "nats://%s", user: app, password: "${file:%s}"}
spouts:
  in: {type: start}
bolts:
  sent: {type: nats, integration: bus, inputs: [in], subject: s}
  failed: {type: nats, integration: bus, inputs: [in], subject: "${file:%[2]s}.{{ 1 }} x"}
`, address, filepath.Join(s.dir, "password")))
	gale := s.start("run", "t.yaml")
	gale.wait(3)
	output := gale.stdout.String() + gale.stderr.String() + fmt.Sprint(s.dead("t"))
	if wantMatch(t, "has a space", output); strings.Contains(output, "sesame") || len(bus.Messages(t, "S")) != 1 {
		t.Errorf("the stream has %d messages, and the output is %s", len(bus.Messages(t, "S")), output)
	}
}
