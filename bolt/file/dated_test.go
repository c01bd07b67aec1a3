package file_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/integration/packing"
	"github.com/galestream/gale/internal/testkit/testrun"
)

func writing(s *testrun.Site, settings string, lines ...string) {
	s.Write("in", strings.Join(lines, "\n"))
	s.Run(`spouts: {in: {type: file, path: in}}
bolts: {out: {type: file, inputs: [in], value: "{{ .body }}", ` + settings + "}}")
}

func TestDataCannotLeaveTheFolder(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	writing(s, `path: "out/{{ .body }}/x"`, `"a"`, `".."`, `"../b"`, `"/c"`, `""`, `null`)
	for name, line := range map[string]string{"a": `"a"`, "%2E.": `".."`, "%2E.%2Fb": `"../b"`, "%2Fc": `"/c"`} {
		s.WantLines("out/"+name+"/x", line)
	}
	s.WantDead("empty", "null")
}

func TestMoreFilesThanAreKeptOpen(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	writing(s, `path: "out/{{ .body % 200 }}"`, testrun.Numbered("%d", 400)...)
	s.WantLines("out/0", "0", "200")
	s.WantLines("out/199", "199", "399")
}

func TestCSVFollowsTheFilesHeaderAndStaysText(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	writing(s, "path: out.csv, format: csv", `{"a":"=1+1","b":-5}`, `{"b":"x,\"y\"","a":"@z"}`)
	writing(s, "path: out.csv, format: csv", `{"b":1}`, `{"c":2}`, `3`)
	s.WantLines("out.csv", "a,b", "'=1+1,-5", `'@z,"x,""y"""`, ",1")
	s.WantDead(`"c"`, "object")
}

func TestAPackedFileThatIsNotSoundIsLeftAlone(t *testing.T) {
	text := []byte(strings.Join(testrun.Numbered("%d", 5000), "\n"))
	var foreign bytes.Buffer
	w := gzip.NewWriter(&foreign)
	if _, err := w.Write(text); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	damaged := packing.Zstd.Append(packing.Zstd.Append(nil, text), text)
	damaged[25] ^= 0x04 // within the size of the first block
	for name, content := range map[string]string{"cut.gz": foreign.String(), "damaged.zst": string(damaged)} {
		s := testrun.New(t, cmd.Builtins())
		s.Write(name, content)
		stop := s.Start("spouts: {in: {type: start}}\nbolts: {out: {type: file, inputs: [in], path: " + name + "}}")
		s.AwaitLog("move it away")
		stop()
		if now, err := os.ReadFile(s.Path(name)); err != nil || string(now) != content {
			t.Errorf("%s had %d bytes, and has %d: %v", name, len(content), len(now), err)
		}
	}
}

func TestAFrameThatACrashCutShortIsRemoved(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	writing(s, "path: out.csv.gz, format: csv", `{"a":1}`)
	whole, err := os.ReadFile(s.Path("out.csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	s.Write("out.csv.gz", string(whole)+string(whole[:len(whole)-5]))
	writing(s, "path: out.csv.gz, format: csv", `{"a":2}`)
	whole, _ = os.ReadFile(s.Path("out.csv.gz")) // which the reader would refuse if it were empty
	unpacked, err := gzip.NewReader(strings.NewReader(string(whole)))
	if err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(unpacked); err != nil || string(text) != "a\n1\n2\n" {
		t.Errorf("the file has %q, %v", text, err)
	}
}
