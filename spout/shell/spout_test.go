//go:build unix

package shell_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/testrun"
	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newSite returns a topology in which the spout p runs a program, whose messages go to the file out. In the
// program, HERE stands for the site's folder.
func newSite(t *testing.T, file, code, settings string) (*testrun.Site, string) {
	t.Helper()
	t.Parallel()
	s, interpreter := testrun.New(t, cmd.Builtins()), "python3"
	if strings.HasSuffix(file, ".js") {
		interpreter = "node"
	}
	s.Write(file, strings.ReplaceAll(code, "HERE", s.Dir))
	return s, fmt.Sprintf("spouts:\n  p: {type: shell, command: [%s, %s], files: [%[2]s], %s, %s}\nbolts:\n  out: {type: file, inputs: [p], path: out}\n",
		interpreter, file, testservice.InstalledMultilang(t).Env(), settings)
}

func rows(n int) []string { return testrun.Numbered(`{"n":%d}`, n) }

func TestLinesAreMessagesUntilTheProgramExits(t *testing.T) {
	s, topology := newSite(t, "p.py", `for n in range(5000): print('{"n":%d}' % n)
print('\noops\n[1]\n{"n":5000}', end='')`, "protocol: jsonl")
	s.Run(topology)
	s.WantLines("out", rows(5001)...)
	s.WantDead(`"line":"oops".*only for the protocol`, `"line":"\[1\]".*a message is a JSON object`)
}

func TestAProgramThatFailsIsStartedAgain(t *testing.T) {
	s, topology := newSite(t, "p.py", `import os, sys
if not os.path.exists("HERE/ready"): sys.exit("not ready")
print('{"n":0}')`, "protocol: jsonl")
	s.Start(topology)
	s.AwaitStatus("p", "says why it waits", func(c worker.ComponentStatus) bool { return strings.Contains(c.Unhealthy, "not ready") })
	s.Write("ready", "")
	s.AwaitLines("out", 1)
}

func TestAStopTakesEveryLineThatWasPrinted(t *testing.T) {
	s, topology := newSite(t, "p.py", `import signal
stopped, n = [], 0
signal.signal(signal.SIGTERM, lambda *_: stopped.append(1))
while not stopped:
  print('{"n":%d}' % n)
  n += 1
print(n, file=open("HERE/count", "w"))`, "protocol: jsonl")
	stop := s.Start(topology)
	s.AwaitLines("out", 1000)
	stop()
	if got, want := fmt.Sprint(len(s.Lines("out"))), strings.Join(s.Lines("count"), ""); got != want {
		t.Errorf("%s of %s lines arrived", got, want)
	}
}

func TestEachClientHearsOfEachAck(t *testing.T) {
	for name, program := range map[string][2]string{
		"pystorm, reliable": {"p.py", `import pystorm
class P(pystorm.spout.ReliableSpout):
  n = 0
  def next_tuple(self):
    if self.n < 300: self.emit([self.n], tup_id=self.n)
    self.n += 1
  def ack(self, id):
    super().ack(id)
    print(repr(id), file=open("HERE/acks", "a"))
P().run()`},
		"storm.py": {"p.py", `import storm
class P(storm.Spout):
  n = 0
  def nextTuple(self):
    if self.n < 300: storm.emit([self.n], id=self.n)
    self.n += 1
  def ack(self, id): print(repr(id), file=open("HERE/acks", "a"))
P().run()`},
		"storm.js": {"p.js", `const storm = require('storm'), p = new storm.Spout()
let n = 0
p.nextTuple = done => { if (n < 300) p.emit({tuple: [n], id: n++}, ids => {}); done() }
p.ack = (id, done) => { require('fs').appendFileSync('HERE/acks', JSON.stringify(id) + '\n'); done() }
p.activate = p.deactivate = done => done()
p.run()`},
	} {
		t.Run(name, func(t *testing.T) {
			s, topology := newSite(t, program[0], program[1], "streams: {default: [n]}")
			stop := s.Start(topology)
			s.AwaitLines("acks", 300)
			stop()
			s.WantLines("out", rows(300)...)
			s.WantLinesInAnyOrder("acks", testrun.Numbered("%d", 300)...)
		})
	}
}

func TestWhatARunDoesNotTakeIsFailed(t *testing.T) {
	s, topology := newSite(t, "p.py", `import pystorm
class P(pystorm.Spout):
  numbers = iter(range(5))
  def next_tuple(self):
    for n in self.numbers: self.emit([n], tup_id="id%d" % n)
  def ack(self, id): print("ack", id, file=open("HERE/heard", "a"))
  def fail(self, id): print("fail", id, file=open("HERE/heard", "a"))
  def deactivate(self): print("deactivate", file=open("HERE/heard", "a"))
P().run()`, "streams: {default: [n]}, until: {records: 2}")
	s.Run(topology)
	s.WantLines("out", rows(2)...)
	s.WantLines("heard", "ack id0", "ack id1", "fail id2", "fail id3", "fail id4", "deactivate")
}

func TestAHungSpoutIsStartedAgain(t *testing.T) {
	s, topology := newSite(t, "p.py", `import os, time, pystorm
class P(pystorm.Spout):
  def next_tuple(self):
    if not os.path.exists("HERE/hung"):
      open("HERE/hung", "w")
      time.sleep(600)
    self.emit([0])
    os._exit(0)
P().run()`, "streams: {default: [n]}, timeout: 2s")
	s.Options.Drain = time.Second
	s.Run(topology)
	s.WantLines("out", rows(1)...)
	s.AwaitLog("wrote nothing for 2s")
}
