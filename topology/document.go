package topology

import (
	"github.com/galestream/gale/topology/internal/yamlfile"
	"github.com/galestream/gale/topology/value"
)

// Document is a file that goes with a topology, such as its test cases. It is read
// as a topology is, within the same limits.
type Document struct {
	// Value is null if the file is empty.
	Value  value.Value
	places Spec
}

// LoadDocument reads a file of YAML or JSON. What is wrong with its text is reported as
// [Errors]. If it cannot be read, the error is the operating system's.
func LoadDocument(path string) (*Document, error) {
	data, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	root, problems := yamlfile.Read(data)
	if err := syntaxErrors(path, problems); err != nil {
		return nil, err
	}
	d := &Document{Value: root.Value, places: Spec{File: path, Positions: map[string]Position{"": {1, 1}}}}
	d.places.locate(root, nil)
	return d, nil
}

// Errorf returns a problem at the place where a path was written, as [Spec.Position] finds it.
func (d *Document) Errorf(path []string, format string, args ...any) Error {
	return d.places.errorf(path, format, args...)
}
