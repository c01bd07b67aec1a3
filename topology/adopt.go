package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Declaration is what a worker must know of a component to route tuples around
// it, even if its program lacks that type.
type Declaration struct {
	Streams []Stream   `json:"streams,omitempty"`
	Spout   *SpoutInfo `json:"spout,omitempty"`
	Bolt    *BoltInfo  `json:"bolt,omitempty"`
	// Keeping is set for a bolt that keeps state.
	Keeping *Keeping `json:"keeping,omitempty"`
}

// Declarations returns the declaration of each component, by reference.
func (p *Plan) Declarations() map[string]Declaration {
	all := map[string]Declaration{}
	for _, c := range p.Components {
		var d Declaration
		if c.Spout != nil {
			d.Spout, d.Streams = new(c.Spout.Info), c.Streams[:len(c.Streams)-2] // without the end and error streams
			d.Spout.Doc = ""
		} else {
			d.Bolt, d.Streams = new(c.Bolt.Info), c.own
			d.Bolt.Doc = ""
			if c.Bolt.State != nil {
				d.Keeping = new(c.Bolt.State.Keeping)
			}
		}
		all[c.Ref] = d
	}
	return all
}

// Types is the components that a program has: a [*Registry] or a [*Builder].
type Types interface {
	// Adopt compiles a spec that another program has submitted. A component
	// whose type is not here is in the plan, but fails to configure.
	Adopt(spec *Spec, declared map[string]Declaration) (*Plan, error)
}

// Adopt implements [Types].
func (r *Registry) Adopt(spec *Spec, declared map[string]Declaration) (*Plan, error) {
	c := r.compiler(spec)
	c.spoutTypes.absent = func(ref string) SpoutConfig { return absentSpout{absent{declared[ref]}} }
	c.boltTypes.absent = func(ref string) BoltConfig {
		bolt := absentBolt{absent{declared[ref]}}
		if bolt.declared.Keeping != nil {
			return absentStateful{bolt}
		}
		return bolt
	}
	c.integrationTypes.absent = func(string) IntegrationConfig { return nil }
	return c.compile()
}

// Adopt implements [Types] for the builder's own topology, with any settings and
// in any order.
func (b *Builder) Adopt(spec *Spec, _ map[string]Declaration) (*Plan, error) {
	// Every worker must get the same plan, so the spec's order is the one that counts.
	arranged := &Builder{
		errs: b.errs, inCode: map[inputKey]grouping.Spec{},
		integrations: arrange(b.integrations, spec.Integrations), spouts: arrange(b.spouts, spec.Spouts), bolts: arrange(b.bolts, spec.Bolts),
	}
	if spec.Name != b.name || arranged.integrations == nil || arranged.spouts == nil || arranged.bolts == nil {
		return nil, fmt.Errorf("this program runs only its own topology %q, with the components that it was built with", b.name)
	}
	// A grouping in code goes to the input that the spec writes in the same way.
	for key, inCode := range b.inCode {
		bolt := b.bolts[key.bolt]
		at, own := slices.Index(arranged.bolts, bolt), setting.Encode(bolt.common.Inputs[key.input])
		for i, written := range spec.Bolts[at].Settings.Get("inputs").Elements() {
			if sameRoute(written, own) {
				arranged.inCode[inputKey{at, i}] = inCode
			}
		}
	}
	return arranged.compile(spec)
}

// sameRoute compares two inputs as they are written, leaving aside whether they are durable.
func sameRoute(a, b value.Value) bool {
	return !slices.ContainsFunc([]string{"from", "stream", "grouping", "fields"}, func(name string) bool { return !value.Equal(a.Get(name), b.Get(name)) })
}

// arrange puts a builder's entries in the order of a spec's. It returns nil unless
// both have the same names and types.
func arrange[Config, Common any](own []*declared[Config, Common], written []Entry) []*declared[Config, Common] {
	left := map[string]*declared[Config, Common]{}
	for _, d := range own {
		left[d.name] = d
	}
	arranged := make([]*declared[Config, Common], len(written))
	for i, e := range written {
		d := left[e.Name]
		if d == nil || setting.Encode(d.common).Get("type") != e.Settings.Get("type") {
			return nil
		}
		arranged[i] = d
		delete(left, e.Name)
	}
	if len(arranged) != len(own) {
		return nil
	}
	return arranged
}

var errAbsent = errors.New("this program does not have the type")

type absent struct{ declared Declaration }

func (a absent) Streams() []Stream { return a.declared.Streams }

type absentSpout struct{ absent }

func (a absentSpout) SpoutInfo() SpoutInfo                     { return given(a.declared.Spout, SpoutInfo{}) }
func (absentSpout) Open(context.Context, *Task) (Spout, error) { return nil, errAbsent }

type absentBolt struct{ absent }

func (a absentBolt) BoltInfo() BoltInfo                      { return given(a.declared.Bolt, BoltInfo{}) }
func (absentBolt) Open(context.Context, *Task) (Bolt, error) { return nil, errAbsent }

type absentStateful struct{ absentBolt }

func (a absentStateful) Keeps() Keeping { return *a.declared.Keeping }
