package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Declaration is what a worker must know of a component to route tuples around
// it, even if its program lacks that type.
type Declaration struct {
	Streams []Stream   `json:"streams,omitempty"`
	Spout   *SpoutInfo `json:"spout,omitempty"`
	Bolt    *BoltInfo  `json:"bolt,omitempty"`
}

// Declarations returns the declaration of each component, by reference.
func (p *Plan) Declarations() map[string]Declaration {
	all := map[string]Declaration{}
	for _, c := range p.Components {
		d := Declaration{Streams: c.Streams[:len(c.Streams)-1]}
		if c.Spout != nil {
			d.Spout = new(c.Spout.Info)
			d.Spout.Doc = ""
		} else {
			d.Bolt = new(c.Bolt.Info)
			d.Bolt.Doc = ""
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
	c.boltTypes.absent = func(ref string) BoltConfig { return absentBolt{absent{declared[ref]}} }
	c.integrationTypes.absent = func(string) IntegrationConfig { return nil }
	return c.compile()
}

// Adopt implements [Types] for the builder's own topology, with any settings.
func (b *Builder) Adopt(spec *Spec, _ map[string]Declaration) (*Plan, error) {
	alike := func(a, b Entry) bool { return a.Name == b.Name && a.Settings.Get("type") == b.Settings.Get("type") }
	own := b.Spec()
	if spec.Name != own.Name || !slices.EqualFunc(spec.Integrations, own.Integrations, alike) ||
		!slices.EqualFunc(spec.Spouts, own.Spouts, alike) || !slices.EqualFunc(spec.Bolts, own.Bolts, alike) {
		return nil, fmt.Errorf("this program runs only its own topology %q, with the components that it was built with", own.Name)
	}
	return b.compile(spec)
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
