package file

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "out.jsonl") }

func configure(t *testing.T, path, settings string) Config {
	return topologytest.Config[Config](t, value.MustParse(settings).With("path", value.String(path)).JSON())
}

func open(t *testing.T, path, settings string) *bolt {
	return topologytest.OpenBolt(t, configure(t, path, settings), topologytest.NewTask(t, nil)).(*bolt)
}

func openStdout(t *testing.T, w io.Writer) topology.Bolt {
	task := topologytest.NewTask(t, nil)
	task.Stdout = w
	return topologytest.OpenBolt(t, configure(t, "-", `{}`), task)
}

// send runs one batch, and checks its outcomes: a letter a tuple, for done,
// permanent, retry or unavailable.
func send(t *testing.T, b topology.Bolt, want string, tuples ...string) {
	t.Helper()
	got, errs := "", []error{}
	for _, o := range topologytest.Execute(t.Context(), b, tuples...) {
		if o.Err == nil {
			got += "d"
		} else {
			got, errs = got+string("pru"[topology.Classify(o.Err).Kind]), append(errs, o.Err)
		}
	}
	if got != want {
		t.Errorf("the outcomes are %s, want %s: %v", got, want, errs)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got := read(t, path); got != want {
		t.Errorf("the file holds %q, want %q", got, want)
	}
}

// scribble appends as a program that takes no lock does.
func scribble(t *testing.T, path, text string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	defer f.Close()
	_, err = f.WriteString(text)
	must(t, err)
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		settings       string
		tuples         []string
		outcomes, want string
	}{
		{`{}`, []string{`{"z":1.10, "a":"\n"}`, "{\n}"}, "dd", `{"z":1.10, "a":"\n"}` + "\n{}\n"},
		{`{"value":"{{ .a }}"}`, []string{`{"a":"x\ny"}`, `{}`}, "dd", `"x\ny"` + "\nnull\n"},
		{`{"value":{"jq":".a + 1"},"sync":false}`, []string{`{"a":1}`, `{"a":""}`, `{"a":2}`}, "dpd", "2\n3\n"},
		{`{"format":"text"}`, []string{`{"a":1}`}, "d", `{"a":1}` + "\n"},
		{`{"format":"text","value":"{{ .a }}, {{ .a }}\n"}`, []string{`{"a":1}`, `{"a":"\n"}`}, "dp", "1, 1\n"},
		{
			`{"format":"text","value":"{{ .a }}"}`,
			[]string{`{"a":"\"é"}`, `{"a":""}`, `{"a":{"$bytes":"AP8="}}`, `{"a":"x\r\n"}`, `{}`, `{"a":"x\ny"}`, `{"a":"x\ry"}`, `{"a":"x\n\n"}`},
			"ddddpppp", "\"é\n\n\x00\xff\nx\r\n",
		},
	} {
		path := filepath.Join(t.TempDir(), "new", "folders", "out")
		send(t, open(t, path, c.settings), c.outcomes, c.tuples...)
		wantFile(t, path, c.want)
	}
}

func TestBadPaths(t *testing.T) {
	file := tempPath(t)
	scribble(t, file, "")
	for _, path := range []string{filepath.Dir(file), filepath.Join(file, "below")} {
		if _, err := configure(t, path, `{}`).Open(t.Context(), topologytest.NewTask(t, nil)); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}

const writers, batches, perBatch = 4, 25, 40

// writeRecords sends one writer's share, in lines that are longer than a page.
func writeRecords(t *testing.T, b topology.Bolt, writer int) {
	for batch := range batches {
		var tuples []string
		for n := batch * perBatch; n < (batch+1)*perBatch; n++ {
			tuples = append(tuples, fmt.Sprintf(`{"writer":%d,"n":%d,"pad":"%s"}`, writer, n, strings.Repeat("x", n%7*900)))
		}
		send(t, b, strings.Repeat("d", perBatch), tuples...)
	}
}

func writeTogether(t *testing.T, open func() topology.Bolt) {
	var wg sync.WaitGroup
	for writer := range writers {
		b := open()
		wg.Go(func() { writeRecords(t, b, writer) })
	}
	wg.Wait()
}

// wantRecords checks that text is each writer's records, whole, once and in order.
func wantRecords(t *testing.T, text string) {
	t.Helper()
	next := make([]int64, writers)
	for line := range strings.Lines(text) {
		record, err := value.Parse([]byte(line))
		writer, _ := record.Get("writer").Int()
		if n, _ := record.Get("n").Int(); err != nil || n != next[writer] {
			t.Fatalf("after %v records comes %.60q (%v)", next, line, err)
		}
		next[writer]++
	}
	if slices.Min(next) != batches*perBatch {
		t.Errorf("the writers have %v records", next)
	}
}

func TestFourTasksAppendAfterHalfALine(t *testing.T) {
	path := tempPath(t)
	const before = "{\"whole\":1}\n{\"hal"
	scribble(t, path, before)
	writeTogether(t, func() topology.Bolt { return open(t, path, `{}`) })
	records, kept := strings.CutPrefix(read(t, path), before+"\n")
	if !kept {
		t.Fatalf("the file starts with %.60q", records)
	}
	wantRecords(t, records)
}

func TestAnotherProgramsHalfLineIsEnded(t *testing.T) {
	path := tempPath(t)
	b := open(t, path, `{}`)
	send(t, b, "d", `{"n":1}`)
	scribble(t, path, `{"hal`)
	send(t, b, "d", `{"n":2}`)
	wantFile(t, path, "{\"n\":1}\n{\"hal\n{\"n\":2}\n")
}

func TestTasksShareStdout(t *testing.T) {
	var out bytes.Buffer
	writeTogether(t, func() topology.Bolt { return openStdout(t, &out) })
	wantRecords(t, out.String())
}

func TestNullDevice(t *testing.T) { send(t, open(t, os.DevNull, `{}`), "d", `{}`) }

func TestLargeTuplesAreWrittenInTurns(t *testing.T) {
	path := tempPath(t)
	b := open(t, path, `{"sync":false}`)
	disk := meddle(b)
	large := `{"a":"` + strings.Repeat("x", 3<<20) + `"}`
	send(t, b, "ddd", large, large, large)
	if disk.calls != "ww" || read(t, path) != strings.Repeat(large+"\n", 3) {
		t.Errorf("the calls are %s, and the file has %d bytes", disk.calls, len(read(t, path)))
	}
}
