package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Error is one problem with a topology. One from a [Builder] has no place.
type Error struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	// Pointer is [Error.Path] as a JSON Pointer.
	Pointer string `json:"-"`
}

// Path returns the keys and indexes that lead to the setting which is wrong or
// missing. It is empty for a problem of the whole file.
func (e Error) Path() []string {
	path := strings.Split(e.Pointer, "/")[1:]
	for i, name := range path {
		path[i] = pointerUnescapes.Replace(name)
	}
	return path
}

// Error returns "file:line:column: message", without the parts that are unknown.
func (e Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place = strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", e.File, e.Line, e.Column), ":")
	}
	if place == "" {
		return e.Message
	}
	return place + ": " + e.Message
}

// Errors is every problem with a topology, in the order of their places. As an
// error it lists them one a line.
type Errors []Error

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, err := range e {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "\n")
}

// sorted returns e in order, or a nil error if it is empty.
func (e Errors) sorted() error {
	if len(e) == 0 {
		return nil
	}
	slices.SortStableFunc(e, func(a, b Error) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return slices.CompactFunc(e, func(a, b Error) bool { return a.Error() == b.Error() })
}

func (s *Spec) errorf(path []string, format string, args ...any) Error {
	at := s.Position(path...)
	return Error{File: s.File, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...), Pointer: pointer(path)}
}
