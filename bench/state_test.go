//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
)

func countInState(t testing.TB) {
	s, lines := newSite(t), size(t, 1_000_000)
	s.writeInput(lines)
	count := func(name string) entrant {
		return entrant{name, func() measure {
			defer s.verifyCounts(lines, name == "running")
			return s.run(name, true).wait(lines)
		}}
	}
	contest(t, "Count by key, in state", entrant{"route", func() measure {
		defer s.verifyRoute(lines)
		return s.run("route", true).wait(lines)
	}}, count("count"), count("window"), count("running")).ratio("rate", rate, "count", "route")
}

// Each key is written this often, so that what is stored shows the snapshots at work.
const writesPerKey = 5

// recovery fills a state, kills the process, and times others that load it.
func recovery(t testing.TB) {
	for _, keys := range []int{size(t, 100_000), size(t, 1_000_000)} {
		s := newSite(t)
		filled := s.runUntil(writesPerKey*keys, `gale_tuples_acked_total{component="lines",topology="keys"}`, func(w io.Writer) {
			for i := range writesPerKey * keys {
				fmt.Fprintf(w, "\"user-%08d\"\n", i%keys)
			}
		})
		stored := sizeOf(t, s.path("data"))
		r := contest(t, fmt.Sprintf("Recovery of %s keys", whole(float64(keys))), entrant{synced, func() measure {
			return s.runUntil(keys, `gale_state_entries{component="count",topology="keys"}`, func(io.Writer) {})
		}})
		if loaded, ok := r[synced]; ok {
			fmt.Printf("  in %.2f s; filling took %.0f MiB at its peak, and stored %.0f MiB\n", float64(keys)/loaded.rate, filled.memory, float64(stored)/(1<<20))
		}
	}
}

// runUntil feeds gale's standard input, and kills it once a series has reached n.
func (s *site) runUntil(n int, series string, feed func(io.Writer)) measure {
	command := exec.Command(s.gale(), "run", s.topology("keys", true), "--data", s.path("data"))
	stdin, err := command.StdinPipe()
	check(s.t, err)
	p, w := s.launch(command), bufio.NewWriter(stdin)
	feed(w)
	check(s.t, w.Flush())
	url, line := p.printed(`serving /metrics.*"(http://.*?)"`)[0], fmt.Appendf(nil, "%s %g\n", series, float64(n))
	p.await(string(line), func() bool {
		response, err := http.Get(url + "/metrics")
		check(s.t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		return err == nil && bytes.Contains(page, line)
	})
	p.kill()
	return measureOf(n, p.ended.Sub(p.began), p.used())
}

func sizeOf(t testing.TB, dir string) (size int64) {
	check(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}
