package jscode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/galestream/gale/topology/textfile"
)

// Module is a script as it was written, which may be TypeScript and may import other files.
type Module struct {
	// File and Line say where Source begins. File is in Dir, which starts from Root, the topology's folder.
	File      string
	Line      int
	Source    string
	Root, Dir string
}

var importOrExport = regexp.MustCompile(`(?m)^\s*(import|export)\b`)

func (m Module) isTypeScript() bool {
	return slices.Contains([]string{".ts", ".mts"}, filepath.Ext(m.File))
}

// NeedsBundle reports whether the script can run only as a [Module.Bundle].
func (m Module) NeedsBundle() bool {
	if m.isTypeScript() || !importOrExport.MatchString(m.Source) {
		return m.isTypeScript()
	}
	_, err := parse("", m.Source) // the word may be in a comment or a string
	return err != nil
}

var entryPoints = []string{ProcessRow, Process, Tick, OnTimer}

const (
	// ownSource is the module's own name in the source map, so that a bundle stays the same wherever its script is written.
	ownSource = "gale.script"
	// pointers is a statement that keeps the entry points in the bundle, and tells their names there.
	pointers = "gale$entryPoints = ["
)

// Bundle returns one plain script with all that the module imports. Its last line is a source map, by which a
// [Script] knows where each line came from.
func (m Module) Bundle() (string, error) {
	root, err := filepath.Abs(m.Root)
	if err != nil {
		return "", err
	}
	entry := &api.StdinOptions{Contents: m.Source + "\n;" + pointers + strings.Join(entryPoints, ", ") + "]", ResolveDir: m.Dir, Sourcefile: ownSource, Loader: api.LoaderJS}
	if !filepath.IsAbs(m.Dir) {
		entry.ResolveDir = filepath.Join(root, m.Dir)
	}
	if m.isTypeScript() {
		entry.Loader = api.LoaderTS
	}
	result := api.Build(api.BuildOptions{
		Stdin: entry, AbsWorkingDir: root, Outfile: "bundle.js", Bundle: true, Format: api.FormatESModule, Platform: api.PlatformBrowser,
		Target: api.ES2022, Supported: map[string]bool{"async-generator": false, "for-await": false, "top-level-await": false, "dynamic-import": false, "import-meta": false},
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone,
		Define: map[string]string{"process.env.NODE_ENV": `"production"`}, Plugins: []api.Plugin{readsText},
	})
	if len(result.Errors) > 0 {
		return "", m.explain(result.Errors[0])
	}
	sourceMap, _ := json.Marshal(json.RawMessage(result.OutputFiles[0].Contents)) // which puts it on one line
	code, ending, _ := strings.CutLast(string(result.OutputFiles[1].Contents), pointers)
	if len(code) > textfile.MaxBytes {
		return "", fmt.Errorf("%s: with all that it imports, it is larger than %d MiB", m.File, textfile.MaxBytes>>20)
	}
	return restoreNames(code, ending) + sourceMapComment + string(sourceMap), nil
}

// readsText reads imported files as Gale does any other, however an editor saved them.
var readsText = api.Plugin{Name: "text", Setup: func(build api.PluginBuild) {
	build.OnLoad(api.OnLoadOptions{Filter: `\.([cm]?[jt]s|json)$`, Namespace: "file"}, func(file api.OnLoadArgs) (api.OnLoadResult, error) {
		text, err := textfile.Read(file.Path)
		return api.OnLoadResult{Contents: new(string(text)), Loader: api.LoaderDefault}, err
	})
}}

func (m Module) explain(problem api.Message) error {
	text := problem.Text
	if strings.HasPrefix(text, "Could not resolve") {
		text += "; a script can import files by their relative paths, and packages in node_modules, but none of Node's own modules"
	}
	if problem.Location == nil {
		return errors.New(m.File + ": " + text)
	}
	last := strings.Count(m.Source, "\n") + 1
	if filepath.Base(problem.Location.File) == ownSource {
		return fmt.Errorf("%s:%d: %s", m.File, max(m.Line, 1)+min(problem.Location.Line, last)-1, text)
	}
	return fmt.Errorf("%s:%d: %s", problem.Location.File, problem.Location.Line, text)
}

var exportedAs = regexp.MustCompile(`([\w$]+) as (\w+)`)

// restoreNames gives the entry points their own names again, where the bundler has renamed them to keep them apart
// from another file's. That file gets the other name in exchange. ending is what follows [pointers] in the bundle.
func restoreNames(code, ending string) string {
	names, exports, _ := strings.Cut(ending, "]")
	given := map[string]string{}
	for i, name := range strings.Split(names, ", ") {
		given[entryPoints[i]] = name
	}
	for _, match := range exportedAs.FindAllStringSubmatch(exports, -1) {
		if slices.Contains(entryPoints, match[2]) {
			given[match[2]] = match[1]
		}
	}
	maps.DeleteFunc(given, func(own, name string) bool { return own == name })
	if len(given) == 0 {
		return code
	}
	for own, name := range maps.Clone(given) {
		given[name] = own
	}
	return rename(code, given)
}

// rename changes the names of variables, and leaves those of members. Code that does not parse is left to [Compile].
func rename(code string, to map[string]string) string {
	tree, err := parse("", code)
	if err != nil {
		return code
	}
	type change struct{ old, new string }
	changes := map[int]change{}
	note := func(id *ast.Identifier, before string) {
		if old := id.Name.String(); to[old] != "" {
			changes[int(id.Idx)-tree.File.Base()] = change{old, before + to[old]}
		}
	}
	inspect(tree.Body, func(node any) bool {
		switch n := node.(type) {
		case *ast.Identifier:
			note(n, "")
		case *ast.PropertyShort:
			note(&n.Name, n.Name.Name.String()+": ")
		}
		return true
	})
	for _, at := range slices.SortedFunc(maps.Keys(changes), func(a, b int) int { return cmp.Compare(b, a) }) {
		code = code[:at] + changes[at].new + code[at+len(changes[at].old):]
	}
	return code
}
