package topology

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// FileUser is a [SpoutConfig] that reads a file of its host, or a [BoltConfig] that
// appends to one.
type FileUser interface {
	// File returns the path, or "" if there is none.
	File() string
}

// fileOf returns the file that a config uses, or "".
func fileOf(config any) string {
	if user, ok := config.(FileUser); ok && user.File() != "" {
		return filepath.Clean(user.File())
	}
	return ""
}

var hole = regexp.MustCompile(`\{\{.*?\}\}`)

// mayBe reports whether a file that is written, whose path may be a template, is one that a path or a pattern reads.
func mayBe(written, read string) bool {
	matches, _ := doublestar.PathMatch(read, hole.ReplaceAllString(written, "x")) // a bad pattern matches nothing
	return written == read || matches
}

// checkFeedback refuses a bolt that appends to the file that its tuples come from.
// With different placements, the same path may be on two hosts.
func (c *compiler) checkFeedback() {
	for _, spout := range c.nodes {
		if spout.file == "" || spout.component.Spout == nil {
			continue
		}
		for _, bolt := range c.nodes {
			if bolt != spout && mayBe(bolt.file, spout.file) && maps.Equal(bolt.component.Placement, spout.component.Placement) &&
				slices.Contains(bolt.descent.messages, Port{Component: spout.Name}) {
				bolt.failf([]string{"path"}, "appends to the file that the spout %q reads, which would then read those lines too, without end; write to another file", spout.Name)
			}
		}
	}
}
