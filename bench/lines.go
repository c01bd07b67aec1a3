//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// users is the number of keys in the input.
const users = 10_000

// input yields each line, of about 200 bytes, with the output that it belongs in.
func input(lines int) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		random := rand.New(rand.NewPCG(1, 1))
		var line []byte
		for i := range lines {
			kind := []string{"email", "sms"}[random.IntN(2)]
			line = fmt.Appendf(line[:0], `{"id":%d,"user":"u%d","body":"%s: your order %08d has shipped and should arrive within three working days",`+
				`"ts":%d,"region":"eu-west","priority":%d,"tags":["order","shipping"]}`+"\n", i, i%users, kind, i, 1767225600000+int64(i), i%5)
			if !yield(kind, line) {
				return
			}
		}
	}
}

func writeInput(dir string, lines int) error {
	f, err := os.Create(filepath.Join(dir, "input.jsonl"))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	for _, line := range input(lines) {
		_, _ = w.Write(line) // Flush reports it
	}
	return errors.Join(w.Flush(), f.Sync(), f.Close())
}

// verifyRoute checks that each output has exactly its lines, in order.
func verifyRoute(dir string, lines int) error {
	outputs := map[string]*bufio.Reader{}
	for _, kind := range []string{"email", "sms"} {
		f, err := os.Open(filepath.Join(dir, kind+".jsonl"))
		if err != nil {
			return err
		}
		defer f.Close()
		outputs[kind] = bufio.NewReader(f)
	}
	for kind, want := range input(lines) {
		if got, _ := outputs[kind].ReadSlice('\n'); !bytes.Equal(got, want) {
			return fmt.Errorf("%s.jsonl has %q where %q belongs", kind, got, want)
		}
	}
	for kind, output := range outputs {
		if extra, _ := output.ReadSlice('\n'); len(extra) > 0 {
			return fmt.Errorf("%s.jsonl goes on with %q", kind, extra)
		}
	}
	return nil
}

// verifyTotals checks that the counts of each user add up to its lines.
func verifyTotals(dir string, lines int) error {
	return verifyCounts(dir, lines, func(sofar, n int) (int, bool) { return sofar + n, true })
}

// verifyRunning checks that each user's count goes up by one, as far as its lines.
func verifyRunning(dir string, lines int) error {
	return verifyCounts(dir, lines, func(sofar, n int) (int, bool) { return n, n == sofar+1 })
}

func verifyCounts(dir string, lines int, next func(sofar, n int) (int, bool)) error {
	data, err := os.ReadFile(filepath.Join(dir, "counts.jsonl"))
	if err != nil {
		return err
	}
	counts := map[string]int{}
	for line := range bytes.Lines(data) {
		var row struct {
			Key string
			N   int
		}
		ok := json.Unmarshal(line, &row) == nil
		if ok {
			counts[row.Key], ok = next(counts[row.Key], row.N)
		}
		if !ok {
			return fmt.Errorf("counts.jsonl has %q out of place", line)
		}
	}
	for user := range min(users, lines) {
		if got, want := counts[fmt.Sprint("u", user)], (lines-user+users-1)/users; got != want {
			return fmt.Errorf("user %d has a count of %d, not %d", user, got, want)
		}
	}
	return nil
}
