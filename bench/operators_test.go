//go:build linux

package bench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/topology/value"
)

var padding = strings.Repeat("x", 150)

// operators gives three of them much state, and then a tenth of it. Each workload writes its
// input of some lines, and returns how many rows must come out, numbered from 0.
func operators(t testing.TB) {
	for _, w := range []struct {
		topology, what string
		lines          int
		write          func(s *site, lines int) (rows int)
	}{
		{"timers", "Waiting timers", 1_000_000, writeWaiting},
		{"match", "Events of one key in a match", 100_000, writeNeighbours},
		{"table", "Rows of a table", 5_000_000, writeTable},
	} {
		var stateMiB float64
		sized := func(lines, memoryMiB int) entrant {
			return entrant{fmt.Sprintf("%s, %s, in %d MiB", w.topology, whole(float64(lines)), memoryMiB), func() measure {
				s := newSite(t)
				defer s.remove("data", "input.jsonl")
				s.setenv("GALE_CACHE", s.path("cache"))
				s.setenv("GALE_STATE_MEMORY", fmt.Sprint(memoryMiB, "MiB"))
				defer s.verifyNumbered(w.write(s, lines))
				p := s.run(w.topology, true)
				stateMiB = max(stateMiB, p.peakStateMiB())
				return p.wait(lines)
			}}
		}
		// With a tenth of the memory too, the short run has the same part of its state on disk.
		lines := size(t, w.lines)
		short, long := sized(lines/10, 26), sized(lines, 256)
		contest(t, w.what, sized(lines/10, 256), short, long).ratio("CPU a line", cpu, long.name, short.name)
		if measuring(t) {
			fmt.Printf("  its state took at most %.0f MiB of memory\n", stateMiB)
		}
	}
}

var stateMemorySeries = regexp.MustCompile(`(?m)^gale_state_memory_bytes\S* (\S+)$`)

// peakStateMiB follows the memory of a process's one bolt with state, until the process ends.
func (p *process) peakStateMiB() (peak float64) {
	for url := p.printed(`serving /metrics.*"(http://.*?)"`)[0] + "/metrics"; ; time.Sleep(200 * time.Millisecond) {
		response, err := http.Get(url)
		if err != nil {
			return peak
		}
		page, _ := io.ReadAll(response.Body) // it may be ending
		check(p.t, response.Body.Close())
		if found := stateMemorySeries.FindSubmatch(page); found != nil {
			bytes, _ := strconv.ParseFloat(string(found[1]), 64)
			peak = max(peak, bytes/(1<<20))
		}
	}
}

// writeWaiting has all lines due at one time, by which they have been read with time to spare.
func writeWaiting(s *site, lines int) int {
	s.gale() // which may take long to build
	at := time.Now().Add(time.Duration(lines) * 25 * time.Microsecond).UnixMilli()
	s.writeLines("input.jsonl", lines, func(w io.Writer, n int) { fmt.Fprintf(w, `{"n":%d,"at":%d,"text":%q}`, n, at, padding) })
	return lines
}

func writeNeighbours(s *site, lines int) int {
	s.writeLines("input.jsonl", lines, func(w io.Writer, n int) {
		fmt.Fprintf(w, `{"n":%d,"key":"hot","even":%t,"at":%d,"text":%q}`, n, n%2 == 0, 1_700_000_000_000+100*n, padding)
	})
	return lines - 1
}

func writeTable(s *site, lines int) int {
	s.writeLines("input.jsonl", lines, func(w io.Writer, n int) { fmt.Fprintf(w, `{"n":%d,"key":"user-%[1]d","text":%q}`, n, padding) })
	order := rand.New(rand.NewPCG(1, 2)).Perm(lines / 10)
	s.writeLines("lookups.jsonl", len(order), func(w io.Writer, i int) { fmt.Fprintf(w, `{"key":"user-%d"}`, 10*order[i]) })
	return len(order)
}

func (s *site) writeLines(name string, lines int, write func(w io.Writer, n int)) {
	f, err := os.Create(s.path(name))
	check(s.t, err)
	w := bufio.NewWriter(f)
	for n := range lines {
		write(w, n)
		_ = w.WriteByte('\n') // Flush reports it
	}
	check(s.t, errors.Join(w.Flush(), f.Close()))
}

// verifyNumbered checks that the output has each number below rows once.
func (s *site) verifyNumbered(rows int) {
	seen, count := make([]bool, rows), 0
	s.eachLine("out.jsonl", func(line []byte) {
		n, ok := value.Trusted(string(line)).Get("n").Int()
		if !ok || n < 0 || n >= int64(rows) || seen[n] {
			s.t.Fatalf("the row %s is wrong or repeated", line)
		}
		seen[n] = true
		count++
	})
	if count != rows {
		s.t.Fatalf("%d rows of %d have come", count, rows)
	}
}
