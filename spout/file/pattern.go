package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxFiles bounds the files that a pattern may match, since the checkpoint remembers each.
const maxFiles = 10_000

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// found is a file as a look at the folder has found it.
type found struct {
	path string
	fs.FileInfo
}

// list returns the ordinary files that a path matches, in the order of their names. A * matches no name that starts
// with a dot, as the temporary files of rsync and of editors do.
func list(path string) (files []found, _ error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return []found{{path, info}}, nil
	} else if err == nil {
		return nil, fmt.Errorf("%s is no ordinary file; to read the files in a folder, write %s", path, filepath.Join(path, "*"))
	}
	// The folder that exists is no part of the pattern, whatever its name has in it.
	base, pattern := filepath.Dir(path), filepath.Base(path)
	for _, err := os.Stat(base); errors.Is(err, fs.ErrNotExist) && base != filepath.Dir(base); _, err = os.Stat(base) {
		base, pattern = filepath.Dir(base), filepath.Base(base)+"/"+pattern
	}
	err := doublestar.GlobWalk(os.DirFS(base), pattern, func(name string, _ fs.DirEntry) error {
		if info, err := os.Stat(filepath.Join(base, name)); err == nil && info.Mode().IsRegular() {
			files = append(files, found{filepath.Join(base, name), info})
		}
		if len(files) > maxFiles {
			return fmt.Errorf("%w: %s", errTooMany, path)
		}
		return nil
	}, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden(), doublestar.WithNoFollow())
	slices.SortFunc(files, func(a, b found) int { return strings.Compare(a.path, b.path) })
	return files, err
}

var errTooMany = fmt.Errorf("the path matches more than %d files; move those that are finished away, or narrow the pattern", maxFiles)

// rotations returns the files beside a path that rotation may have made of it, such as app.log.1 and app-2027.log.gz of app.log.
func rotations(path string) (files []found) {
	folder, name := filepath.Split(path)
	stem, _, _ := strings.Cut(name, ".")
	entries, _ := os.ReadDir(filepath.Clean(folder)) // without them, the file is gone
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), stem); ok && entry.Name() != name && strings.IndexAny(rest, ".-_") == 0 {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				files = append(files, found{folder + entry.Name(), info})
			}
		}
	}
	return files
}

var rotationSuffix = regexp.MustCompile(`[.-]\d[\d-]*(\.gz|\.zst)?$`)

// isRotationOfAny reports whether a path is that of one of the files with a number or a date after it, as app.log.1 is.
func isRotationOfAny(path string, files []found) bool {
	original := rotationSuffix.ReplaceAllString(path, "")
	return original != path && slices.ContainsFunc(files, func(file found) bool { return file.path == original })
}
