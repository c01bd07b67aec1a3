//go:build unix

package shell_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/testrun"
	"github.com/galestream/gale/worker"
)

func TestEachKindOfAnswer(t *testing.T) {
	s := newSite(t, 7)
	s.Run(through(s.jsonl(`
print(['{"big": 12345678901234567890.10}', '[{"a": 1}, {"a": 2}]', 'null', '{"$error": "no such customer"}',
       '\n{"$stream": "odd", "n": 4}\r', '{"$stream": "lost"}', '[5]'][n])`)+", streams: {default: null, odd: [n]}") +
		"  odd: {type: file, inputs: [p.odd], path: odd}\n")
	s.WantLines("out", `{"big": 12345678901234567890.10}`, `{"a": 1}`, `{"a": 2}`)
	s.WantLines("odd", `{"n":4}`)
	s.WantDead(`"n":3.* no such customer$`, `"n":5.*stream "lost"`, `"n":6.*a tuple is an object`)
}

func TestManyTuplesKeepTheirOrderThroughAScriptAndChecks(t *testing.T) {
	s := newSite(t, 20_000)
	result := s.Run(through(s.jsonl(`print(json.dumps({"m": n}))`) + `, script: "const processRow = (_, row) => ({n: row.m})", checks: [".n != 77"]`))
	s.WantLines("out", rows(20_000, 77)...)
	s.WantDead(`"n":77.*a check failed`)
	if acked := result.Status.Component("p").Acked; acked != 20_000 {
		t.Errorf("it counts %d tuples", acked)
	}
}

func TestATupleThatBreaksItsChildIsOneDeadLetter(t *testing.T) {
	for name, test := range map[string]struct{ code, reason, settings string }{
		"an exception":    {code: `1 / 0`, reason: `ended 3 times on this tuple: python3: it ended with exit status 1; its standard error ends:.*ZeroDivisionError`},
		"a signal":        {code: `os.kill(os.getpid(), 9)`, reason: `signal: killed`},
		"a clean exit":    {code: `sys.exit(0)`, reason: `exit status 0`},
		"a closed pipe":   {code: `os.close(1); time.sleep(600)`, reason: `it closed its standard output`},
		"a hang":          {code: `time.sleep(600)`, reason: `wrote nothing for 2s.*flush its output`, settings: ", timeout: 2s"},
		"stray text":      {code: `print("debugging")`, reason: `it wrote "debugging" to its standard output`},
		"a stray number":  {code: `print(12)`, reason: `it wrote "12".*an answer is an object`},
		"an endless line": {code: `[sys.stdout.write("x" * 65536) for _ in range(10**9)]`, reason: `a line of more than 16 MiB`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 300)
			s.Run(through(s.jsonl("if n == 150: "+test.code+"\nprint(line, end='')") + test.settings))
			s.WantLines("out", rows(300, 150)...)
			s.WantDead(`"n":150.*` + test.reason)
		})
	}
}

func TestABusyChildIsLeftAlone(t *testing.T) {
	s := newSite(t, 30)
	s.Run(through(s.jsonl("time.sleep(0.2)\nprint(line, end='')") + ", timeout: 4s"))
	s.WantLines("out", rows(30)...)
	if s.Logged("started again|cannot run") > 0 {
		t.Error("the child was ended")
	}
}

func TestStandardErrorIsDrainedAndLogged(t *testing.T) {
	s := newSite(t, 20)
	s.Run(through(s.jsonl("print('noise', n, file=sys.stderr)\nsys.stderr.write('x' * 200_000 + '\\n')\nprint(line, end='')")))
	s.WantLines("out", rows(20)...)
	s.AwaitLog(`standard error .*line:noise 0`)
}

func TestTuplesWaitForAProgramThatCannotStart(t *testing.T) {
	s := newSite(t, 500)
	s.Start(through(s.program("p.py", fmt.Sprintf("import sys\nopen(%q)\nfor line in sys.stdin: print(line, end='')", s.Path("model"))) +
		", protocol: jsonl, inputs: [{from: in, grouping: global}], retry: {backoff: 10ms}"))
	s.AwaitStatus("p", "says why it waits", func(c worker.ComponentStatus) bool { return strings.Contains(c.Unhealthy, "FileNotFoundError") })
	s.Write("model", "")
	s.AwaitLines("out", 500)
	s.WantLinesInAnyOrder("out", rows(500)...)
	s.WantDead()
}

func TestAStopRepeatsNothing(t *testing.T) {
	s := newSite(t, 400)
	s.Options.Drain = 4 * time.Second
	topology := through(s.jsonl(fmt.Sprintf("time.sleep(0.01)\nprint(line, end='', file=open(%q, 'a'))\nprint(line, end='')", s.Path("seen"))))
	stop := s.Start(topology)
	s.AwaitLines("out", 5)
	stop()
	if len(s.Lines("out")) == 400 {
		t.Fatal("the stop came too late")
	}
	s.Run(topology)
	s.WantLines("seen", rows(400)...)
	s.WantLines("out", rows(400)...)
}

func TestTheChildGetsOnlyItsOwnVariablesAndFiles(t *testing.T) {
	t.Setenv("WORKER_SECRET", "hidden")
	t.Setenv("LC_TIME", "C")
	t.Run("", func(t *testing.T) {
		s := newSite(t, 1)
		s.Write("lib/deep/model.bin", "\xff\x00\r\n")
		s.Write("lib/__pycache__/stale.pyc", "")
		s.Write("private.txt", "")
		s.Write("run.sh", "#!/bin/sh\nread line\necho \"{\\\"env\\\":\\\"$WORKER_SECRET,$LC_TIME,$OWN\\\",\\\"argument\\\":\\\"$1\\\",\\\"files\\\":\\\"$(find . -type f | sort | xargs)\\\",\\\"model\\\":\\\"$(od -An -tx1 lib/deep/model.bin | xargs)\\\"}\"\ncat\n")
		if err := os.Chmod(s.Path("run.sh"), 0o700); err != nil {
			t.Fatal(err)
		}
		s.Run(through(`type: shell, protocol: jsonl, command: [./run.sh, "$HOME; *"], files: [run.sh, lib], env: {OWN: "${WORKER_SECRET}!"}`))
		s.WantLines("out", `{"env":",C,hidden!","argument":"$HOME; *","files":"./lib/deep/model.bin ./run.sh","model":"ff 00 0d 0a"}`)
	})
}

func TestAMissingProgramStopsTheStart(t *testing.T) {
	s := newSite(t, 1)
	if _, err := s.Try(through("type: shell, command: [no-such-python, x]")); err == nil || !strings.Contains(err.Error(), "no-such-python is not installed") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInTheSettings(t *testing.T) {
	s := newSite(t, 0)
	s.Write("p.py", "")
	s.Write("large", strings.Repeat("x", 16<<20+1))
	outside := testrun.New(t, nil)
	outside.Write("secret", "x")
	if err := os.Symlink(outside.Path("secret"), s.Path("link")); err != nil {
		t.Fatal(err)
	}
	for settings, want := range map[string]string{
		`command: python3 p.py`:                                     `must be a list`,
		`command: [python3, p.py]`:                                  `names p.py.*add files: \[p.py\]`,
		`command: [x], files: [q.py]`:                               `q.py: no such file`,
		`command: [x], files: [../p.py]`:                            `outside the topology's folder`,
		`command: [x], files: [/etc]`:                               `outside the topology's folder`,
		`command: [x], files: [link]`:                               `link.*escapes`,
		`command: [x], files: [large]`:                              `16 MiB`,
		`command: [x], protocol: jsonl, conf: {a: 1}`:               `conf: is for the multilang protocol`,
		`command: [x], concurrency: 2`:                              `many tuples under way already`,
		`command: [x], state: true`:                                 `keeps state, which a bolt of type shell cannot`,
		`command: [x], inputs: [{from: in, grouping: direct}]`:      `"in" is of type script, which names no task`,
		`command: [x], conf: {topology.tick.tuple.freq.secs: soon}`: `not a number of seconds`,
	} {
		s.WantInvalid(through("type: shell, "+settings), want)
	}
}
