package file

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/galestream/gale/integration/csvcell"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// FormatCSV writes each object as a row, below a header.
const FormatCSV topology.Format = "csv"

// header is the first row of a CSV file, as its cells. It is nil while that is not known.
type header []string

// headerFor returns the header of a new file, which has these columns, or else the members of its first row.
func headerFor(columns []string, first value.Value) (h header) {
	for _, name := range columns {
		h = append(h, csvcell.Of(value.String(name)))
	}
	for name := range first.Members() {
		if cell := csvcell.Of(value.String(name)); len(columns) == 0 && !slices.Contains(h, cell) {
			h = append(h, cell)
		}
	}
	return h
}

// readHeader returns nil for an empty file.
func readHeader(content io.Reader) (header, error) {
	text := bufio.NewReader(io.LimitReader(content, topology.MaxTupleBytes))
	if mark, _ := text.Peek(3); string(mark) == "\uFEFF" {
		_, _ = text.Discard(3) // it has them
	}
	cells, err := csv.NewReader(text).Read()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return cells, err
}

func (h header) line() []byte { return append(csvcell.AppendRow(nil, h), '\n') }

// appendRow appends an object, with each member under its column. With lenient, one that has none is left out.
func (h header) appendRow(dst []byte, row value.Value, lenient bool) ([]byte, error) {
	cells, next := make([]string, len(h)), 0
	for name, member := range row.Members() {
		if next >= len(h) || h[next] != name { // most rows are in the header's order
			next = slices.Index(h, csvcell.Of(value.String(name)))
		}
		if next >= 0 {
			cells[next] = csvcell.Of(member)
		} else if !lenient {
			return dst, fmt.Errorf("the file's header has no column %.60q, only %.300s; list every column in columns, and start a new file", name, strings.Join(h, ", "))
		}
		next++
	}
	return csvcell.AppendRow(dst, cells), nil
}
