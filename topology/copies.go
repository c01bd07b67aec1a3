package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/galestream/gale/topology/setting"
)

// The files that the programs of one topology need may be this many, and this large together.
const (
	MaxCopies     = 10_000
	MaxCopiesSize = 16 << 20
)

var errTooManyCopies = fmt.Errorf("a topology can pack %d files and %d MiB; install what is larger on the workers, and name it by an absolute path",
	MaxCopies, MaxCopiesSize>>20)

// readTree is the [setting.ReadTree] of the spec's components.
func (s *Spec) readTree(name string) (map[string]setting.File, error) {
	name = path.Clean(filepath.ToSlash(name))
	files := maps.Clone(s.Copies)
	maps.DeleteFunc(files, func(other string, _ setting.File) bool {
		return name != "." && other != name && !strings.HasPrefix(other, name+"/")
	})
	if len(files) > 0 {
		return files, nil
	}
	return s.loadTree(name)
}

// packTree is a [setting.ReadTree] that puts what it reads in the spec.
func (s *Spec) packTree(name string) (map[string]setting.File, error) {
	files, err := s.loadTree(path.Clean(filepath.ToSlash(name)))
	if err != nil {
		return nil, err
	}
	if s.Copies == nil {
		s.Copies = map[string]setting.File{}
	}
	maps.Copy(s.Copies, files)
	size := 0
	for _, file := range s.Copies {
		size += len(file.Data)
	}
	if size > MaxCopiesSize || len(s.Copies) > MaxCopies {
		return nil, errTooManyCopies
	}
	return files, nil
}

// loadTree reads from the topology's folder, which no path and no link can leave.
func (s *Spec) loadTree(name string) (map[string]setting.File, error) {
	if !filepath.IsLocal(name) {
		return nil, errors.New("it is outside the topology's folder")
	}
	root, err := os.OpenRoot(cmp.Or(s.Dir, "."))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files, size := map[string]setting.File{}, int64(0)
	err = fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "__pycache__" || entry.Name() == ".git" || entry.Name() == ".gale"):
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		info, err := root.Stat(name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is no ordinary file, and no link to one", name)
		}
		if size += info.Size(); size > MaxCopiesSize || len(files) == MaxCopies {
			return errTooManyCopies
		}
		data, err := root.ReadFile(name)
		files[name] = setting.File{Data: data, Executable: info.Mode()&0o100 != 0}
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.New("it has no files")
	}
	return files, err
}
