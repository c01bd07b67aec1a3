//go:build linux

package bench

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

const (
	synced   = "Gale, defaults"
	unsynced = "Gale, sync: false"
	bento    = "Bento, tuned"
)

// topology copies one into the site, and returns its path. Unless sync, its files are not synced.
func (s *site) topology(name string, sync bool) string {
	text, err := os.ReadFile("topologies/" + name + ".yaml")
	check(s.t, err)
	if !sync {
		text = bytes.ReplaceAll(text, []byte("{type: file, inputs"), []byte("{type: file, sync: false, inputs"))
	}
	check(s.t, os.WriteFile(s.path(name+".yaml"), text, 0o600))
	return s.path(name + ".yaml")
}

func (s *site) run(topology string, sync bool) *process {
	return s.start(s.gale(), "run", s.topology(topology, sync), "--data", s.path("data"))
}

// bento is the entrant that runs a config in the binary that BENTO names.
func (s *site) bento(config string, watch func(start func() *process) measure) entrant {
	program := os.Getenv("BENTO")
	if program == "" || !measuring(s.t) {
		return entrant{name: bento}
	}
	return entrant{bento, func() measure {
		return watch(func() *process {
			command := exec.Command(program, "-c", "bento/"+config+".yaml")
			command.Env = []string{"GOGC=400"}
			return s.launch(command)
		})
	}}
}

// besideBento returns Gale with and without syncs, and Bento, on the workload of that name.
func (s *site) besideBento(name string, watch func(start func() *process) measure) []entrant {
	return []entrant{
		{unsynced, func() measure { return watch(func() *process { return s.run(name, false) }) }},
		{synced, func() measure { return watch(func() *process { return s.run(name, true) }) }},
		s.bento(name, watch),
	}
}

func routeFile(t testing.TB, name, title string) results {
	s, lines := newSite(t), size(t, 2_000_000)
	s.writeInput(lines)
	return contest(t, title, s.besideBento(name, func(start func() *process) measure {
		defer s.verifyRoute(lines)
		return start().wait(lines)
	})...)
}

func route(t testing.TB) {
	r := routeFile(t, "route", "Route in a filter")
	r.ratio("rate", rate, unsynced, bento)
	r.ratio("memory", memory, unsynced, bento)
}

func routeInJQ(t testing.TB) {
	routeFile(t, "jq", "Route in jq").ratio("rate", rate, unsynced, bento)
}

func routeInScript(t testing.TB) {
	routeFile(t, "script", "Route in a script").ratio("rate", rate, unsynced, bento)
}

func tenFilters(t testing.TB) {
	s, lines := newSite(t), size(t, 2_000_000)
	s.writeInput(lines)
	through := func(name, topology string) entrant {
		return entrant{name, func() measure {
			defer s.verifyCopy(lines)
			return s.run(topology, false).wait(lines)
		}}
	}
	contest(t, "Copy through filters", through("none", "copy"), through("ten", "filters")).ratio("CPU", cpu, "ten", "none")
}

func tenTimes(t testing.TB) {
	sized := func(name string, lines int) entrant {
		s := newSite(t)
		s.writeInput(lines)
		return entrant{name, func() measure {
			defer s.verifyRoute(lines)
			return s.run("route", true).wait(lines)
		}}
	}
	lines := size(t, 1_000_000)
	r := contest(t, "Route, with ten times the input", sized("short", lines), sized("long", 10*lines))
	r.ratio("rate", rate, "long", "short")
	r.ratio("memory", memory, "long", "short")
}
