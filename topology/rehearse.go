package topology

import (
	"context"
	"errors"

	"github.com/galestream/gale/topology/value"
)

// Rehearser is a [BoltConfig] whose bolt can run in a test, with no effect outside Gale.
type Rehearser interface {
	// Rehearse is Open for a bolt that does all of its own work, but gives each request
	// to outside in place of sending it. The task has no Connection; integration is the
	// config of the bolt's, or nil.
	Rehearse(ctx context.Context, task *Task, integration IntegrationConfig, outside Outside) (Bolt, error)
}

// Outside stands in for a bolt's destination. It takes what the bolt would send for a
// tuple, and gives the answer, or null for the plainest success. The forms of both are the
// type's own. An error is that tuple's failure, and is classified already. It is safe for
// concurrent use.
type Outside func(ctx context.Context, t *Tuple, request value.Value) (answer value.Value, err error)

// ErrBadAnswer is wrapped by the failure of a tuple whose answer from [Outside] is not of
// the type's form. It is a mistake in the test, not in the topology.
var ErrBadAnswer = errors.New("bad answer")
