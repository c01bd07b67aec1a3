//go:build linux

package bench

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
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
	const alone = "The bolt alone, from a file to /dev/null"
	s, sentences := withPython(t, "split.py"), size(t, 100_000)
	s.writeLines("frames", sentences+1, func(w io.Writer, id int) {
		if id == 0 {
			fmt.Fprintf(w, "{\"conf\":{},\"context\":{},\"pidDir\":%q}\nend", s.dir)
		} else {
			fmt.Fprintf(w, "{\"id\":\"%d\",\"comp\":\"sentences\",\"stream\":\"default\",\"task\":1,\"tuple\":[\"%s\"]}\nend", id, strings.Repeat(" word123", 10)[1:])
		}
	})
	r := contest(t, "Word count, split by a pystorm bolt", append(s.inMemory("words", size(t, 50_000), sentences, "-XX:+UseParallelGC", "-Xmx512m"),
		entrant{alone, func() measure { // pystorm exits with 2 at the end of its input
			return s.start("sh", "-c", `python3 "$BENCH_SCRIPT" < "$BENCH_DIR/frames" > /dev/null; test $? = 2`).wait(sentences)
		}})...)
	r.ratio("rate", rate, synced, storm)
	r.ratio("rate", rate, synced, alone)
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
