//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"
)

// users is the number of keys in the input.
const users = 10_000

var kinds = []string{"email", "sms"}

// kindOf is where a line belongs, in no pattern that a processor could learn.
func kindOf(id int) string {
	mixed := uint64(id) * 0x9e3779b97f4a7c15
	return kinds[(mixed^mixed>>31)*0xbf58476d1ce4e5b9>>63]
}

// appendLine appends a message of about 200 bytes.
func appendLine(dst []byte, id int) []byte {
	return fmt.Appendf(dst, `{"id":%d,"user":"u%d","body":"%s: your order %08d has shipped and should arrive within three working days",`+
		`"ts":%d,"region":"eu-west","priority":%d,"tags":["order","shipping"]}`, id, id%users, kindOf(id), id, 1767225600000+int64(id), id%5)
}

// inputBytes is the size of that many lines.
func inputBytes(lines int) (size int64) {
	var line []byte
	for id := range lines {
		line = appendLine(line[:0], id)
		size += int64(len(line)) + 1
	}
	return size
}

func (s *site) writeInput(lines int) {
	var line []byte
	s.writeLines("input.jsonl", lines, func(w io.Writer, id int) {
		line = appendLine(line[:0], id)
		_, _ = w.Write(line) // writeLines reports it
	})
}

// tally checks that every message arrives once, where it belongs, as it was.
type tally struct {
	t    testing.TB
	seen []bool
	left int
	want []byte
}

func newTally(t testing.TB, messages int) *tally {
	return &tally{t: t, seen: make([]bool, messages), left: messages}
}

func (y *tally) add(kind string, message []byte) {
	_, rest, _ := bytes.Cut(message, []byte(`"id":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	id, err := strconv.Atoi(string(digits))
	if err != nil || id >= len(y.seen) || y.seen[id] || kind != "" && kind != kindOf(id) {
		y.t.Fatalf("%s got %q, which is repeated or belongs elsewhere", kind, message)
	}
	if y.want = appendLine(y.want[:0], id); !bytes.Equal(message, y.want) && !sameBody(message, y.want) {
		y.t.Fatalf("%s got %q for %q", kind, message, y.want)
	}
	y.seen[id] = true
	y.left--
}

// sameBody is for a decision in jq, which adds the member route and sorts the others.
func sameBody(got, want []byte) bool {
	start := bytes.Index(want, []byte(`"body"`))
	return bytes.Contains(got, []byte(`"route":`)) && bytes.Contains(got, want[start:bytes.Index(want, []byte(`"ts"`))])
}

func (y *tally) wantAll() {
	if y.left > 0 {
		y.t.Fatalf("%d of %d messages never arrived", y.left, len(y.seen))
	}
}

func (s *site) eachLine(name string, use func([]byte)) {
	f, err := os.Open(s.path(name))
	check(s.t, err)
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		use(lines.Bytes())
	}
	check(s.t, lines.Err())
}

// wrote reports whether these files have reached a size together.
func (s *site) wrote(size int64, names ...string) func() bool {
	return func() bool {
		var sum int64
		for _, name := range names {
			if info, err := os.Stat(s.path(name + ".jsonl")); err == nil {
				sum += info.Size()
			}
		}
		return sum >= size
	}
}

// verifyRoute checks the two files, and removes what the run left.
func (s *site) verifyRoute(lines int) {
	y := newTally(s.t, lines)
	for _, kind := range kinds {
		s.eachLine(kind+".jsonl", func(line []byte) { y.add(kind, line) })
	}
	y.wantAll()
	s.remove("data", "email.jsonl", "sms.jsonl")
}

func (s *site) verifyCopy(lines int) {
	y := newTally(s.t, lines)
	s.eachLine("all.jsonl", func(line []byte) { y.add("", line) })
	y.wantAll()
	s.remove("data", "all.jsonl")
}

// verifyCounts checks that each user's rows come to its lines. If running, each must be one more than the last.
func (s *site) verifyCounts(lines int, running bool) {
	counts := map[string]int{}
	s.eachLine("counts.jsonl", func(line []byte) {
		var row struct {
			Key string
			N   int
		}
		check(s.t, json.Unmarshal(line, &row))
		if running {
			row.N -= counts[row.Key]
		}
		if counts[row.Key] += row.N; running && row.N != 1 {
			s.t.Fatalf("counts.jsonl has %q out of place", line)
		}
	})
	for user := range min(users, lines) {
		if got, want := counts[fmt.Sprint("u", user)], (lines-user+users-1)/users; got != want {
			s.t.Fatalf("user %d has a count of %d, not %d", user, got, want)
		}
	}
	s.remove("data", "counts.jsonl")
}
