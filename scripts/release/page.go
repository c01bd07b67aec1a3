package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const builtPage = "internal/console/page/built/index.html"

// pageLicences returns those of the npm packages that the console's page may bundle, which
// are all but the tools, under licenses/npm/NAME@VERSION. A package that only names its
// licence has its package.json there, and one that does neither is an error.
func pageLicences(dir string) ([]file, error) {
	var lock struct {
		Packages map[string]struct {
			Version, License string
			Dev, DevOptional bool
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if err == nil {
		err = json.Unmarshal(data, &lock)
	}
	if err != nil {
		return nil, fmt.Errorf("the page's packages: %w", err)
	}
	var files []file
	seen := map[string]bool{}
	for _, place := range slices.Sorted(maps.Keys(lock.Packages)) {
		p, folders := lock.Packages[place], strings.Split(place, "node_modules/")
		name := folders[len(folders)-1] + "@" + p.Version
		if place == "" || p.Dev || p.DevOptional || seen[name] {
			continue
		}
		found, err := (&module{root: filepath.Join(dir, place)}).licences(path.Join("licenses", "npm", name))
		if err == nil && len(found) == 0 && p.License != "" {
			data, err = os.ReadFile(filepath.Join(dir, place, "package.json"))
			found = []file{{name: path.Join("licenses", "npm", name, "package.json"), data: data}}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", name, filepath.Join(dir, place))
		}
		files, seen[name] = append(files, found...), true
	}
	return files, nil
}
