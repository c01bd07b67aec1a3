// Package try runs a draft in the real runtime and on a store of its own: all of it with
// [Topology], or one bolt's script with [Script]. What it reads is real, and what it would
// write or send is withheld.
//
// For a script, the bolt and each that is called run as a small topology by itself. So a
// mistake or an unset variable elsewhere in a draft fails only the calls that meet it, and
// executed rows have nowhere to go.
package try

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/authoring/secret"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/simulation"
)

const (
	// timeLimit is above the limit of one run of a function, whose error has a line.
	timeLimit = 15 * time.Second
	maxRows   = 1000
)

// Draft is a topology to try, with what it may use.
type Draft struct {
	Spec     *topology.Spec
	Registry *topology.Registry
	// Env gives the components that are opened their variables.
	Env setting.Env
	// Fleet makes a call that reads another topology.
	Fleet func(context.Context, topology.Call) *topology.Response
	// Secrets are kept out of the result, as are those of the components that are opened.
	Secrets secret.List
	// AllowShell lets bolts start their programs. Without it, each of their tuples fails.
	AllowShell bool
}

var errNoShell = errors.New("its program was not started; to allow that, start the console with --allow-shell")

// run is a try under way.
type run struct {
	Draft
	*recorder
	ctx context.Context
}

func (r *run) options(world simulation.World, observer simulation.Observer) simulation.Options {
	return simulation.Options{World: world, Start: time.Now(), Observer: observer, Log: zap.New(scriptLog{r.recorder})}
}

// guard returns the world in which a plan can change nothing outside Gale. A bolt that only reads
// gets its variables and its real integration, in the plan itself. Any other is a stand-in whose
// requests are withheld, and which goes on as after the plainest success.
func (r *run) guard(plan *topology.Plan) (simulation.World, error) {
	world := simulation.World{Bolts: map[string]simulation.Bolt{}, Integrations: map[string]simulation.Integration{}}
	read := map[string]bool{} // by type, since a call may choose another integration of its bolt's type
	for _, e := range plan.Spec.Bolts {
		c := plan.Component(e.Name)
		written, _, err := c.Bolt.Configure(nil)
		if err != nil {
			return world, err
		}
		// A variable may decide whether it writes, as in method: ${METHOD}.
		c.Bolt.Configure = withEnv(r, c.Bolt.Configure)
		config, _, unset := c.Bolt.Configure(nil)
		if unset != nil {
			config = written
		}
		if c.StartsPrograms() && !r.AllowShell {
			world.Bolts[e.Name] = simulation.Bolt{Config: config, Generic: true,
				Outside: func(string, *topology.Tuple, value.Value) (value.Value, error) { return value.Null, errNoShell }}
			continue
		}
		if c.Bolt.ReadOnly || !topology.Writes(config) {
			if c.Integration != nil {
				read[c.Integration.Type] = true
			}
			continue
		}
		world.Bolts[e.Name] = simulation.Bolt{Config: config, Generic: unset != nil, Lenient: true,
			Outside: func(_ string, t *topology.Tuple, request value.Value) (value.Value, error) {
				if setting.HasVariable(e.Settings.JSON()) { // the request would show the variable's value
					request = t.Fields
				}
				r.withhold(e.Name, request)
				return value.Null, nil
			}}
	}
	for name, integration := range plan.Integrations {
		if read[integration.Type] {
			integration.Configure = withEnv(r, integration.Configure)
		} else {
			world.Integrations[name] = simulation.Integration{}
		}
	}
	return world, nil
}

// creator is an integration that may create what it opens, even for a bolt that only reads.
type creator[C any] interface{ WithoutCreating() (C, error) }

// withEnv gives a config the draft's variables, where a simulation would give it none. It also
// keeps an integration from creating anything.
func withEnv[C any](r *run, configure topology.Configure[C]) topology.Configure[C] {
	return func(setting.Env) (C, []string, error) {
		config, secrets, err := configure(func(name string) (string, bool) {
			text, set := r.Env(name)
			if set {
				r.concealVariable(name, text)
			}
			return text, set
		})
		r.conceal(secrets)
		if c, ok := any(config).(creator[C]); ok && err == nil {
			config, err = c.WithoutCreating()
		}
		return config, secrets, err
	}
}

// callFleet makes a call that reads another topology. Of one that executes, it withholds
// request in the name of component.
func (r *run) callFleet(call topology.Call, component string, request value.Value) *topology.Response {
	if call.Mode != topology.CallExecute {
		return r.Fleet(r.ctx, call)
	}
	r.withhold(component, request)
	return &topology.Response{Status: 200, OK: true, Results: []value.Value{}}
}

// compileMending compiles until no problem is left that mend can take out of the spec. Mend
// gets the problem's path, padded to three steps, and reports whether it has changed anything.
func compileMending(spec *topology.Spec, compile func() (*topology.Plan, error), mend func(path []string, problem topology.Error) bool) (*topology.Plan, error) {
	const unnamed = "draft"
	for {
		plan, err := compile()
		problems, _ := errors.AsType[topology.Errors](err)
		changed := false
		for _, problem := range problems {
			path := append(problem.Path(), "", "", "")
			if path[0] == "name" && spec.Name != unnamed {
				spec.Name, changed = unnamed, true
			}
			changed = mend(path, problem) || changed
		}
		if !changed {
			return plan, err
		}
	}
}

// remove takes an entry out of a list, whose array may be shared, and reports whether it was there.
func remove(entries *[]topology.Entry, name string) bool {
	before := len(*entries)
	*entries = slices.DeleteFunc(slices.Clone(*entries), func(e topology.Entry) bool { return e.Name == name })
	return len(*entries) < before
}

func parseRows(texts []string) ([]value.Value, error) {
	if len(texts) > maxRows {
		return nil, fmt.Errorf("a test takes at most %d rows", maxRows)
	}
	rows := make([]value.Value, len(texts))
	for i, text := range texts {
		var err error
		if rows[i], err = value.Parse([]byte(text)); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		} else if rows[i].Kind() != value.KindObject {
			return nil, fmt.Errorf(`row %d is not an object, such as {"body": "text"}`, i+1)
		}
	}
	return rows, nil
}
