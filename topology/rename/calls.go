package rename

import (
	"fmt"
	"slices"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

// scriptOf returns a bolt's script, and the setting that gives it.
func scriptOf(spec *topology.Spec, e topology.Entry) (text, key string) {
	if text, ok := e.Settings.Get("script").Text(); ok {
		return text, "script"
	}
	return spec.Files[e.Settings.Get("script_file").Plain()], "script_file"
}

// Callers returns the bolts whose scripts write out a call to a name, such as "shop/prices".
func Callers(spec *topology.Spec, name string) (refs []string) {
	for _, e := range spec.Bolts {
		text, _ := scriptOf(spec, e)
		if names, _ := jscode.Callees(text); slices.Contains(names, name) {
			refs = append(refs, e.Name)
		}
	}
	return refs
}

// Dangling returns the calls that can only fail, as a changed name leaves them: a script
// writes out a bolt, title or integration that its own topology lacks.
func Dangling(spec *topology.Spec) (problems topology.Errors) {
	anyTitle := slices.ContainsFunc(spec.Bolts, func(e topology.Entry) bool { return setting.HasVariable(e.Settings.Get("title").Plain()) })
	for _, e := range spec.Bolts {
		text, key := scriptOf(spec, e)
		names, computed := jscode.Callees(text)
		for _, n := range jscode.Namings(text) {
			var what string
			switch {
			case spec.IsForeign(n.Bolt), n.Bolt == "" && (computed || slices.ContainsFunc(names, spec.IsForeign)): // another topology has its own integrations
			case setting.HasVariable(n.Bolt + n.Integration):
			case n.Integration == "" && spec.Callee(n.Bolt).Name == "" && !anyTitle:
				what = fmt.Sprintf("calls %.80q, but no bolt has that reference or title", n.Bolt)
			case n.Integration != "" && !slices.ContainsFunc(spec.Integrations, func(e topology.Entry) bool { return e.Name == n.Integration }):
				what = fmt.Sprintf("asks for the integration %.80q, but none has that name", n.Integration)
			}
			if what != "" && topology.ValidReference(e.Name) {
				problems = append(problems, topology.Error{
					Message: fmt.Sprintf("bolt %q: line %d of its script %s; correct the name", e.Name, n.Line, what),
					Pointer: "/bolts/" + e.Name + "/" + key,
				})
			}
		}
	}
	return problems
}

// Idle returns the bolts that nothing in the topology sets going: they have no input and no
// tick, and no script or spout calls them. One that declares its parameters or its response
// is meant to be called from outside, and is left out. The topology need not be valid.
func Idle(spec *topology.Spec) (refs []string) {
	var called []string
	for _, e := range spec.Spouts {
		if name, ok := e.Settings.Get("call").Text(); ok {
			called = append(called, name)
		}
	}
	for _, e := range spec.Bolts {
		text, _ := scriptOf(spec, e)
		names, computed := jscode.Callees(text)
		if computed { // it may call any
			return nil
		}
		called = append(called, names...)
	}
	for _, e := range spec.Bolts {
		means := func(name string) bool { return spec.Callee(name).Name == e.Name }
		if len(e.Inputs()) == 0 && !slices.ContainsFunc([]string{"tick", "parameters", "response"}, e.Settings.Has) && !slices.ContainsFunc(called, means) {
			refs = append(refs, e.Name)
		}
	}
	return refs
}
