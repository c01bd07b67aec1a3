// Package child runs the programs of the shell spout and the shell bolt: it gives each a folder and
// an environment, drains its standard error, and sees to it that none outlives the worker.
package child

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// The protocols that a program may speak.
const (
	Multilang = "multilang"
	JSONLines = "jsonl"
)

// Program is the settings that the spout and the bolt share.
type Program struct {
	Command  []string          `gale:"command,required" doc:"The program and its arguments, as a list. No shell reads them."`
	Files    []string          `gale:"files,code" doc:"The files and folders, beside the topology's file, that the program needs. It runs in a folder with a copy of each. A submit packs them."`
	Env      map[string]string `gale:"env,secret" doc:"Its environment variables. Of the worker's own, it gets only PATH, HOME and those of the locale."`
	Protocol string            `gale:"protocol" default:"multilang" enum:"multilang,jsonl" doc:"How it talks on its standard input and output: as in Storm, or in plain lines of JSON."`
	Conf     value.Value       `gale:"conf" doc:"With multilang, the configuration that it gets in the handshake."`
	Outputs  topology.Outputs  `gale:"streams" doc:"Its streams, each with the list of its fields, which names the values of a multilang tuple. The default is one stream, named default, of any fields."`

	ReadTree setting.ReadTree
}

// Check implements [setting.Checker].
func (p Program) Check() (problems setting.Problems) {
	if name := p.Command[0]; name == "" || len(p.Command) == 1 && strings.Contains(name, " ") && !filepath.IsAbs(name) {
		problems.Addf("command", "must be a list of the program and its arguments, such as [python3, score.py]")
	}
	for name := range p.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			problems.Addf("env", "has the name %q, which no variable can have", name)
		}
	}
	switch {
	case p.Conf.IsNull():
	case p.Protocol != Multilang:
		problems.Addf("conf", "is for the multilang protocol; give a jsonl program its settings in env or as arguments")
	case p.Conf.Kind() != value.KindObject:
		problems.Addf("conf", "must be a map")
	}
	return problems
}

// Streams returns the declared streams.
func (p Program) Streams() []topology.Stream { return p.Outputs.Streams() }

// Pack implements [topology.Packer].
func (p Program) Pack() error {
	files, err := p.readFiles()
	if err != nil || p.ReadTree == nil {
		return err
	}
	for _, argument := range p.Command {
		name := filepath.ToSlash(filepath.Clean(argument))
		if _, packed := files[name]; packed || filepath.Ext(name) == "" && !strings.HasPrefix(argument, "./") || name == "." {
			continue
		}
		if found, _ := p.ReadTree(name); found[name].Data != nil {
			return fmt.Errorf("its command names %s, which the program would not find, since it runs in a folder of its own; add files: [%s]", argument, name)
		}
	}
	return nil
}

func (p Program) readFiles() (map[string]setting.File, error) {
	files := map[string]setting.File{}
	for _, name := range p.Files {
		if p.ReadTree == nil {
			return nil, fmt.Errorf("%s cannot be read outside a topology", name)
		}
		found, err := p.ReadTree(name)
		if err != nil {
			return nil, fmt.Errorf("its files cannot have %s: %w", name, err)
		}
		maps.Copy(files, found)
	}
	return files, nil
}

// inherited are the worker's variables that a program gets, beside those that start with LC_. Windows
// starts hardly any program without the last four.
var inherited = []string{"PATH", "HOME", "LANG", "LANGUAGE", "SYSTEMROOT", "PATHEXT", "USERPROFILE", "TEMP"}

func (p Program) environment() map[string]string {
	env := map[string]string{}
	if p.Protocol == JSONLines { // or Python would keep its answers in a buffer
		env["PYTHONUNBUFFERED"] = "1"
	}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		if name = variableName(name); slices.Contains(inherited, name) || strings.HasPrefix(name, "LC_") {
			env[name] = text
		}
	}
	maps.Copy(env, p.Env)
	return env
}

// Launcher starts a program, as often as that is needed.
type Launcher struct {
	path  string
	args  []string
	env   []string
	files map[string]setting.File
	task  *topology.Task
}

// Launcher reads the program's files, and makes sure that the program exists.
func (p Program) Launcher(task *topology.Task) (_ *Launcher, err error) {
	l, env := &Launcher{args: p.Command, task: task, env: []string{}}, p.environment()
	for name, text := range env {
		l.env = append(l.env, name+"="+text)
	}
	if l.files, err = p.readFiles(); err != nil {
		return nil, err
	}
	l.path, err = l.find(p.Command[0], env["PATH"])
	return l, err
}

// find returns a program's absolute path, or its path among the files. It searches the program's PATH, which need not be the worker's.
func (l *Launcher) find(name, path string) (string, error) {
	if filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	if file, packed := l.files[filepath.ToSlash(filepath.Clean(name))]; filepath.Base(name) != name {
		if !packed || !file.Executable && executableBits {
			return "", fmt.Errorf("%s is not an executable file among its files", name)
		}
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return found, nil
		}
	}
	return "", fmt.Errorf("the program %s is not installed, or is in no folder of PATH", name)
}

// unpack makes a folder with the files. No name can lead out of it.
func (l *Launcher) unpack(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range l.files {
		mode := os.FileMode(0o600)
		if file.Executable {
			mode = 0o700
		}
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(name, file.Data, mode); err != nil {
			return err
		}
	}
	return nil
}
