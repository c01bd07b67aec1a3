// Package file is the bolt that appends one line for each tuple to a file, a
// pipe or standard output.
package file

import (
	"cmp"
	"context"
	_ "embed"
	"os"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a file bolt.
type Config struct {
	Path    string          `gale:"path,required,path" doc:"The file to append to, or - for standard output. It may be a template. It is created if it is missing, and so are its folders."`
	Value   expr.Value      `gale:"value" doc:"What to write. The default is the whole tuple."`
	Format  topology.Format `gale:"format" default:"json" enum:"json,text,csv" doc:"Whether a line is the value as JSON, as plain text, or as a row of CSV."`
	Columns []string        `gale:"columns" doc:"For csv: the members to write, in order. Without it, those of the file's header, or of its first row."`
	Sync    *bool           `gale:"sync" default:"true" doc:"Whether lines are on the disk before they are acknowledged. Without it, a power cut or a crash of the machine can lose them."`
}

// BoltInfo implements [topology.BoltConfig]. Batches are large because each
// costs a sync.
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "file", OnHost: true, Doc: doc, MaxBatch: 4096}
}

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream { return nil }

// File implements [topology.FileUser].
func (c Config) File() string {
	if c.Path == "-" {
		return ""
	}
	return c.Path
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	if path := parsePath(c.Path); path.isSet() {
		if err := new(expr.Value).DecodeSetting(path.rest.EncodeSetting(), nil); err != nil {
			problems.Addf("path", "%v", err)
		}
	}
	if len(c.Columns) > 0 && c.Format != FormatCSV {
		problems.Addf("columns", "this setting needs format: csv")
	}
	return problems
}

// FieldUses implements [topology.FieldUser].
func (c Config) FieldUses() []expr.FieldUse {
	uses := parsePath(c.Path).rest.FieldUses()
	for i := range uses {
		uses[i].Path = []string{"path"}
	}
	return uses
}

// Open implements [topology.BoltConfig]. It creates the file, or the folder of a template, so
// that a wrong path stops the topology before it takes any input.
func (c Config) Open(_ context.Context, task *topology.Task) (_ topology.Bolt, err error) {
	f := &bolt{config: c, path: parsePath(c.Path), byPath: map[string]*write{}}
	if f.path.isSet() {
		f.files, err = &files{config: c, known: map[string]*regular{}}, unlessPassing(os.MkdirAll(cmp.Or(f.path.folder, "."), 0o777))
	} else {
		f.out, err = c.openOutput(task.Stdout)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Rehearse implements [topology.Rehearser].
func (c Config) Rehearse(opening context.Context, _ *topology.Task, _ topology.IntegrationConfig, outside topology.Outside) (topology.Bolt, error) {
	template := parsePath(c.Path)
	return topology.BoltFunc(func(ctx context.Context, t *topology.Tuple, _ topology.Emitter) error {
		v, err := c.written(ctx, t)
		path := c.Path
		if err == nil && template.isSet() {
			path, err = template.of(ctx, t)
		}
		if err != nil {
			return err
		}
		return outside.Tell(ctx, t, value.Object(value.Field("path", value.String(topology.RequestPath(opening, path))), value.Field("value", v)))
	}), nil
}

// written returns the value that a tuple's record holds.
func (c *Config) written(ctx context.Context, t *topology.Tuple) (value.Value, error) {
	if c.Format == FormatCSV {
		return c.row(ctx, t)
	}
	line, err := c.line(ctx, t)
	if c.Format == topology.FormatText && c.Value.IsSet() {
		return value.TextOrBytes([]byte(line)), err
	}
	return value.Trusted(line), err
}
