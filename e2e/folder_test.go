//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/galestream/gale/internal/testkit/await"
)

const folderTopology = `name: daily
spouts:
  in: {type: file, path: "in/*.csv*", format: csv}
bolts:
  dated: {type: file, inputs: [in], path: "out/{{ .body.day }}.csv.gz", format: csv, value: "{{ .body }}", columns: [id]}
  count: {type: window, inputs: [in], key: .body.day, emit: each, aggregate: {n: {count: .}}}
  counts: {type: file, inputs: [count], path: counts, format: text, value: "{{ .key }} {{ .n }}"}
`

func TestAFolderOfMixedFilesSurvivesKills(t *testing.T) {
	const files, days = 1000, 100
	s, rows := newSite(t), scale(100, 1000)
	check(t, os.Mkdir(filepath.Join(s.dir, "in"), 0o700))
	packer, err := zstd.NewWriter(nil)
	check(t, err)
	var ids []string
	for i := range files {
		text := []byte("id,day\r\n")
		for n := range rows {
			ids = append(ids, fmt.Sprint("r", len(ids)))
			text = fmt.Appendf(text, "%s,day-%d\r\n", ids[len(ids)-1], (i+n/50)%days)
		}
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(text)
		check(t, err)
		check(t, w.Close())
		s.write(fmt.Sprintf("in/%04d.csv%s", i, []string{"", ".gz", ".zst"}[i%3]), string([][]byte{text, zipped.Bytes(), packer.EncodeAll(text, nil)}[i%3]))
	}
	s.write("daily.yaml", folderTopology)

	size := func() int64 {
		info, err := os.Stat(filepath.Join(s.dir, "counts"))
		if err != nil {
			return 0
		}
		return info.Size()
	}
	for range 2 {
		gale, before := s.start("run", "daily.yaml"), size()
		await.Until(t, "more is counted", func() bool { return size() > before+int64(len(ids)) }) // a line has about ten bytes
		gale.kill()
	}
	s.run(0, "run", "daily.yaml")

	var written []string
	for day := range days {
		packed, err := os.ReadFile(filepath.Join(s.dir, "out", fmt.Sprintf("day-%d.csv.gz", day)))
		check(t, err)
		r, err := gzip.NewReader(bytes.NewReader(packed))
		check(t, err)
		text, err := io.ReadAll(r)
		check(t, err)
		written = append(written, strings.Fields(string(text))[1:]...)
	}
	t.Logf("%d of %d rows were written twice", tally(t, "the dated files", ids, written), len(ids))
	var counts []string
	for day := range days {
		for n := range len(ids) / days {
			counts = append(counts, fmt.Sprintf("day-%d %d", day, n+1))
		}
	}
	if got := slices.Compact(slices.Sorted(slices.Values(s.lines("counts")))); !slices.Equal(got, slices.Sorted(slices.Values(counts))) {
		t.Errorf("the %d running counts are not the %d from 1 up to each day's total", len(got), len(counts))
	}
}
