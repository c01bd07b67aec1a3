package topology

import (
	"errors"
	"slices"
	"strings"

	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// InputRef is a setting that names some of a bolt's inputs: a parent, as in "users", or one of its
// streams, as in "route.users". [Compile] checks that the bolt has such an input, and another.
type InputRef Port

// IsSet reports whether the setting was given.
func (r InputRef) IsSet() bool { return r.Component != "" }

// Names reports whether it names the input that a tuple came by, which is the tuple's Parent.
func (r InputRef) Names(from *Port) bool {
	return r.IsSet() && from != nil && from.Component == r.Component && (r.Stream == "" || r.Stream == from.Stream)
}

func (r InputRef) String() string { return strings.TrimSuffix(Port(r).String(), ".") }

// DecodeSetting implements [setting.Custom].
func (r *InputRef) DecodeSetting(v value.Value, _ setting.Expander) error {
	if v.Kind() != value.KindString && v.Kind() != value.KindNumber || parsePort(v.Plain()).Component == "" {
		return errors.New("must name one of the bolt's inputs, such as users or route.users")
	}
	*r = InputRef(parsePort(v.Plain()))
	return nil
}

// EncodeSetting implements [setting.Custom].
func (r InputRef) EncodeSetting() value.Value {
	if !r.IsSet() {
		return value.Null
	}
	return value.String(r.String())
}

// SettingType implements [setting.Custom].
func (InputRef) SettingType() string { return "input" }

// PairFields returns the fields of a bolt with [BoltInfo.Pairs], one for each input: the references
// of the parents, or the names of the streams if both come from one parent.
func PairFields(inputs []Port) (fields []string) {
	for _, in := range inputs {
		if inputs[0].Component == inputs[len(inputs)-1].Component {
			fields = append(fields, in.Stream)
		} else {
			fields = append(fields, in.Component)
		}
	}
	return fields
}

// ports returns the streams that the bolt reads.
func (n *node) ports() (ports []Port) {
	for _, in := range n.inputs {
		ports = append(ports, in.From)
	}
	return ports
}

// checkInputRoles checks the inputs of a bolt that treats them differently.
func (n *node) checkInputRoles(config BoltConfig) {
	if !n.inputsKnown() {
		return
	}
	ports, differ := n.ports(), config.BoltInfo().Pairs
	if differ && len(ports) != 2 {
		n.failf([]string{"inputs"}, "needs exactly two inputs, whose tuples it pairs, and has %d", len(ports))
	}
	for path, custom := range setting.Customs(config) {
		ref, ok := custom.(*InputRef)
		if !ok || !ref.IsSet() {
			continue
		}
		differ = true
		switch others := slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return ref.Names(&p) }); {
		case len(others) == len(ports):
			n.failf(path, "has %s in %s, which is not among its inputs; add it there", words.Quote(ref.String()), path[0])
		case len(others) == 0 && len(ports) > 1:
			n.failf(path, "has %s in %s, which means all of its inputs; name one stream, as in %s", words.Quote(ref.String()), path[0], ports[0])
		case len(others) == 0:
			n.failf(path, "has its only input in %s; add the input whose tuples it is to pass on", path[0])
		}
	}
	if differ && n.component.join() != nil {
		n.failf([]string{"join"}, "cannot have a join, because a bolt of type %s tells its inputs apart itself", n.component.Type)
	}
}
