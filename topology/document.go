package topology

import (
	"github.com/galestream/gale/topology/internal/words"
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
	var errs Errors
	for _, p := range problems {
		errs = append(errs, Error{File: path, Line: p.Line, Column: p.Column, Message: p.Message})
	}
	if errs != nil {
		return nil, errs.sorted()
	}
	d := &Document{Value: root.Value, places: Spec{File: path, Positions: map[string]Position{"": {1, 1}}}}
	d.places.locate(root, nil)
	return d, nil
}

// Errorf returns a problem at the place where a path was written, as [Spec.Position] finds it.
func (d *Document) Errorf(path []string, format string, args ...any) Error {
	return d.places.errorf(path, format, args...)
}

// Err returns the errors in the order of their places, or nil if there is none.
func (e Errors) Err() error { return e.sorted() }

// Hint ends a message about an unknown word: with the name that it seems a slip for, or
// else with the names that there are. What names them in the plural.
func Hint(word, what string, names []string) string { return words.Hint(word, what, names) }
