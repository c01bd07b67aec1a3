package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/galestream/gale/integration/packing"
)

// output is where records go.
type output interface {
	// append adds whole records. With an error it returns the length of those that
	// are safely written all the same, and need not be written again.
	append(ctx context.Context, records []byte) (kept int, err error)
	// columns returns the header that the next records must fit. If there is none yet, it
	// will be the one that is given, and append writes it first.
	columns(otherwise header) (header, error)
	close() error
}

func (c Config) newRegular(path string) *regular {
	return &regular{path: path, sync: c.Sync == nil || *c.Sync, layout: layout{packing: packing.Of(c.Path), table: c.Format == FormatCSV}}
}

// openOutput opens a path that is fixed.
func (c Config) openOutput(stdout io.Writer) (output, error) {
	f := c.newRegular(c.Path)
	if c.Path == "-" {
		return newStdout(stdout, f.sync), nil
	}
	info, err := os.Stat(c.Path)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file in it", c.Path)
	case err == nil && !info.Mode().IsRegular() && f.packing != "":
		return nil, fmt.Errorf("%s is no ordinary file, so it cannot be packed; give it a name without %s", c.Path, f.packing)
	case err == nil && !info.Mode().IsRegular():
		d := &device{path: c.Path, turn: turnAt(c.Path)}
		return d, unlessPassing(d.open())
	}
	f.mendAll()
	return f, unlessPassing(f.open())
}

// unlessPassing leaves a full disk, or a pipe that has no reader yet, for the
// first write to report.
func unlessPassing(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.ENXIO) {
		return nil
	}
	return err
}

// wholeLines returns the length of the whole lines that text starts with.
func wholeLines(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// A task keeps this many files open, and remembers how far this many packed ones were sound.
const maxOpenFiles, maxKnownFiles = 64, 10_000

// files has the files that a task's tuples have chosen.
type files struct {
	config Config
	known  map[string]*regular
	// recent has those that may be open, the latest last.
	recent []*regular
}

// get returns the file at a path, which opens itself when it is used.
func (s *files) get(path string) *regular {
	if len(s.known) >= maxKnownFiles {
		clear(s.known)
		for _, f := range s.recent {
			s.known[f.path] = f
		}
	}
	f := s.known[path]
	if f == nil {
		f = s.config.newRegular(path)
		s.known[path] = f
	}
	s.recent = append(slices.DeleteFunc(s.recent, func(other *regular) bool { return other == f }), f)
	if len(s.recent) > maxOpenFiles {
		_ = s.recent[0].close() // all that was acknowledged is already written
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	return f
}

func (s *files) close() (err error) {
	for _, f := range s.recent {
		err = errors.Join(err, f.close())
	}
	return err
}
