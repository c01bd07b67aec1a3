package file_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/galestream/gale/spout/file"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func BenchmarkJSONLines(b *testing.B) {
	benchmark(b, topology.FormatJSON, "", `{"id":1234567,"customer":"c-0042","total":19.99,"body":"EMAIL `+strings.Repeat("x", 135)+"\"}\n")
}

func BenchmarkCSV(b *testing.B) {
	benchmark(b, file.FormatCSV, "id,customer,total,body\n", `1234567,c-0042,19.99,"EMAIL `+strings.Repeat("x", 170)+"\"\n")
}

// benchmark times one line, with its share of opening and acknowledging.
func benchmark(b *testing.B, format topology.Format, header, line string) {
	config := file.Config{Path: filepath.Join(b.TempDir(), "input"), Format: format}
	check(b, os.WriteFile(config.Path, []byte(header+strings.Repeat(line, 100_000)), 0o600))
	buf, done := make([]topology.Message, 256), make([]uint64, 0, 8192)
	b.SetBytes(int64(len(line)))
	b.ReportAllocs()
	b.ResetTimer()
	for left := b.N; left > 0; done = done[:0] {
		task := topologytest.NewTask(b, nil)
		task.Log, task.MaxPending = zap.NewNop(), config.SpoutInfo().MaxPending
		spout, err := config.Open(b.Context(), task)
		check(b, err)
		for left > 0 {
			n, err := spout.Next(b.Context(), buf)
			if errors.Is(err, io.EOF) {
				break
			}
			check(b, errors.Join(err, buf[0].Err))
			for _, m := range buf[:n] {
				done = append(done, m.Ref)
			}
			if left -= n; len(done) >= 4096 {
				check(b, spout.Ack(b.Context(), done))
				done = done[:0]
			}
		}
		check(b, spout.Close())
	}
}
