package topology

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/textfile"
)

// Script is the JavaScript that transforms a bolt's rows. Package script runs it.
type Script struct {
	// File and Line say where Source begins, for messages.
	File   string
	Line   int
	Source string
}

// ReadScripts reads the script files that the bolts name into the spec, and bundles each script with what it
// imports, so that a worker needs no copy. What goes wrong is left to Compile to report. [Load] calls it.
func (s *Spec) ReadScripts() {
	for _, e := range s.Bolts {
		path, _ := e.Settings.Get("script_file").Text()
		key, script := inlineKey(e.Name), s.inlineScript(e)
		if path != "" {
			key, script = path, &Script{File: path, Line: 1}
			if !filepath.IsAbs(path) {
				path = filepath.Join(s.Dir, path)
			}
			text, err := textfile.Read(path)
			if script.Source = string(text); err != nil {
				s.keep(key, "", fmt.Errorf("cannot read its script_file %s: %w", key, err))
				continue
			}
		}
		module := jscode.Module{File: script.File, Line: script.Line, Source: script.Source, Root: s.Dir, Dir: filepath.Dir(path)}
		if !module.NeedsBundle() {
			if path != "" {
				s.keep(key, script.Source, nil)
			}
		} else if bundle, err := module.Bundle(); err != nil {
			s.keep(key, "", fmt.Errorf("has a script that cannot run: %w", err))
		} else {
			s.keep(key, bundle, nil)
		}
	}
}

// keep notes a script's text, or else the rest of a sentence about its bolt that says what is wrong.
func (s *Spec) keep(key, text string, problem error) {
	if s.Files == nil {
		s.Files = map[string]string{}
	}
	if s.Unreadable == nil {
		s.Unreadable = map[string]string{}
	}
	if problem == nil {
		s.Files[key] = text
	} else {
		s.Unreadable[key] = problem.Error()
	}
}

// inlineKey names, among a spec's files, the bundle of a script that is written in the topology's file.
func inlineKey(ref string) string { return "the script of " + ref }

// inlineScript returns a bolt's setting script as it is written.
func (s *Spec) inlineScript(e Entry) *Script {
	source, _ := e.Settings.Get("script").Text()
	script := &Script{File: s.File, Line: s.Position(keyBolts, e.Name, "script").Line, Source: source}
	if strings.Contains(source, "\n") { // a block begins below its key
		script.Line++
	}
	if script.File == "" {
		script.File, script.Line = e.Name, 1
	}
	return script
}

// scriptNeeds is what a bolt's script asks of its other settings.
type scriptNeeds struct {
	// unknown says that a problem keeps the script from being read.
	unknown bool
	// at is the setting that gives it.
	at []string
	// state says where it uses state or timers, if it does, as in "context.state at count.js:3".
	state string
	// ticks says that it defines the function tick, and mayTick something of that name.
	ticks, mayTick bool
	// onTimer says that it defines that function.
	onTimer bool
}

// script checks a bolt's script, and returns nil if it has none.
func (n *node) script(common boltSettings, info BoltInfo) (*Script, scriptNeeds) {
	needs := scriptNeeds{unknown: true}
	at, key, script := []string{"script"}, inlineKey(n.Name), n.spec.inlineScript(n.Entry)
	script.Source = common.Script
	switch path := common.ScriptFile; {
	case !n.sound("script") || !n.sound("script_file"):
		return nil, needs
	case path != "" && common.Script != "":
		n.failf(at, "has both script and script_file; give one")
		return nil, needs
	case path != "":
		at, key, script = []string{"script_file"}, path, &Script{File: path, Line: 1}
	case common.Script == "":
		if info.Scripted && !n.misspells("script") && !n.misspells("script_file") {
			n.failf(nil, "needs a script or a script_file")
		}
		return nil, scriptNeeds{unknown: info.Scripted || n.misspells("script") || n.misspells("script_file")}
	}
	if source, read := n.spec.Files[key]; read {
		script.Source = source
	} else if problem := n.spec.Unreadable[key]; problem != "" || script.Source == "" {
		n.failf(at, "%s", cmp.Or(problem, "has a script_file that was not read"))
		return nil, needs
	}
	if code, err := jscode.Compile(script.File, script.Line, script.Source); err != nil {
		n.failf(at, "has a script that cannot run: %v", err)
	} else {
		n.noteScript(at, script.Source, code.Origins)
		if info.Scripted || slices.ContainsFunc(n.component.own, func(s Stream) bool { return s.Passes }) { // its rows are its input
			for _, use := range expr.ScriptUses(script.Source) {
				use.Path = at
				n.fieldUses = append(n.fieldUses, use)
			}
		}
		n.bundles = code.Lines[jscode.Process] > 0
		needs = scriptNeeds{at: at, ticks: code.Ticks, mayTick: code.Lines[jscode.Tick] > 0, onTimer: code.Lines[jscode.OnTimer] > 0}
		for _, member := range []string{jscode.Timers, jscode.State} {
			line := jscode.ContextLine(script.Source, member)
			if line == 0 {
				continue
			}
			needs.state = fmt.Sprintf("context.%s at %s", member, code.Origins.Place(line))
			if member == jscode.Timers && !needs.onTimer {
				n.failf(at, "uses %s, but its script does not define onTimer(name, context)", needs.state)
			}
		}
	}
	// The script decides what the rows hold.
	for i := range n.component.Streams {
		if stream := &n.component.Streams[i]; !info.Scripted && stream.Name != ErrorStream {
			stream.Fields, stream.Passes = nil, false
		}
	}
	return script, needs
}

// checkParameters checks that each default is of its parameter's type.
func (n *node) checkParameters(declared map[string]Parameter) {
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if p := declared[name]; !p.Default.IsNull() && !p.Admits(p.Default) && n.sound("parameters", name) {
			n.failf([]string{"parameters", name, "default"}, "has a default for the parameter %q that is not of type %s", name, p.Type)
		}
	}
}

// checkCalls makes sure that the bolts which spouts serve exist, and that no name
// could mean two bolts.
func (c *compiler) checkCalls(plan *Plan) {
	for _, n := range c.nodes {
		if n.calls != "" && plan.Callee(n.calls) == nil {
			n.failf([]string{"call"}, "calls %q, which is no bolt's reference or title%s", n.calls, hint(c, n.calls, "components", c.byRef))
		}
		if title := n.component.Title; title != "" && n.component.Bolt != nil && plan.Callee(title) != n.component {
			n.failf([]string{"title"}, "has the title %q, which already names the bolt %q", title, plan.Callee(title).Ref)
		}
	}
}
