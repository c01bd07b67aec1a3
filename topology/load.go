package topology

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/topology/yamlfile"
)

// The top-level keys of a file.
const (
	keyName         = "name"
	keyVars         = "vars"
	keyIntegrations = "integrations"
	keySpouts       = "spouts"
	keyBolts        = "bolts"
)

// Load reads a topology file, as [Parse] describes, gives its vars their values, and reads the scripts that it names.
// If the file cannot be read, the error is the operating system's.
func Load(path string, values ...Assignment) (*Spec, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	spec, err := Parse(path, data)
	if err == nil {
		err = spec.Resolve(values...)
	}
	if err != nil {
		return nil, err
	}
	spec.ReadScripts()
	return spec, nil
}

// Parse reads a topology in YAML or JSON. File names it in messages, and relative
// paths start from its folder. Parse checks only the syntax and the outline, and
// leaves the rest to [Compile]. What is wrong with the text is reported as [Errors].
func Parse(file string, data []byte) (*Spec, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, fmt.Errorf("finding the folder of %s: %w", file, err)
	}
	root, problems := yamlfile.Read(data)
	if err := SyntaxErrors(file, problems); err != nil {
		return nil, err
	}

	spec := &Spec{File: file, Dir: dir, Positions: map[string]Position{"": {1, 1}}}
	switch {
	case root.Value.IsNull():
		return nil, Errors{spec.errorf(nil, "the file is empty; a topology has a name, spouts and bolts")}
	case root.Value.Kind() != value.KindObject:
		return nil, Errors{spec.errorf(nil, "the file must be a map with the keys name, spouts and bolts")}
	}
	if isFlux(root.Value) {
		return nil, Errors{spec.errorf(nil, "this looks like a Flux file of Apache Storm, which Gale does not read; docs/storm.md shows how to write its topology for Gale")}
	}
	spec.locate(root, nil)
	var errs Errors
	for _, top := range root.Children {
		path, kind := []string{top.Name}, top.Value.Kind()
		switch section := spec.section(top.Name); {
		case top.Name == keyVars && kind != value.KindObject && kind != value.KindNull:
			errs = append(errs, spec.errorf(path, "vars must be a map from each name to its default, such as {tasks: 1}"))
		case top.Name == keyVars:
			spec.Vars = top.Value
		case section == nil && top.Name != keyName:
			spec.Unknown = append(spec.Unknown, top.Name)
		case kind == value.KindNull:
		case section == nil && (kind == value.KindObject || kind == value.KindArray):
			errs = append(errs, spec.errorf(path, "name must be text"))
		case section == nil:
			spec.Name = top.Value.Plain()
		case kind != value.KindObject:
			errs = append(errs, spec.errorf(path, "%s must be a map from each name to its settings", top.Name))
		default:
			for _, entry := range top.Children {
				*section = append(*section, Entry{Name: entry.Name, Settings: entry.Value})
			}
		}
	}
	if errs != nil {
		return nil, errs.Err()
	}
	return spec, nil
}

// isFlux reports whether a file lists its components by their Java classes, or has a class that makes the topology.
func isFlux(file value.Value) bool {
	return file.Has("topologySource") || slices.ContainsFunc([]string{keySpouts, keyBolts, "components"}, func(key string) bool {
		return file.Get(key).Kind() == value.KindArray && file.Get(key, "0").Has("className")
	})
}

// Below this depth lie only literal values, whose own places are not worth storing.
const deepestPosition = 8

func (s *Spec) locate(node *yamlfile.Node, path []string) {
	if len(path) == deepestPosition {
		return
	}
	for _, child := range node.Children {
		below := append(slices.Clip(path), child.Name)
		s.Positions[pointer(below)] = Position{child.Line, child.Column}
		s.locate(child.Node, below)
	}
}
