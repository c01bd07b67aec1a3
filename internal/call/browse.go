package call

import (
	"context"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Query chooses entries of a bolt's state.
type Query struct {
	// Key, if set, is one key as a user has typed it.
	Key *string
	// Otherwise the entries begin at From, as in [Browse], and end after Limit unless that is zero.
	From  uint64
	Limit int
}

// Browse gives the entries of a running bolt's state to each, and returns the From of those that
// it has left, or zero. It holds a few mebibytes of them at a time. A failed call is a [*topology.CallError].
func (c Client) Browse(ctx context.Context, bolt string, q Query, each func(entry value.Value) error) (resume uint64, err error) {
	resolving, cancel := c.limit(ctx)
	defer cancel()
	name, ref, failed := c.resolve(resolving, bolt)
	if failed != nil {
		return 0, failed.Error
	}
	request := Request{Call: topology.Call{Mode: topology.CallList, RowLimit: q.Limit}, Browse: &Browse{From: &q.From}}
	if q.Key != nil {
		request.TextParameters, request.Browse.From = map[string]string{"key": *q.Key}, nil
	}
	for {
		asking, cancel := c.limit(ctx)
		p, err := c.exchange(ctx, asking, name, boltSubject(c.Store, name, ref), request, true)
		cancel()
		if err != nil {
			p.Response = *unanswered(name+"/"+ref, err)
		}
		if p.Error != nil {
			return 0, p.Error
		}
		for _, entry := range p.Results {
			if err := each(entry); err != nil {
				return 0, err
			}
		}
		if q.Limit > 0 {
			request.RowLimit -= len(p.Results)
		}
		if p.Resume == 0 || q.Limit > 0 && request.RowLimit <= 0 {
			return p.Resume, nil
		}
		q.From = p.Resume
	}
}
