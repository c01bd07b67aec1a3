//go:build unix

package shell_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/testrun"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

func TestEachClientPassesTuplesOn(t *testing.T) {
	for name, program := range map[string]func(site) string{
		"pystorm": func(s site) string { return s.pystorm("Bolt", "def process(self, t): self.emit([t.values.n])") },
		"storm.py, basic": func(s site) string {
			return s.program("p.py", "import storm\nclass P(storm.BasicBolt):\n  def process(self, t): storm.emit(t.values)\nP().run()") + ", streams: {default: [n]}"
		},
		"storm.py, with an emit that has no anchor and follows the ack": func(s site) string {
			return s.program("p.py", "import storm\nclass P(storm.Bolt):\n  def process(self, t):\n    storm.ack(t)\n    storm.emit(t.values)\nP().run()") + ", streams: {default: [n]}"
		},
		"storm.js": func(s site) string {
			return s.program("p.js", `const storm = require('storm')
const p = new storm.BasicBolt()
p.process = (t, done) => { p.emit({tuple: t.values, anchorTupleId: t.id}, ids => p.log('sent to ' + ids)); done() }
p.run()`) + ", streams: {default: [n]}"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 2000)
			result := s.Run(through(program(s)))
			s.WantLinesInAnyOrder("out", rows(2000)...)
			if p := result.Status.Component("p"); p.Acked != 2000 || s.Logged("started again|cannot run") > 0 {
				t.Errorf("%+v", p)
			}
		})
	}
}

const batcher = `def process_batch(self, key, tuples):
  self.emit([[t.values.n for t in tuples]])`

// batched returns the rows of the input that the lists in the file out hold.
func (s site) batched() (all []string) {
	for _, line := range s.Lines("out") {
		for _, n := range value.MustParse(line).Get("n").Elements() {
			all = append(all, fmt.Sprintf(`{"n":%s}`, n))
		}
	}
	return all
}

func TestABatchingBoltGetsManyTuplesOfOneKey(t *testing.T) {
	for _, ticks := range []string{"tick: 200ms", "conf: {topology.tick.tuple.freq.secs: 0.2}"} {
		t.Run(ticks, func(t *testing.T) {
			s := newSite(t, 3000)
			s.Run(through(s.pystorm("BatchingBolt", batcher) + ", inputs: [{from: in, fields: [n.none]}], " + ticks))
			if got := s.batched(); !slices.Equal(got, rows(3000)) || len(s.Lines("out")) > 100 {
				t.Errorf("%d tuples came in %d batches", len(got), len(s.Lines("out")))
			}
		})
	}
}

func TestADrainLetsABatchingBoltFinish(t *testing.T) {
	s := newSite(t, 100)
	stop := s.Start(through(s.pystorm("BatchingBolt", batcher) + ", tick: 1h"))
	s.AwaitStatus("p", "holds all", func(c worker.ComponentStatus) bool { return c.Running == 100 })
	stop()
	if got := s.batched(); !slices.Equal(got, rows(100)) {
		t.Errorf("%d tuples came", len(got))
	}
}

func TestTuplesThatAChildNeverFinishesAreParked(t *testing.T) {
	s := newSite(t, 10)
	s.Options.Drain = time.Second
	stop := s.Start(through(s.pystorm("Bolt", "auto_ack = False\ndef process(self, t): self.emit([-1])")))
	s.AwaitStatus("p", "holds all", func(c worker.ComponentStatus) bool { return c.Running == 10 })
	stop()
	s.Run(through(s.pystorm("Bolt", "def process(self, t): self.emit(t.values)")))
	s.WantLines("out", rows(10)...)
}

func TestASourceWaitsForARowWithSeveralAnchors(t *testing.T) {
	s := newSite(t, 3)
	stop := s.Start(source + "  p: {" + s.pystorm("Bolt", `auto_ack, held = False, []
def process(self, t):
  self.held.append(t)
  if len(self.held) == 3:
    self.emit([3], anchors=self.held[1:])
    for t in self.held: self.ack(t)`) + ", inputs: [in]}\n  slow: {" +
		s.program("slow.py", fmt.Sprintf("import os, sys, time\nfor _ in sys.stdin:\n  while not os.path.exists(%q): time.sleep(0.01)\n  print('null')", s.Path("go"))) +
		", protocol: jsonl, inputs: [p]}\n")
	s.AwaitStatus("p", "has finished all", func(c worker.ComponentStatus) bool { return c.Acked == 3 })
	s.AwaitStatus("file", "has its first line acknowledged, and no other", func(c worker.ComponentStatus) bool { return c.Acked == 1 && c.Pending == 2 })
	s.Write("go", "")
	stop()
}

func TestTheLastTickGivesTotals(t *testing.T) {
	s := newSite(t, 500)
	s.Run(through(s.pystorm("Bolt", "count = 0\ndef process(self, t): self.count += 1\ndef process_tick(self, t): self.emit([self.count])") + ", tick: 1h"))
	s.WantLines("out", `{"n":500}`)
}

func TestAKeyKeepsItsOrderThroughLateAcksAndAFail(t *testing.T) {
	s := newSite(t, 40)
	s.Run(through(s.pystorm("Bolt", `auto_ack, held, failed = False, [], False
def process(self, t):
  self.held.append(t)
  self.emit(t.values)
  if self.failed: self.ack(t)
  elif len(self.held) == 40:
    for t in reversed(self.held): (self.fail if t.values.n == 7 else self.ack)(t)
    self.failed = True`) + ", inputs: [{from: in, fields: [n.none]}], retry: {backoff: 10ms}"))
	s.WantLines("out", rows(40)...)
}

func TestAnExceptionIsRetriedAndThenADeadLetter(t *testing.T) {
	s := newSite(t, 200)
	s.Run(through(s.pystorm("Bolt", "def process(self, t):\n  self.emit(t.values)\n  1 / (t.values.n - 100)") + ", retry: {attempts: 2, backoff: 10ms}"))
	s.WantLinesInAnyOrder("out", rows(200, 100)...)
	s.WantDead(`"n":100.*the program failed the tuple.*ZeroDivisionError.*attempt 2`)
	s.AwaitLog(`error the program reports an error.*`)
}

func TestAMultilangTupleThatBreaksItsChildIsOneDeadLetter(t *testing.T) {
	const write = "self.serializer.output_stream.write(%s); self.serializer.output_stream.flush()"
	for name, test := range map[string]struct{ code, reason, settings string }{
		"an exit":           {code: `os._exit(3)`, reason: `exit status 3`},
		"a hang":            {code: `time.sleep(600)`, reason: `wrote nothing for 2s.*heartbeat`, settings: ", timeout: 2s"},
		"stray text":        {code: fmt.Sprintf(write, `"hello\n"`), reason: `it wrote "hello"`},
		"a broken frame":    {code: fmt.Sprintf(write, `'{"command": \nend\n'`), reason: `it wrote "{\\"command\\":"`},
		"an unknown id":     {code: `self.ack("99999")`, reason: `it wrote ack for the tuple "99999"`},
		"an unknown anchor": {code: `self.emit([1], anchors=["x"])`, reason: `anchored an emit to the tuple "x"`},
		"too many values":   {code: `self.emit([1, 2])`, reason: `emitted 2 values on the stream "default", which declares 1`},
		"an unknown stream": {code: `self.emit([1], stream="other")`, reason: `"other", which its setting streams does not declare`},
		"an unknown task":   {code: `self.emit([1], direct_task=1)`, reason: `the task 1, which does not read`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 60)
			s.Run(through(s.pystorm("Bolt", "def process(self, t):\n  if t.values.n == 30: "+test.code+"\n  self.emit(t.values)") + test.settings))
			s.WantLines("out", rows(60, 30)...)
			s.WantDead(`"n":30.*` + test.reason)
		})
	}
}

func TestATupleThatKillsABatchIsOneDeadLetter(t *testing.T) {
	s := newSite(t, 50)
	s.Run(through(s.pystorm("BatchingBolt", strings.Replace(batcher, "\n", "\n  if 25 in [t.values.n for t in tuples]: os._exit(1)\n", 1)) + ", tick: 100ms"))
	if got := s.batched(); !slices.Equal(got, rows(50, 25)) {
		t.Errorf("got %v", got)
	}
	s.WantDead(`"n":25.*ended 3 times`)
}

func TestTaskIDsAreThoseOfTheReceivers(t *testing.T) {
	s := newSite(t, 30)
	receiver := s.program("r.py", "import pystorm\nclass R(pystorm.Bolt):\n  def process(self, t): self.emit([t.values.n, self.task_id])\nR().run()") + ", streams: {default: [n, task]}, parallelism: 3"
	s.Run(source + "  p: {" + s.program("p.py", `import pystorm
class P(pystorm.Bolt):
  def initialize(self, conf, context):
    self.direct = sorted(int(id) for id, name in context["task->component"].items() if name.startswith("direct"))
  def process(self, t):
    named = self.direct[t.values.n % len(self.direct)]
    self.emit(t.values, stream="named", direct_task=named)
    for task in self.emit(t.values, need_task_ids=True) + [named]: self.emit([t.values.n, task], stream="told")
P().run()`) + `, inputs: [in], streams: {default: [n], named: [n], told: [n, task]}}
  shuffled: {` + receiver + `, inputs: [p]}
  keyed: {` + receiver + `, inputs: [{from: p, fields: [n]}]}
  direct1: {` + receiver + `, inputs: [{from: p, stream: named, grouping: direct}]}
  direct2: {` + receiver + `, inputs: [{from: p, stream: named, grouping: direct}]}
  told: {type: file, inputs: [p.told], path: told}
  out: {type: file, inputs: [shuffled, keyed, direct1, direct2], path: out}
`)
	if told := s.Lines("told"); len(told) != 90 {
		t.Errorf("the child was told of %d receivers", len(told))
	}
	s.WantLinesInAnyOrder("out", s.Lines("told")...)
}

func TestTheHandshakeAndTheOrderOfValues(t *testing.T) {
	s := newSite(t, 1)
	s.Run(source + `  named: {type: script, inputs: [in], streams: {default: [b, a]}, script: "const processRow = () => ({a: 1, b: 2})"}
  python: {type: script, inputs: [in], streams: {default: [from]}, script: "const processRow = () => ({from: 3})"}
  free: {type: jq, inputs: [in], query: "{y: 4, z: null}"}
  p: {` + s.program("p.py", `import pystorm
class P(pystorm.Bolt):
  def initialize(self, conf, context): self.said = [conf["topology.name"], conf["limit"], context["componentid"], context["source->stream->grouping"]["named"]]
  def process(self, t):
    self.log("at " + t.component, level="warn")
    self.emit([[t.component, list(t.values), getattr(t.values, "_fields", None)] + self.said])
P().run()`) + `, inputs: [{from: named, fields: [a]}, python, free], conf: {limit: 5}, streams: {default: [n]}}
  out: {type: file, inputs: [p], path: out, value: {jq: .n}}
`)
	const said = `,"t",5,"p",{"default":{"type":"FIELDS","fields":["a"]}}]`
	s.Write("out", strings.ReplaceAll(strings.Join(s.Lines("out"), "\n")+"\n", " ", ""))
	s.WantLinesInAnyOrder("out", `["named",[2,1],["b","a"]`+said, `["python",[3],null`+said, `["free",[4,null],null`+said)
	s.AwaitLog(`warn the program says .*text:at free`)
}

func TestAProgramThatSpeaksAnotherProtocolIsToldOfJSONLines(t *testing.T) {
	s := newSite(t, 1)
	s.Start(through(s.program("p.py", "import time\ntime.sleep(600)") + ", timeout: 200ms"))
	s.AwaitStatus("p", "says why it waits", func(c worker.ComponentStatus) bool { return strings.Contains(c.Unhealthy, "set protocol: jsonl") })
}

func TestAScriptCallsABolt(t *testing.T) {
	s := newSite(t, 20)
	s.Run(through(`type: script, script: "const processRow = (_, row) => bolt.withName('same').withParameters(bolt.withName('next').withParameters(row).mono().result).mono().result"`) +
		"  next: {" + s.program("next.py", "import json, sys\nfor line in sys.stdin: print(json.dumps({'n': json.loads(line)['n'] + 100}))") + ", protocol: jsonl}\n" +
		"  same: {" + s.pystorm("Bolt", "def process(self, t): self.emit(t.values)") + "}\n")
	s.WantLines("out", testrun.Numbered(`{"n":%d}`, 120)[100:]...)
}
