package route

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/graph"
)

// OnlyKey is the key at a bolt whose tuples all have the same. Its group is the first task's at any parallelism.
var OnlyKey = turn.Key{ID: topology.ID{Hi: 1}, Hash: grouping.Groups}

// Keyer finds the key that a tuple has at a bolt. It is not safe for concurrent use.
type Keyer struct {
	ctx    context.Context
	bolt   *graph.Node
	single bool
	spread bool // see [topology.AnyKey]
	// own is set for a bolt that chooses its key. Any other has paths, by input.
	own       *expr.Key
	paths     [][][]string
	canonical []byte
	values    []value.Value
}

// NewKeyer is for a bolt that is [graph.Node.Keyed]. Expressions run within ctx.
func NewKeyer(ctx context.Context, bolt *graph.Node) *Keyer {
	k := &Keyer{ctx: ctx, bolt: bolt, single: bolt.SingleKey()}
	if state := bolt.Bolt.State; state != nil && state.OwnKey {
		k.own, k.spread = new(state.Key.AsKey()), state.Spread
		return k
	}
	for _, input := range bolt.Bolt.Inputs {
		var paths [][]string
		for _, field := range input.Grouping.Fields {
			paths = append(paths, strings.Split(field, "."))
		}
		k.paths = append(k.paths, paths)
	}
	return k
}

// Key returns a tuple's key.
func (k *Keyer) Key(e *backlog.Entry) (turn.Key, error) {
	t := &e.Tuple
	switch {
	case k.single:
		return OnlyKey, nil
	case e.StateKey.JSON != "":
		return turn.Key{Value: value.Trusted(e.StateKey.JSON), ID: e.StateKey.ID, Hash: e.Key}, nil
	case t.CameDue():
		return k.Locate(t.Get("key")), nil
	case k.spread:
		return anyKey(cmp.Or(t.Key, t.ID.Lo|1)), nil
	case t.Past.Get().Row && k.hashAlone(t):
		return turn.Key{Hash: t.Key}, nil
	case k.own != nil:
		v, err := k.own.Of(k.ctx, t.Scope())
		if err != nil {
			return turn.Key{}, fmt.Errorf("key: %w", err)
		}
		return k.Locate(v), nil
	}
	for i, input := range k.bolt.Bolt.Inputs {
		event, found := t.Fields, input.From == *t.Parent
		if !t.Source.IsNull() { // it was joined, or is a row that was made of its input
			event, found = t.Source.Lookup(input.From.Component)
		}
		if found && len(k.paths[i]) == len(k.paths[0]) {
			return k.of(event, k.paths[i])
		}
	}
	return turn.Key{}, fmt.Errorf("it has no key, since the bolt no longer groups what comes from %s", t.Parent)
}

// hashAlone reports whether a replayed row goes by the hash that it had. That is so if the script
// has no use for its key, or if it came of a timer or a tick, and so has no parent's event to give one.
func (k *Keyer) hashAlone(row *topology.Tuple) bool {
	state := k.bolt.Bolt.State
	return state != nil && (state.OwnKey || state.Private) || row.Source.JSON() == "{}"
}

// of makes a key of an event's fields. A bolt with state needs them all, since the tuples
// that lack one would share a value.
func (k *Keyer) of(event value.Value, paths [][]string) (turn.Key, error) {
	k.values = k.values[:0]
	for _, path := range paths {
		field, found := event.Find(path...)
		if !found && k.bolt.Bolt.HasValues() {
			return turn.Key{}, fmt.Errorf("its key %s is missing; check the spelling in the input's fields, or filter such tuples out", strings.Join(path, "."))
		}
		k.values = append(k.values, field)
	}
	if len(paths) == 1 {
		return k.Locate(k.values[0]), nil
	}
	return k.Locate(value.Array(k.values...)), nil
}

// Locate returns the key that has a value, which is an array if it is made of several fields.
func (k *Keyer) Locate(v value.Value) turn.Key {
	k.canonical = k.canonical[:0]
	switch {
	case k.single && v.IsNull():
		return OnlyKey
	case k.single:
		return turn.Key{}
	case k.spread:
		hash, _ := strconv.ParseUint(v.Plain(), 16, 64)
		return anyKey(hash)
	case k.own != nil || len(k.paths[0]) == 1:
		k.canonical = v.AppendCanonical(k.canonical)
	default:
		for _, field := range v.Elements() {
			k.canonical = field.AppendCanonical(k.canonical)
		}
	}
	return turn.NewKey(v, k.canonical)
}

// anyKey returns the key that has a hash. A tuple that is given it keeps its place in the order of its key.
func anyKey(hash uint64) turn.Key {
	text := append(strconv.AppendUint(append(make([]byte, 0, 18), '"'), hash, 16), '"')
	return turn.Key{Value: value.Trusted(string(text)), ID: topology.ID{Hi: hash}, Hash: hash}
}

// place gives a tuple its key, and returns the task that is to get it. One whose key cannot
// be found goes to the first task, to fail there.
func (k *Keyer) place(e *backlog.Entry) (task int) {
	if k.single { // as one key, every tuple would wait for any other downstream
		return 0
	}
	found, _ := k.Key(e)
	if found.Hash != 0 {
		e.Key, e.StateKey = found.Hash, backlog.StateKey{JSON: found.Value.JSON(), ID: found.ID}
	}
	return grouping.Owner(grouping.Group(found.Hash), k.bolt.Parallelism)
}
