package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

type bolt struct {
	config Config
	// Either path is set, and files has the outputs, or there is the one output out.
	path  pathTemplate
	files *files
	out   output

	writes []*write // of the batch, one for each file
	byPath map[string]*write
}

// write is the part of a batch that goes to one output.
type write struct {
	path    string
	header  header
	records []byte
	// tuples has the tuple of each record, and ends the place at which it ends.
	tuples, ends []int
}

// Once a batch's records are this large, or go to this many files, the rest of it is handed back.
const enoughBytes, enoughFiles = 4 << 20, maxOpenFiles

func (f *bolt) Execute(ctx context.Context, b *topology.Batch) error {
	f.writes = f.writes[:0]
	clear(f.byPath)
	size := 0
	for i, t := range b.All() {
		added, err := f.add(ctx, i, t)
		if err != nil {
			b.Fail(i, err)
		}
		if size += added; size >= enoughBytes || len(f.writes) >= enoughFiles || err != nil && ctx.Err() != nil {
			break
		}
	}
	for _, w := range f.writes {
		if len(w.records) == 0 {
			continue
		}
		if kept, err := f.output(w.path).append(ctx, w.records); err != nil {
			done, _ := slices.BinarySearch(w.ends, kept+1)
			for _, i := range w.tuples[done:] {
				b.Fail(i, f.classify(err))
			}
		}
		if cap(w.records) > 2*enoughBytes/len(f.writes) {
			w.records = nil
		}
	}
	return nil
}

// classify takes the error of a file. Where tuples choose their files, a name that cannot be is their own fault.
func (f *bolt) classify(err error) error {
	if f.path.isSet() && (errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)) {
		return err
	}
	return topology.Unavailable(err)
}

func (f *bolt) output(path string) output {
	if f.out != nil {
		return f.out
	}
	return f.files.get(path)
}

// add puts a tuple's record in the write to its file, and returns its size.
func (f *bolt) add(ctx context.Context, i int, t *topology.Tuple) (size int, err error) {
	w, err := f.writeFor(ctx, t)
	if err != nil {
		return 0, err
	}
	before := len(w.records)
	if f.config.Format == FormatCSV {
		err = f.addRow(ctx, t, w)
	} else {
		var line string
		line, err = f.config.line(ctx, t)
		w.records = append(w.records, line...)
	}
	if err != nil {
		w.records = w.records[:before]
		return 0, err
	}
	w.records = append(w.records, '\n')
	w.tuples, w.ends = append(w.tuples, i), append(w.ends, len(w.records))
	return len(w.records) - before, nil
}

func (f *bolt) writeFor(ctx context.Context, t *topology.Tuple) (w *write, err error) {
	var path string
	if f.path.isSet() {
		if path, err = f.path.of(ctx, t); err != nil || f.byPath[path] != nil {
			return f.byPath[path], err
		}
	} else if len(f.writes) > 0 {
		return f.writes[0], nil
	}
	n := len(f.writes)
	if f.writes = slices.Grow(f.writes, 1)[:n+1]; f.writes[n] == nil {
		f.writes[n] = new(write)
	}
	w = f.writes[n]
	*w, f.byPath[path] = write{path: path, records: w.records[:0], tuples: w.tuples[:0], ends: w.ends[:0]}, w
	return w, nil
}

func (f *bolt) addRow(ctx context.Context, t *topology.Tuple, w *write) error {
	row, err := f.config.row(ctx, t)
	if err != nil {
		return err
	}
	columns := f.config.Columns
	if w.header == nil {
		own := headerFor(columns, row)
		found, err := f.output(w.path).columns(own)
		if err != nil {
			return f.classify(err)
		}
		if len(columns) > 0 && !slices.Equal(found, own) {
			return topology.Unavailable(fmt.Errorf("the file has the columns %.300s, and not those in columns; move it away, or write to another", strings.Join(found, ", ")))
		}
		w.header = found
	}
	w.records, err = w.header.appendRow(w.records, row, len(columns) > 0)
	return err
}

// row returns the object that a tuple gives a CSV file.
func (c *Config) row(ctx context.Context, t *topology.Tuple) (row value.Value, err error) {
	if row = t.Fields; c.Value.IsSet() {
		if row, err = c.Value.Eval(ctx, t.Scope()); err != nil {
			return row, err
		}
	}
	for range row.Members() {
		return row, nil
	}
	return row, fmt.Errorf("a row of CSV is an object with a member for each column, and the value is %.60s", row.JSON())
}

var errLineBreak = errors.New("the text holds a line break, and would be read as two records; use format: json, or replace the break with gsub")

// line returns a tuple's record in JSON or as text, without the \n that ends it.
func (c *Config) line(ctx context.Context, t *topology.Tuple) (string, error) {
	if !c.Value.IsSet() {
		return t.Fields.JSON(), nil
	}
	if c.Format != topology.FormatText {
		v, err := c.Value.Eval(ctx, t.Scope())
		return v.JSON(), err
	}
	text, err := c.Value.Text(ctx, t.Scope(), nil)
	if err != nil {
		return "", err
	}
	// A line break at the very end is the record's own.
	if at := strings.IndexAny(text, "\r\n"); at >= 0 && text[at:] != "\n" && text[at:] != "\r\n" {
		return "", errLineBreak
	}
	return strings.TrimSuffix(text, "\n"), nil
}

func (f *bolt) Close() error {
	if f.out != nil {
		return f.out.close()
	}
	return f.files.close()
}
