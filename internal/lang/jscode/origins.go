package jscode

import (
	"fmt"
	"path"
	"strings"

	"github.com/go-sourcemap/sourcemap"
)

// sourceMapComment begins the last line of a bundle.
const sourceMapComment = "\n//# sourceMap="

// Origins tells where each line of a script was written. It is safe for concurrent use.
type Origins struct {
	file  string
	first int
	// These are set for a bundle.
	lines     []string
	sourceMap *sourcemap.Consumer
}

// OriginsOf takes a script that begins at that line of a file, or the bundle of one.
func OriginsOf(file string, line int, source string) *Origins {
	o := &Origins{file: file, first: max(line, 1)}
	if code, text, isBundle := strings.CutLast(source, sourceMapComment); isBundle {
		o.lines = strings.Split(code, "\n")
		o.sourceMap, _ = sourcemap.Parse("", []byte(text)) // without one, the lines are the bundle's own
	}
	return o
}

// Locate returns the file and the line at which a line of the script, counted from 1, was written.
func (o *Origins) Locate(line int) (string, int) {
	if o.sourceMap != nil && line >= 1 && line <= len(o.lines) {
		file, _, written, _, found := o.sourceMap.Source(line, len(o.lines[line-1]))
		if found && path.Base(file) != ownSource {
			return file, written
		}
		line = max(written, 1)
	}
	return o.file, o.first + line - 1
}

// Place is [Origins.Locate] as "file:line".
func (o *Origins) Place(line int) string {
	file, written := o.Locate(line)
	return fmt.Sprintf("%s:%d", file, written)
}
