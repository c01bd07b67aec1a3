//go:build unix

package shell_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/testrun"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site has the input {"n": 0}, {"n": 1} and so on, on the stream in.default.
type site struct {
	*testrun.Site
	env string
}

func newSite(t *testing.T, tuples int) site {
	t.Helper()
	t.Parallel()
	s := site{testrun.New(t, cmd.Builtins()), testservice.InstalledMultilang(t).Env()}
	s.Write("in.jsonl", strings.Join(rows(tuples), "\n"))
	return s
}

// rows returns the first tuples of the input, without some.
func rows(n int, except ...int) []string {
	return slices.DeleteFunc(testrun.Numbered(`{"n":%d}`, n), func(row string) bool {
		return slices.ContainsFunc(except, func(n int) bool { return row == fmt.Sprintf(`{"n":%d}`, n) })
	})
}

// source is the start of a topology, up to the bolt named in.
const source = `spouts: {file: {type: file, path: in.jsonl}}
bolts:
  in: {type: script, inputs: [file], streams: {default: [n]}, script: "const processRow = (_, row) => row.body"}
`

// program writes a file, and returns the settings of a shell bolt that runs it.
func (s site) program(name, code string) string {
	s.Write(name, code)
	interpreter := "python3"
	if strings.HasSuffix(name, ".js") {
		interpreter = "node"
	}
	return fmt.Sprintf("type: shell, command: [%s, %s], files: [%[2]s], %s", interpreter, name, s.env)
}

// through returns a topology that takes the input through one bolt, named p, into the file out.
func through(settings string) string {
	if !strings.Contains(settings, "inputs:") {
		settings += ", inputs: [in]"
	}
	return source + "  p: {" + settings + "}\n  out: {type: file, inputs: [p], path: out}\n"
}

// jsonl returns the settings of a bolt whose Python has a loop with that body, in which the tuple is row and its number n.
func (s site) jsonl(body string) string {
	return s.program("p.py", "import json, os, sys, time\nfor line in sys.stdin:\n  row = json.loads(line)\n  n = row['n']\n  "+
		strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n  ")) + ", protocol: jsonl"
}

// pystorm returns the settings of a bolt that is a class of that base, with that body.
func (s site) pystorm(base, body string) string {
	return s.program("p.py", "import os, sys, time, pystorm\nclass P(pystorm."+base+"):\n  "+
		strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n  ")+"\nP().run()\n") + ", streams: {default: [n]}"
}
