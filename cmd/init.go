package cmd

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/authoring/schema"
	"github.com/galestream/gale/internal/authoring/testcase"
)

// In these, NAME stands for the topology's.
var (
	//go:embed starter/topology.yaml
	starterTopology string
	//go:embed starter/cases.yaml
	starterCases string
	//go:embed starter/input.jsonl
	starterInput string
	//go:embed starter/gale.d.ts
	scriptTypes string
)

// The topologies of a folder share these files.
const schemaFile, typesFile = "gale.schema.json", "gale.d.ts"

var starterName = regexp.MustCompile(`^\w[\w-]{0,63}$`)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME]",
		Short: "Write a starter topology with a test",
		Long: "Write NAME.yaml, its cases and its sample input in this folder, and " + schemaFile + " and " + typesFile + " for editors.\n" +
			"The default name is starter. No file is overwritten.",
		Args:   takes("[NAME]"),
		Hidden: a.builder != nil,
		RunE: func(command *cobra.Command, args []string) error {
			if a.builder != nil {
				return usagef("%s has its topology built in, and runs no file; use gale init", a.name)
			}
			name := strings.TrimSuffix(cmp.Or(append(args, "")[0], "starter"), ".yaml")
			written, err := a.writeStarter(name)
			if err != nil {
				return err
			}
			_, err = fmt.Printf("Wrote %s\n\nNext:\n  %[2]s run %[3]s.yaml    # run it on the sample input\n  %[2]s test %[3]s.yaml   # run its cases\n",
				strings.Join(written, ", "), a.name, name)
			return err
		},
	}
}

// writeStarter writes all of the files, or none.
func (a *app) writeStarter(name string) (written []string, err error) {
	if !starterName.MatchString(name) {
		return nil, usagef("%q cannot name a topology; use up to 64 letters, digits, _ and -, and no - at the start", name)
	} else if testcase.IsCases(name) {
		return nil, usagef("%s.yaml would be taken for a file of cases; choose a name that does not end in _test", name)
	}
	for _, file := range []struct{ name, text string }{
		{name + ".yaml", strings.ReplaceAll(starterTopology, "NAME", name)},
		{name + "_test.yaml", strings.ReplaceAll(starterCases, "NAME", name)},
		{name + ".jsonl", starterInput},
		{schemaFile, string(schema.Topology(a.registry))},
		{typesFile, scriptTypes},
	} {
		f, err := os.OpenFile(file.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		switch {
		case err == nil:
			_, err = f.WriteString(file.text)
			written, err = append(written, file.name), errors.Join(err, f.Close())
		case errors.Is(err, fs.ErrExist) && (file.name == schemaFile || file.name == typesFile):
			err = nil
		case errors.Is(err, fs.ErrExist):
			err = fmt.Errorf("%s is there already, so nothing was written; give another name, as in: %s init orders", file.name, a.name)
		}
		if err != nil {
			for _, own := range written {
				err = errors.Join(err, os.Remove(own))
			}
			return nil, err
		}
	}
	return written, nil
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a topology file, for editors",
		Long: "Print the JSON Schema (draft-07) of a topology file, with this program's types.\n\n" +
			"Save it as gale.schema.json. An editor that uses yaml-language-server then completes\n" +
			"and checks a topology that begins with this line:\n\n" +
			"  # yaml-language-server: $schema=gale.schema.json\n\n" +
			"The schema looks at each component alone. The validate command also checks how\n" +
			"they are linked, and their expressions and scripts.",
		Args:   takes(),
		Hidden: a.builder != nil,
		RunE: func(command *cobra.Command, _ []string) error {
			if a.builder != nil {
				return usagef("%s has its topology built in and reads no topology file, so it has no schema; use gale schema", a.name)
			}
			_, err := os.Stdout.Write(schema.Topology(a.registry))
			return err
		},
	}
}
