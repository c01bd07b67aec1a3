package topology

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/galestream/gale/topology/value"
)

// Rehearser is a [BoltConfig] whose bolt can run in a test, with no effect outside Gale.
type Rehearser interface {
	// Rehearse is Open for a bolt that does all of its own work, but gives each request
	// to outside in place of sending it. The task has no Connection; integration is the
	// config of the bolt's, or nil. ctx comes from [Spec.Rehearsing].
	Rehearse(ctx context.Context, task *Task, integration IntegrationConfig, outside Outside) (Bolt, error)
}

// Outside stands in for a bolt's destination. It takes what the bolt would send for a
// tuple, and gives the answer, or null for the plainest success. The forms of both are the
// type's own. An error is that tuple's failure, and is classified already. It is safe for
// concurrent use.
type Outside func(ctx context.Context, t *Tuple, request value.Value) (answer value.Value, err error)

type folderKey struct{}

// Rehearsing returns the context for [Rehearser.Rehearse], which knows the topology's folder.
func (s *Spec) Rehearsing(ctx context.Context) context.Context {
	return context.WithValue(ctx, folderKey{}, s.Dir)
}

// RequestPath returns a path setting as a request shows it, which is the same in every
// checkout: from the topology's folder, if it is in there. ctx is that of Rehearse.
func RequestPath(ctx context.Context, path string) string {
	folder, _ := ctx.Value(folderKey{}).(string)
	if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return filepath.ToSlash(path)
}

// ErrBadAnswer is wrapped by the failure of a tuple whose answer from [Outside] is not of
// the type's form. It is a mistake in the test, not in the topology.
var ErrBadAnswer = errors.New("bad answer")

// BadAnswer returns an [ErrBadAnswer] that says what is wrong, and what the type takes.
func BadAnswer(problem error, takes string) error {
	return Permanent(fmt.Errorf("%w: %w; this type of bolt takes %s", ErrBadAnswer, problem, takes))
}

// CheckMembers says why an answer is neither null nor an object of some of these members.
func CheckMembers(answer value.Value, names ...string) error {
	if !answer.IsNull() && answer.Kind() != value.KindObject {
		return fmt.Errorf("%.60s is not a map", answer)
	}
	for name := range answer.Members() {
		if !slices.Contains(names, name) {
			return fmt.Errorf("it has the unknown member %.60q", name)
		}
	}
	return nil
}

// Tell gives a request to a destination that has nothing to answer.
func (o Outside) Tell(ctx context.Context, t *Tuple, request value.Value) error {
	answer, err := o(ctx, t, request)
	if err != nil {
		return err
	}
	if err := CheckMembers(answer); err != nil {
		return BadAnswer(err, "no answer")
	}
	return nil
}

// Request returns a request for [Outside] of the members that are not null or empty.
// A payload means something even then, so add that with [value.Value.With].
func Request(members ...value.Member) value.Value {
	return value.Object(slices.DeleteFunc(slices.Clone(members), func(m value.Member) bool {
		return slices.Contains([]string{"null", `""`, "[]", "{}"}, m.Value.JSON())
	})...)
}

// Gather returns an object with each name once: with its value, or with the list of
// its values if it is repeated. It is the form of headers in a request.
func Gather(pairs []value.Member) value.Value {
	var members []value.Member
	values := map[string][]value.Value{}
	for _, pair := range pairs {
		if values[pair.Name] = append(values[pair.Name], pair.Value); len(values[pair.Name]) == 1 {
			members = append(members, pair)
		}
	}
	for i, m := range members {
		if all := values[m.Name]; len(all) > 1 {
			members[i].Value = value.Array(all...)
		}
	}
	return value.Object(members...)
}

// Configured returns the integration that Rehearse was given as its concrete type, or nil.
func Configured[C IntegrationConfig](integration IntegrationConfig) *C {
	switch config := any(integration).(type) {
	case C:
		return &config
	case *C:
		return config
	}
	return nil
}
