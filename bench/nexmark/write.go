package nexmark

import (
	"bufio"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
)

// Files are the paths of what the queries read.
type Files struct{ Events, Side string }

// WriteFiles writes events.jsonl and side.jsonl in a folder.
func WriteFiles(dir string, events iter.Seq[any], sideRows int) (Files, error) {
	f := Files{filepath.Join(dir, "events.jsonl"), filepath.Join(dir, "side.jsonl")}
	return f, errors.Join(writeFile(f.Events, events), writeFile(f.Side, SideRows(sideRows)))
}

// writeFile writes events or side rows as JSON Lines, in place of what the file held.
func writeFile[T any](path string, rows iter.Seq[T]) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := bufio.NewWriterSize(file, 1<<16)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false) // a URL keeps its &
	for row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return buffer.Flush()
}
