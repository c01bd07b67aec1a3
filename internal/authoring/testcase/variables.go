package testcase

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/simulation"
)

// variablePattern finds a variable's name, and what follows it: a default, or its end.
var variablePattern = regexp.MustCompile(`\$\{([A-Za-z_]\w*|file:[^}]*?)(:-|\})`)

// standInForms make values for a variable from its name, until its setting takes one.
var standInForms = []string{
	"NAME", "NAME@example.com", "+15005550006", "https://NAME.invalid", "/NAME",
}

const unfit = "give the topology's variables values that fit, under variables: %w"

// environment is the variables that one component sees.
type environment map[string]string

func (e environment) find(name string) (string, bool) {
	text, set := e[name]
	return text, set
}

// without takes the stand-ins out of secrets, so that messages show them.
func without(secrets, standIns []string) []string {
	return slices.DeleteFunc(secrets, func(s string) bool { return slices.Contains(standIns, s) })
}

// configure reads the configs of a plan's bolts and integrations with a case's variables. An
// integration that does not take the stand-ins for the variables that it lacks has no config.
func configure(plan *topology.Plan, variables map[string]string) (simulation.World, error) {
	all := simulation.World{Bolts: map[string]simulation.Bolt{}, Integrations: map[string]simulation.Integration{}}
	var errs []error
	for _, entry := range plan.Spec.Bolts {
		config, secrets, err := withStandIns(entry, plan.Component(entry.Name).Bolt.Configure, variables)
		if err != nil {
			errs = append(errs, fmt.Errorf(unfit, err))
			continue
		}
		all.Bolts[entry.Name] = simulation.Bolt{Config: config, Secrets: secrets}
	}
	for _, entry := range plan.Spec.Integrations {
		// A made-up URL would tell its bolts of a host, or a kind of database, that is not theirs.
		values, open := standIns(entry, variables)
		if config, secrets, err := plan.Integrations[entry.Name].Configure(values.find); err == nil {
			all.Integrations[entry.Name] = simulation.Integration{Config: config, Secrets: without(secrets, open)}
		} else if len(open) == 0 {
			errs = append(errs, fmt.Errorf(unfit, err))
		} else {
			all.Integrations[entry.Name] = simulation.Integration{}
		}
	}
	return all, errors.Join(errs...)
}

// withStandIns reads a config with the case's variables. Any other that has no default
// gets the first stand-in that leaves the fewest problems.
func withStandIns(entry topology.Entry, read topology.Configure[topology.BoltConfig], variables map[string]string) (topology.BoltConfig, []string, error) {
	values, open := standIns(entry, variables)
	problems := func() int {
		if _, _, err := read(values.find); err != nil {
			return strings.Count(err.Error(), "\n") + 1
		}
		return 0
	}
	fewest := problems()
	for _, name := range open {
		best := values[name]
		for i := 1; i < len(standInForms) && fewest > 0; i++ {
			values[name] = strings.ReplaceAll(standInForms[i], "NAME", name)
			if n := problems(); n < fewest {
				best, fewest = values[name], n
			}
		}
		values[name] = best
	}
	config, secrets, err := read(values.find)
	return config, without(secrets, open), err
}

// standIns returns variables with each that an entry lacks set to its name, and those names.
func standIns(entry topology.Entry, variables map[string]string) (values environment, open []string) {
	values = environment{}
	maps.Copy(values, variables)
	for _, found := range variablePattern.FindAllStringSubmatch(entry.Settings.JSON(), -1) {
		if _, set := values[found[1]]; !set && found[2] == "}" {
			values[found[1]], open = found[1], append(open, found[1])
		}
	}
	return values, open
}
