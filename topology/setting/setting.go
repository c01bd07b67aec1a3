// Package setting reads and describes config structs. A struct's tags are the
// only source for its decoding, its validation, its reference page and its JSON Schema:
//
//	type Config struct {
//		Path string `gale:"path,required,path" doc:"The file to append to."`
//		Sync *bool  `gale:"sync" default:"true" doc:"Whether to sync before the ack."`
//	}
//
// The gale tag has the setting's name and then any of:
//
//	required  it must be given, and not be empty
//	secret    its value is kept out of logs, errors and dead letters
//	url       the password and the query in it are secret
//	path      a relative path starts from the topology file's folder
//	code      its text is taken as written, and ${ in it starts no variable
//
// Further tags are doc, default (written as in a file), enum (comma-separated),
// min, max, and path_after: a prefix, such as sqlite:, that makes the rest a path.
// The tag short names an untagged field of a simpler type, which Go code may set instead: it is
// encoded as the setting if that is not given. Fields without a gale tag are left alone,
// and the settings of an embedded struct count as the outer struct's.
//
// A setting is a string, a bool, an integer, a float64, a time.Duration, a [Size],
// a value.Value, a [Custom], or a struct, pointer, slice or string-keyed map of
// these. A zero field in Go means "not given", so a setting whose default is not
// its zero value, and which may be set to zero, is a pointer.
package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/galestream/gale/topology/textfile"
	"github.com/galestream/gale/topology/value"
)

// Env finds an environment variable, as os.LookupEnv does. It is also asked for each ${file:PATH}.
type Env func(name string) (string, bool)

// FilePrefix begins the name of a variable whose value is a file's text.
const FilePrefix = "file:"

// WithFiles returns an Env that reads those files from this host, without the line break at their end.
// For one that cannot be read it gives the reason, and false.
func (e Env) WithFiles() Env {
	return func(name string) (string, bool) {
		path, isFile := strings.CutPrefix(name, FilePrefix)
		if !isFile {
			return e(name)
		}
		text, err := textfile.Read(path)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return failure.Err.Error(), false
		}
		return strings.TrimRight(string(text), "\n"), err == nil
	}
}

// ReadFile reads a text file that a submit may have packed. An exported field of this
// type, without a tag, is filled in when its struct is decoded.
type ReadFile func(path string) ([]byte, error)

// Read calls r, or [textfile.Read] if r is nil.
func (r ReadFile) Read(path string) ([]byte, error) {
	if r == nil {
		return textfile.Read(path)
	}
	return r(path)
}

// File is a copy of a file, of any kind.
type File struct {
	Data       []byte `json:"data"`
	Executable bool   `json:"executable,omitempty"`
}

// ReadTree reads a file, or all files in a folder, that a submit may have packed. The path starts from the
// topology's folder, and so do the keys of the result. A field of this type is filled in as a [ReadFile] is.
type ReadTree func(path string) (map[string]File, error)

// Size is a number of bytes, written as 512KiB, 16MiB or 1GB.
type Size int64

// Expander replaces ${VAR} and ${VAR:-default} in text. When a topology is only
// being checked, it leaves them as they are.
type Expander func(text string) (string, error)

// Custom is a type that reads its own setting, through a pointer receiver.
type Custom interface {
	// DecodeSetting reads what the file gave. Only text that is not code may be
	// passed to expand. The error may be [Problems], to point below the setting.
	DecodeSetting(v value.Value, expand Expander) error
	// EncodeSetting returns the setting as a file would give it, or null if it
	// is not set.
	EncodeSetting() value.Value
	// SettingType names the type in the reference.
	SettingType() string
}

// Shaped is a [Custom] that tells editors what it takes. The JSON Schema of a
// topology file allows any value for one that does not.
type Shaped interface {
	// SettingSchema returns a draft-07 JSON Schema, as an object without $ref, that
	// allows all that DecodeSetting does, each ${VAR} included.
	SettingSchema() value.Value
}

// Checker is a config, or a struct within one, that has rules beyond its tags.
// Check is called once the tags' own rules hold. It must do no I/O, and must not
// put a secret in a message. A problem with a setting whose ${VAR} is still
// unexpanded is ignored.
type Checker interface {
	Check() Problems
}

// Problem is one thing that is wrong with a setting.
type Problem struct {
	// Path leads from the struct that reports it to the setting, by names and
	// list indexes: {"routes", "1", "stream"}. Empty means the struct itself.
	Path    []string
	Message string
}

// Problems is every problem found. As an error it lists them one a line.
type Problems []Problem

// Addf adds a problem with the setting at a dotted path, such as "routes.1.stream".
func (p *Problems) Addf(path, format string, args ...any) {
	*p = append(*p, Problem{Path: strings.FieldsFunc(path, func(r rune) bool { return r == '.' }), Message: fmt.Sprintf(format, args...)})
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Message
		if len(problem.Path) > 0 {
			lines[i] = strings.Join(problem.Path, ".") + ": " + problem.Message
		}
	}
	return strings.Join(lines, "\n")
}
