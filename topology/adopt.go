package topology

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	// Keeping is set for a type that is [Stateful].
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
			d.Bolt.Doc, d.Keeping = "", c.keeping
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
	c := &compiler{spec: spec, types: r.types, adopted: map[string]Declaration{}}
	maps.Copy(c.adopted, declared)
	return c.compile()
}

// Adopt implements [Types] for the builder's own topology, with any settings and
// in any order.
func (b *Builder) Adopt(spec *Spec, _ map[string]Declaration) (*Plan, error) {
	errOther := fmt.Errorf("this program runs only its own topology %q, with the components that it was built with", b.name)
	// Every worker must get the same plan, so the spec's order is the one that counts.
	arranged := map[string][]*built{}
	for _, r := range roles {
		own := b.entries[r.section]
		for _, written := range *spec.section(r.section) {
			i := slices.IndexFunc(own, func(e *built) bool { return e.name == written.Name })
			if i < 0 || r.typeOf(own[i].config) != written.Settings.Get("type").Plain() {
				return nil, errOther
			}
			arranged[r.section] = append(arranged[r.section], own[i].writtenAs(written))
		}
		if spec.Name != b.name || len(arranged[r.section]) != len(own) {
			return nil, errOther
		}
	}
	return b.compile(spec, arranged)
}

// writtenAs returns a copy in which each grouping in code is at the input that a spec writes in the same way.
func (e built) writtenAs(written Entry) *built {
	inCode, own := e.inCode, maps.Collect(setting.Encode(e.common).Get("inputs").Elements())
	e.inCode = map[int]grouping.Spec{}
	for at, chosen := range inCode {
		for i, input := range written.Settings.Get("inputs").Elements() {
			if sameRoute(input, own[at]) {
				e.inCode[i] = chosen
			}
		}
	}
	return &e
}

// sameRoute compares two inputs as they are written, leaving aside whether they are durable.
func sameRoute(a, b value.Value) bool {
	return !slices.ContainsFunc([]string{"from", "stream", "grouping", "fields"}, func(name string) bool { return !value.Equal(a.Get(name), b.Get(name)) })
}

// absentType stands in for the config of a type that this program lacks. An integration needs none.
func absentType(r role, d Declaration) any {
	switch {
	case r.section == keySpouts:
		return absentSpout{absent{d}}
	case d.Keeping != nil:
		return absentStateful{absentBolt{absent{d}}}
	}
	return absentBolt{absent{d}}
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
