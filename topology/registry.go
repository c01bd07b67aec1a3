package topology

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Registry is the types that topology files can name. Fill it before it is used;
// it is then safe for concurrent use.
//
// A type is given as a prototype: a config struct, or a pointer to one. Each
// component gets a copy, untagged fields included, with its settings decoded over
// it. The Add methods panic on a mistake in the program: a type name that is empty
// or taken, a malformed tag, or a setting that has the name of a common one.
type Registry struct {
	spouts       map[string]SpoutConfig
	bolts        map[string]BoltConfig
	integrations map[string]IntegrationConfig
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	return &Registry{map[string]SpoutConfig{}, map[string]BoltConfig{}, map[string]IntegrationConfig{}}
}

// AddSpout adds a type of spout.
func (r *Registry) AddSpout(prototype SpoutConfig) {
	register(r.spouts, spoutRole, prototype.SpoutInfo().Type, prototype)
}

// AddBolt adds a type of bolt.
func (r *Registry) AddBolt(prototype BoltConfig) {
	register(r.bolts, boltRole, prototype.BoltInfo().Type, prototype)
}

// AddIntegration adds a type of integration.
func (r *Registry) AddIntegration(prototype IntegrationConfig) {
	register(r.integrations, integrationRole, prototype.IntegrationInfo().Type, prototype)
}

// Spouts returns the prototypes of the spouts, in the order of their type names.
func (r *Registry) Spouts() []SpoutConfig { return byName(r.spouts) }

// Bolts returns the prototypes of the bolts, in the order of their type names.
func (r *Registry) Bolts() []BoltConfig { return byName(r.bolts) }

// Integrations returns the prototypes of the integrations, in the order of their type names.
func (r *Registry) Integrations() []IntegrationConfig { return byName(r.integrations) }

func register[C any](types map[string]C, r role, name string, prototype C) {
	if _, taken := types[name]; taken {
		panic(fmt.Sprintf("topology: the %s type %q is added twice", r.noun, name))
	}
	if err := r.admits(name, prototype); err != nil {
		panic("topology: " + err.Error())
	}
	types[name] = copyOf(prototype)
}

func byName[C any](types map[string]C) []C {
	var prototypes []C
	for _, name := range slices.Sorted(maps.Keys(types)) {
		prototypes = append(prototypes, types[name])
	}
	return prototypes
}

// copyOf returns a shallow copy of a prototype, of the same Go type.
func copyOf[C any](prototype C) C {
	v := reflect.ValueOf(prototype)
	if v.Kind() != reflect.Pointer {
		return prototype
	}
	own := reflect.New(v.Type().Elem())
	if !v.IsNil() {
		own.Elem().Set(v.Elem())
	}
	return own.Interface().(C)
}
