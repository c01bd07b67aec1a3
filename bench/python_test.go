//go:build linux

package bench

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/galestream/gale/internal/testkit/testservice"
)

// withPython returns a site whose programs find Python, and one of the scripts in the folder python.
func withPython(t testing.TB, script string) *site {
	s, python := newSite(t), testservice.InstalledMultilang(t)
	path, err := filepath.Abs(filepath.Join("python", script))
	check(t, err)
	s.setenv("PATH", python.Path())
	s.setenv("PYTHONPATH", python.Lib)
	s.setenv("BENCH_SCRIPT", path)
	return s
}

func splitInPython(t testing.TB) {
	contest(t, "Word count, split by a pystorm bolt",
		withPython(t, "split.py").inMemory("words", size(t, 50_000), size(t, 100_000), "-XX:+UseParallelGC", "-Xmx512m")...,
	).ratio("rate", rate, synced, storm)
}

func jsonLines(t testing.TB) {
	const pipe = "The script in a plain pipe"
	s, lines := withPython(t, "body.py"), size(t, 1_000_000)
	s.writeInput(lines)
	s.writeLines("tuples.jsonl", lines, func(w io.Writer, id int) {
		fmt.Fprintf(w, `{"body":%s,"line":%d}`, appendLine(nil, id), id+1) // as the file spout gives them
	})
	contest(t, "A Python script on JSON lines", entrant{synced, func() measure {
		defer s.verifyCopy(lines)
		return s.run("jsonl", true).wait(lines)
	}}, entrant{pipe, func() measure {
		defer s.verifyCopy(lines)
		return s.start("sh", "-c", `cat "$BENCH_DIR/tuples.jsonl" | python3 "$BENCH_SCRIPT" | cat > "$BENCH_DIR/all.jsonl"`).wait(lines)
	}}).ratio("rate", rate, synced, pipe)
}
