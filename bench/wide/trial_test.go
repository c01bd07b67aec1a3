//go:build linux

package wide

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// trial is one case of the benchmark: a topology, and a Go function that must give the same output.
//
// Its YAML may have <order> for the path of the order in a tuple, <n> for the number of tuples, and
// <url> and <name> for those of the run, and <dir> for its folder.
type trial struct {
	name string
	// shapes are two, unless they are given.
	shapes []shape
	// integration is named to. spout is named in, and reads the input file unless it is given.
	integration, spout string
	// spouts and bolts are further entries, one a line.
	spouts, bolts string
	// out has the inputs and the value of the bolt that writes the output file. Without it there is none.
	out string
	// command takes the place of "gale run".
	command []string
	// floor runs in a process of its own.
	floor func(*run)
	// prepare sets up what is outside for one run. If the output goes there, it returns a function that fetches it.
	prepare func(testing.TB, *run) (output func() []string)
}

func trials() []trial {
	return slices.Concat(fileTrials(), boltTrials(), settingTrials(), scriptTrials(), jqTrials(), sqlTrials(), brokerTrials(), webTrials(), shellTrials(), everydayTrials(), commandTrials())
}

func (c trial) on(shapes []shape) trial {
	c.shapes = shapes
	return c
}

// passing is a trial whose bolt "it" passes on the messages for which keep is true, or without keep all of them.
func passing(name, bolts string, keep func(*order) bool) trial {
	return trial{name: name, bolts: bolts, out: `inputs: [it], value: "{{ .body }}"`, floor: func(r *run) {
		for line := range r.lines() {
			if keep == nil && jsontext.Value(line).IsValid(lenient) || keep != nil && keep(r.Shape.decode(line)) {
				r.writeLine(line)
			}
		}
	}}
}

// building is a trial whose bolt "it" emits what step writes.
func building(name, bolts string, step func(*run, *order)) trial {
	return trial{name: name, bolts: bolts, out: "inputs: [it]", floor: func(r *run) {
		for o := range r.orders() {
			step(r, o)
		}
	}}
}

// result is the row of most trials.
type result[T any] struct {
	V T `json:"v"`
}

// computing is a trial whose bolt "it" emits a [result] for each order.
func computing[T any](name, bolts string, f func(*order) T) trial {
	return building(name, bolts, func(r *run, o *order) { r.write(result[T]{f(o)}) })
}

// rewriting is a trial whose bolt "it" emits the tuple with a change to its order.
func rewriting(name, bolts string, change func(order map[string]any)) trial {
	return trial{name: name, bolts: bolts, out: `inputs: [it], value: "{{ .body }}"`, floor: func(r *run) {
		for line := range r.lines() {
			var message map[string]any
			check(json.Unmarshal(line, &message, lenient))
			if r.Shape.Nested {
				change(message["data"].(map[string]any)["order"].(map[string]any))
			} else {
				change(message)
			}
			r.write(message)
		}
	}}
}

func (c trial) topology(r *run) string {
	indent := func(lines string) string {
		return "  " + strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n  ") + "\n"
	}
	text := "name: wide\n"
	if c.integration != "" {
		text += "integrations:\n" + indent("to: "+c.integration)
	}
	text += "spouts:\n" + indent("in: "+cmp.Or(c.spout, "{type: file, path: input}")) + indent(c.spouts) + "bolts:\n" + indent(c.bolts)
	if c.out != "" {
		text += indent("out: {type: file, path: output, " + c.out + "}")
	}
	return strings.NewReplacer("<order>", r.Shape.path(), "<n>", strconv.Itoa(r.N), "<url>", r.URL, "<name>", r.Name, "<dir>", r.path(""), "\t", "").Replace(text)
}

// run is one use of a trial, by Gale or by the floor. Its folder has the files input, output and log.
type run struct {
	Trial, Dir string
	Shape      shape
	N          int
	// URL is a server's, and Name that of a table, a topic or a queue that only this run has.
	URL, Name string

	// meanwhile, if prepare sets it, runs beside the process.
	meanwhile func() error
	output    *bufio.Writer
	encoder   *jsontext.Encoder
}

func (r *run) path(name string) string { return filepath.Join(r.Dir, name) }

// replace puts other content in a file of the run.
func (r *run) replace(name string, content []byte) {
	check(os.RemoveAll(r.path(name))) // the input is a link to a file that other runs share
	check(os.WriteFile(r.path(name), content, 0o600))
}

func (r *run) lines() iter.Seq[[]byte] { return linesOf(r.path("input")) }

func (r *run) orders() iter.Seq[*order] {
	return func(yield func(*order) bool) {
		for line := range r.lines() {
			if !yield(r.Shape.decode(line)) {
				return
			}
		}
	}
}

func (r *run) write(row any) { check(json.MarshalEncode(r.encoder, row)) }

func (r *run) writeLine(line []byte) {
	must(r.output.Write(line))
	check(r.output.WriteByte('\n'))
}

// linesOf gives lines that are valid until the next.
func linesOf(path string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		file := must(os.Open(path))
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 1<<16), 1<<20)
		for lines.Scan() && yield(lines.Bytes()) {
		}
		check(lines.Err())
	}
}

// floorVariable tells a copy of the test binary to be the floor of a run, which it has as JSON.
const floorVariable = "WIDE_FLOOR"

func runFloor(description string) {
	var r run
	check(json.Unmarshal([]byte(description), &r))
	file := must(os.Create(r.path("output")))
	r.output = bufio.NewWriterSize(file, 1<<16)
	r.encoder = jsontext.NewEncoder(r.output, lenient)
	all := trials()
	all[slices.IndexFunc(all, func(c trial) bool { return c.name == r.Trial })].floor(&r)
	check(r.output.Flush())
	check(file.Close())
}

// sameLines returns an error unless both have the same lines, each as often. JSON may be spelled differently.
func sameLines(gale, floor []string) error {
	surplus := map[string]int{}
	for sign, lines := range map[int][]string{1: gale, -1: floor} {
		for _, line := range lines {
			if canonical := jsontext.Value(line); canonical.Canonicalize() == nil {
				line = string(canonical)
			}
			surplus[line] += sign
		}
	}
	for line, n := range surplus {
		if n != 0 {
			return fmt.Errorf("of Gale's %d lines and the floor's %d, Gale has this %+d times: %.600s", len(gale), len(floor), n, line)
		}
	}
	return nil
}
