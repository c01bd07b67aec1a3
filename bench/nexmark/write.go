package nexmark

import (
	"bufio"
	"encoding/json"
	"errors"
	"iter"
	"os"
)

// WriteFile writes events or side rows as JSON Lines, in place of what the file held.
func WriteFile[T any](path string, rows iter.Seq[T]) (err error) {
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
