package stateview

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const keyParameter = "key"

// Keys returns the keys that a call to a bolt with state may mean. The first that has state is the one.
//
// A URL or a command line cannot tell the number 42 from the string "42". So a text stands for the
// JSON that it spells, and then for itself, unless the bolt declares the type of its parameter key.
func Keys(bolt *topology.BoltPlan, call *topology.Call) ([]value.Value, error) {
	keys, err := given(call)
	if err != nil {
		return nil, err
	}
	fields, single := keyFields(bolt)
	switch {
	case single && (len(keys) == 0 || keys[0].IsNull()):
		return []value.Value{value.Null}, nil
	case single:
		return nil, errors.New("it keeps one state for all of its tuples, so give no key")
	case len(keys) == 0:
		return nil, errors.New(`it keeps state, so a call needs the parameter "key", which says whose state to read`)
	case len(fields) > 1 && (keys[0].Kind() != value.KindArray || len(maps.Collect(keys[0].Elements())) != len(fields)):
		return nil, fmt.Errorf("its key is made of %s, so give a JSON array of %d values", strings.Join(fields, " and "), len(fields))
	case len(fields) > 1:
		return keys[:1], nil
	}
	declared, kind := bolt.Parameters[keyParameter], keys[0].Kind()
	keys = slices.DeleteFunc(keys, func(key value.Value) bool { return !declared.Admits(key) })
	if len(keys) == 0 {
		return nil, fmt.Errorf("the parameter %q must be of type %s, not %s", keyParameter, declared.Type, kind)
	}
	return keys, nil
}

// given returns the readings of a call's parameter key, if it has that.
func given(call *topology.Call) (keys []value.Value, err error) {
	if kind := call.Parameters.Kind(); kind != value.KindObject && kind != value.KindNull {
		return nil, fmt.Errorf("the parameters must be an object, not of type %s", kind)
	}
	names := slices.Sorted(maps.Keys(call.TextParameters))
	for name := range call.Parameters.Members() {
		names = append(names, name)
	}
	for _, name := range names {
		if name != keyParameter {
			return nil, fmt.Errorf("it keeps state, so its only parameter is %q, and not %.60q", keyParameter, name)
		}
	}
	if text, found := call.TextParameters[keyParameter]; found {
		if spelled, err := value.Parse([]byte(text)); err == nil {
			keys = append(keys, spelled)
		}
		return append(keys, value.TextOrBytes([]byte(text))), nil
	}
	if key, found := call.Parameters.Lookup(keyParameter); found {
		keys = append(keys, key)
	}
	return keys, nil
}

// keyFields returns the fields that make a bolt's key, unless an expression does, and whether all tuples have one key.
func keyFields(bolt *topology.BoltPlan) (fields []string, single bool) {
	if bolt.State.OwnKey {
		return nil, !bolt.State.Key.IsSet() && !bolt.State.Spread
	}
	fields = bolt.Inputs[0].Grouping.Fields
	return fields, len(fields) == 0
}
