//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// input yields each line, of about 200 bytes, with the output that it belongs in.
func input(lines int) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		random := rand.New(rand.NewPCG(1, 1))
		var line []byte
		for i := range lines {
			kind := []string{"email", "sms"}[random.IntN(2)]
			line = fmt.Appendf(line[:0], `{"id":%d,"user":"u%d","body":"%s: your order %08d has shipped and should arrive within three working days",`+
				`"ts":%d,"region":"eu-west","priority":%d,"tags":["order","shipping"]}`+"\n", i, i%100_000, kind, i, 1767225600000+int64(i), i%5)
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

// verify checks that each output has exactly its lines, in order.
func verify(dir string, lines int) error {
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
