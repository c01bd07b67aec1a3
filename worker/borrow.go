package worker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/galestream/gale/topology"
)

// borrow returns an instance of the bolt that uses the named integration, or its own.
func (ce *callee) borrow(name string) (topology.Bolt, error) {
	c := ce.c
	ce.mu.Lock()
	idle := ce.idle[name]
	if n := len(idle); n > 0 {
		defer ce.mu.Unlock()
		ce.idle[name] = idle[:n-1]
		return idle[n-1], nil
	}
	ce.mu.Unlock()
	task := c.task(ce.task.index)
	task.Concurrency = 1
	if name != "" {
		all := c.in.plan.Integrations
		other := all[name]
		if c.Integration == nil {
			return nil, bad("it uses no integration")
		} else if other == nil || other.Type != c.Integration.Type {
			alike := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return all[name].Type != c.Integration.Type })
			return nil, bad("%s has no %s integration named %q; it has %q", c.in.plan.Name, c.Integration.Type, name, alike)
		}
		var err error
		if task.Connection, err = c.in.connection(other); err != nil {
			return nil, err
		}
	}
	return c.openBolt(task)
}

func (ce *callee) giveBack(name string, bolt topology.Bolt) {
	ce.mu.Lock()
	defer ce.mu.Unlock()
	if ce.closed {
		_ = closeIfCloser(bolt) // its call has been answered
	} else {
		ce.idle[name] = append(ce.idle[name], bolt)
	}
}

func (ce *callee) close() {
	ce.mu.Lock()
	idle := ce.idle
	ce.idle, ce.closed = nil, true
	ce.mu.Unlock()
	for name, bolts := range idle {
		for _, bolt := range bolts {
			ce.giveBack(name, bolt)
		}
	}
}

// connection returns an integration of the plan, which it opens if no task has.
func (in *instance) connection(integration *topology.Integration) (topology.Connection, error) {
	if open := in.connections[integration.Name]; open != nil {
		return open, nil
	}
	in.calls.mu.Lock()
	defer in.calls.mu.Unlock()
	if open := in.calls.borrowed[integration.Name]; open != nil {
		return open, nil
	}
	config, err := configure(in, integration.Configure)
	if err != nil {
		return nil, err
	}
	open, err := config.Open(in.life)
	if err != nil {
		return nil, fmt.Errorf("integration %q: %w", integration.Name, err)
	}
	if in.calls.borrowed == nil {
		in.calls.borrowed = map[string]topology.Connection{}
	}
	in.calls.borrowed[integration.Name] = open
	return open, nil
}
