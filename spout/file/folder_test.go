package file_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/testrun"
)

type site struct {
	*testrun.Site
	t *testing.T
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{testrun.New(t, cmd.Builtins()), t}
}

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// pack returns text as a file of that name holds it.
func (s site) pack(name, text string) string {
	var packed bytes.Buffer
	switch {
	case strings.HasSuffix(name, ".gz"):
		w := gzip.NewWriter(&packed)
		_, err := w.Write([]byte(text))
		s.check(errors.Join(err, w.Close()))
	case strings.HasSuffix(name, ".zst"):
		w, err := zstd.NewWriter(&packed)
		s.check(err)
		_, err = w.Write([]byte(text))
		s.check(errors.Join(err, w.Close()))
	default:
		return text
	}
	return packed.String()
}

func (s site) add(name, text string) {
	file, err := os.OpenFile(s.Path(name), os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
	s.check(err)
	_, err = file.WriteString(text)
	s.check(errors.Join(err, file.Close()))
}

func copying(settings string) string {
	return "spouts: {in: {type: file, " + settings + "}}\nbolts: {out: {type: file, path: out, inputs: [in], format: text, value: '{{ .body }}'}}"
}

func TestFilesAsPeopleSaveThemReadAlikePlainOrPacked(t *testing.T) {
	s := newSite(t)
	var want []string
	for i, text := range []string{
		"a,b\n1,é\n", "\uFEFFa,b\r\n1,é\r\n", "a;b\n\n1;é", "a\tb\r1\té\r", "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x00\xe9\x00",
	} {
		for _, extension := range []string{"", ".gz", ".zst"} {
			name := fmt.Sprintf("in/%d/x.csv%s", i, extension)
			s.Write(name, s.pack(name, text))
			want = append(want, `{"a":"1","b":"é"}`)
		}
	}
	s.Write("in/0/.hidden.csv", "a\nhidden\n")
	s.Run(copying("path: in/**/*.csv*, format: csv"))
	s.WantLines("out", want...)
	s.WantDead()
}

func TestABadFileIsOneDeadLetter(t *testing.T) {
	s := newSite(t)
	s.Write("in/1.gz", "plain text\n")
	s.Write("in/2.gz", s.pack(".gz", strings.Repeat("x", 100<<20)+"\nafter\n"))
	s.Write("in/3", "last\n")
	s.Run(copying("path: in/*, format: text"))
	s.WantLines("out", "after", "last")
	s.WantDead(`1\.gz`, "limit")
}

func TestAFileThatIsStillBeingCopiedIsReadToItsEnd(t *testing.T) {
	s := newSite(t)
	lines := testrun.Numbered("line %d", 50_000)
	packed := s.pack(".gz", strings.Join(lines, "\n"))
	s.Write("in/a.gz", packed[:len(packed)/2])
	s.Start(copying("path: in/*, format: text, follow: true"))
	s.Write("in/b", "other\n")
	s.AwaitLines("out", 1)
	s.add("in/a.gz", packed[len(packed)/2:])
	s.AwaitLines("out", len(lines)+1)
	s.WantLinesInAnyOrder("out", append(lines, "other")...)
	s.WantDead()
}

func TestFollowingThroughRotations(t *testing.T) {
	rotations := map[string]func(site){
		"rename": func(s site) { s.check(os.Rename(s.Path("app.log"), s.Path("app.log.1"))) },
		"copy and truncate": func(s site) {
			text, err := os.ReadFile(s.Path("app.log"))
			s.check(err)
			s.Write("app.log.1", string(text))
			s.check(os.Truncate(s.Path("app.log"), 0))
		},
	}
	for name, rotate := range rotations {
		for _, stopped := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", while stopped: ", stopped), func(t *testing.T) {
				s, text := newSite(t), copying("path: app.log, format: text, follow: true")
				s.Write("app.log", "one\ntw")
				stop := s.Start(text)
				s.AwaitLines("out", 1)
				s.add("app.log", "o\n")
				s.AwaitLines("out", 2)
				if stopped {
					stop()
				}
				s.add("app.log", "three\n")
				rotate(s)
				s.add("app.log", "four, which is longer than all before it\n")
				if stopped {
					stop = s.Start(text)
				}
				s.AwaitLines("out", 4)
				stop()

				stop = s.Start(text)
				s.add("app.log", "five\n")
				s.AwaitLines("out", 5)
				stop()
				s.WantLinesInAnyOrder("out", "one", "two", "three", "four, which is longer than all before it", "five")
			})
		}
	}
}

func TestRotatedFilesThatThePatternMatchesAreNotReadAgain(t *testing.T) {
	s := newSite(t)
	s.Write("app.log", "a\nb\n")
	stop := s.Start(copying("path: app.log*, format: text, follow: true"))
	s.AwaitLines("out", 2)
	s.check(os.Rename(s.Path("app.log"), s.Path("app.log.2")))
	s.Write("app.log", "c\nhalf")
	s.AwaitLines("out", 3)
	s.Write("app.log.2.gz", s.pack(".gz", "a\nb\n"))
	s.check(os.Remove(s.Path("app.log.2")))
	s.Write("app.log.1", "c\nhalf")
	time.Sleep(300 * time.Millisecond) // in which the spout sees the copy
	s.Write("app.log", "")
	s.add("app.log", "d\n")
	s.Write("app.log.z.gz", s.pack(".gz", "settles last\n"))
	s.AwaitLines("out", 5)
	stop()
	s.WantLines("out", "a", "b", "c", "d", "settles last")
}

func TestHalfALineOfARemovedFileIsADeadLetter(t *testing.T) {
	s := newSite(t)
	s.Write("app.log", "a\nhal")
	stop := s.Start(copying("path: app.log, format: text, follow: true"))
	s.AwaitLines("out", 1)
	s.check(os.Remove(s.Path("app.log")))
	s.AwaitLog("half a line")
	stop()
	s.WantLines("out", "a")
	s.WantDead(`"hal"`)
}

func TestAFinishedFileIsNotReadAgain(t *testing.T) {
	s, text := newSite(t), copying("path: in/*.gz, format: text, follow: true")
	s.Write("in/b.gz", s.pack(".gz", "first\n"))
	stop := s.Start(text)
	s.AwaitLines("out", 1)
	stop()
	s.check(os.Rename(s.Path("in/b.gz"), s.Path("in/a.gz")))
	s.Write("in/c.gz", s.pack(".gz", "second\n"))
	stop = s.Start(text)
	s.AwaitLines("out", 2)
	stop()
	s.WantLines("out", "first", "second")
}

func TestFilesThatCoverTheSameTimesAreNotLate(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"in/a", "in/b", "in/c"} {
		s.Write(name, strings.Join(testrun.Numbered(`{"at":"2027-01-01T%02d:00:00Z"}`, 24), "\n"))
	}
	s.Run(`spouts: {in: {type: file, path: in/*}}
bolts:
  hours: {type: window, inputs: [in], time: .body.at, size: 12h, aggregate: {n: {count: .}}}
  out: {type: file, path: out, inputs: [hours], value: "{{ .n }}"}`)
	s.WantLines("out", "36", "36")
}
