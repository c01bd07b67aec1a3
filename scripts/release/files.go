package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// sourceFiles reads the files at or below each root.
func sourceFiles(roots ...string) ([]file, error) {
	var files []file
	for _, root := range roots {
		names, err := sourceNames(root)
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("the source has no %s; run this from its root", root)
		}
		for _, name := range names {
			info, err := os.Stat(name)
			if err != nil {
				return nil, err
			}
			data, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: name, data: data, executable: info.Mode()&0o100 != 0})
		}
	}
	return files, nil
}

// sourceNames leaves out what running an example or a deployment leaves behind, such as
// a data folder or a .env with passwords: in a checkout all that git does not track, and
// elsewhere what is hidden.
func sourceNames(root string) (names []string, err error) {
	if _, err := os.Stat(".git"); err == nil {
		tracked, err := output(exec.Command("git", "ls-files", "-z", "--", root))
		return strings.FieldsFunc(tracked, func(r rune) bool { return r == 0 }), err
	}
	err = fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(name, "/.") {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

var licenceName = regexp.MustCompile(`(?i)^([a-z0-9]+[-_])*((un)?licen[cs]es?|copying|copyright|notice|patents)([-_][a-z0-9-]+(\.[0-9]+)*)?(\.(txt|md|rst|bsd|mit|apache|libyaml))?$`)

// licences returns those of Go and of every module in the target's binary, under
// licenses/MODULE@VERSION. A module without one is an error.
func (t target) licences() ([]file, error) {
	listed, err := t.goCommand("list", "-deps", "-f",
		"{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}\n{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	modules := map[string]*module{}
	for line := range strings.Lines(listed) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(parts) != 3 {
			continue
		}
		if modules[parts[0]] == nil {
			modules[parts[0]] = &module{root: parts[1]}
		}
		modules[parts[0]].packages = append(modules[parts[0]].packages, parts[2])
	}
	goroot, err := t.goCommand("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	modules["go"] = &module{root: strings.TrimSpace(goroot)}

	var files []file
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		found, err := modules[name].licences(path.Join("licenses", name))
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", name, modules[name].root)
		}
		files = append(files, found...)
	}
	return files, nil
}

// module is a folder, and those of its packages that the binary has.
type module struct {
	root     string
	packages []string
}

// licences looks in every folder from a package up to the root, since code that a module
// took from elsewhere keeps its licence beside it.
func (m *module) licences(prefix string) ([]file, error) {
	folders := map[string]bool{".": true}
	for _, dir := range m.packages {
		below, err := filepath.Rel(m.root, dir)
		if err != nil {
			return nil, err
		}
		for below = filepath.ToSlash(below); !folders[below]; below = path.Dir(below) {
			folders[below] = true
		}
	}
	var files []file
	source := os.DirFS(m.root)
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := fs.ReadDir(source, folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licenceName.MatchString(entry.Name()) {
				continue
			}
			name := path.Join(folder, entry.Name())
			data, err := fs.ReadFile(source, name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: path.Join(prefix, name), data: data})
		}
	}
	return files, nil
}
