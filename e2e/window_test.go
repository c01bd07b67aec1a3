//go:build unix

package e2e

import (
	"testing"
)

func TestAWindowByStartFindsNoRowOfTheOneBeforeItLate(t *testing.T) {
	s := newSite(t)
	s.write("t.yaml", `name: t
spouts: {in: {type: http}}
bolts:
  running: {type: window, inputs: [in], size: 1h, time: .body.at, emit: each, aggregate: {n: {count: .}}}
  by_start: {type: window, inputs: [running], size: 1m, time: .start, aggregate: {n: {max: .n}}}
  sliding: {type: window, inputs: [in], size: 1d, slide: 1h, time: .body.at, aggregate: {n: {count: .}}}
  by_end: {type: window, inputs: [sliding], size: 1m, time: .end, aggregate: {n: {max: .n}}}
`)
	s.write("t_test.yaml", `cases:
  one waits for the final row, and the other does not wait a day:
    steps:
      - given: {in: [{body: {at: "2030-01-01T00:00:00Z"}}]}
      - wait: 10m
      - given: {in: [{body: {at: "2030-01-01T00:10:00Z"}}]}
      - wait: 1h
    end: false
    expect: {streams: {by_start: [{n: 2}], by_end: [{n: 2}]}}
`)
	s.run(0, "test", "t.yaml")
}

func TestOpenWindowsAreReadFromARunAndFromTheStore(t *testing.T) {
	s := newSite(t)
	s.write("in.jsonl", `{"user":"ada","at":"2026-03-28T23:30:00Z"}`+"\n"+`{"user":"ada","at":"2026-03-29T21:30:00Z"}`+"\n")
	s.write("t.yaml", `name: t
spouts:
  in: {type: file, path: in.jsonl}
  never: {type: cron, schedule: "@every 1000h"}
bolts:
  days:
    type: window
    inputs: [in, never]
    key: .body.user
    size: 2d
    slide: 1d
    timezone: Europe/Berlin
    time: .body.at
    lag: 36500d
    emit: each
    aggregate: {times: {distinct: .body.at}}
  out: {type: file, inputs: [days], path: out.txt}
`)
	const want = `{"key":"ada","value":[` +
		`{"key":"ada","start":"2026-03-28T00:00:00+01:00","end":"2026-03-30T00:00:00+02:00","final":false,"times":2},` +
		`{"key":"ada","start":"2026-03-29T00:00:00+01:00","end":"2026-03-31T00:00:00+02:00","final":false,"times":2}]}` + "\n"
	gale := s.start("run", "t.yaml")
	s.awaitLines("out.txt", 2)
	running := s.run(0, "state", "t/days", "ada")
	gale.terminate()
	if stored := s.run(0, "state", "t/days"); running != want || stored != want {
		t.Errorf("the run gives %sand the store %sbut want %s", running, stored, want)
	}
}
