package email

import (
	"bytes"
	"fmt"

	"github.com/galestream/gale/integration/csvcell"
	"github.com/galestream/gale/topology/value"
)

// maxCSVBytes matters for rows that each bring new columns: their table grows
// with the square of the tuple.
const maxCSVBytes = 32 << 20

// toCSV writes a list of objects, with a header row, or a list of lists.
func toCSV(rows value.Value) ([]byte, error) {
	if rows.Kind() != value.KindArray {
		return nil, fmt.Errorf("format: csv takes a list of objects or of lists, and got a value of type %v; for finished CSV use format: text", rows.Kind())
	}
	kind := rows.Get("0").Kind()
	var header []string
	columns := map[string]int{}
	for i, row := range rows.Elements() {
		if row.Kind() != kind || kind < value.KindArray {
			return nil, fmt.Errorf("row %d is of type %v; the rows must be all objects or all lists", i+1, row.Kind())
		}
		for name := range row.Members() {
			if _, known := columns[name]; !known {
				columns[name] = len(header)
				header = append(header, csvcell.Of(value.String(name)))
			}
		}
	}
	var out []byte
	write := func(record []string) { out = append(csvcell.AppendRow(out, record), '\n') }
	if len(header) > 0 {
		write(header)
	}
	for _, row := range rows.Elements() {
		record := make([]string, len(header))
		for name, v := range row.Members() {
			record[columns[name]] = csvcell.Of(v)
		}
		for _, v := range row.Elements() {
			record = append(record, csvcell.Of(v))
		}
		write(record)
		if len(out) > maxCSVBytes {
			return nil, fmt.Errorf("the CSV is above the limit of %d MiB", maxCSVBytes>>20)
		}
	}
	return out, nil
}

const byteOrderMark = "\uFEFF"

// markUTF8 starts CSV with a byte order mark, without which Excel reads it in the
// machine's legacy code page. ASCII reads the same in those, and needs none.
func markUTF8(content []byte) []byte {
	if isASCII(string(content)) || bytes.HasPrefix(content, []byte(byteOrderMark)) {
		return content
	}
	return append([]byte(byteOrderMark), content...)
}
