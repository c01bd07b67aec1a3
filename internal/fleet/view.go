package fleet

import (
	"bytes"
	"context"
	"strings"

	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
)

// View is a copy of a fleet's records, by name. Sync replaces a record and never
// changes one, so a record may be handed to another goroutine.
type View struct {
	Topologies  map[string]*Topology
	Assignments map[string]*Assignment
	// Workers has those with a lease. Only a full view has them, their Successors and the Leader.
	Workers    map[string]*WorkerLease
	Successors map[string]*Successor
	Leader     Member

	pattern string
	cursor  uint64
	rows    map[string]store.Row
	ended   []store.Row // leases that were seen to end, for the leader to clear away
}

// NewView returns an empty view of the topologies and their assignments, and
// with full also of the workers.
func NewView(full bool) *View {
	v := &View{
		Topologies: map[string]*Topology{}, Assignments: map[string]*Assignment{}, Workers: map[string]*WorkerLease{},
		Successors: map[string]*Successor{}, pattern: planPattern, rows: map[string]store.Row{},
	}
	if full {
		v.pattern = allPattern
	}
	return v
}

// Sync brings the view up to date, and reports whether anything but the renewal
// of a lease has happened.
func (v *View) Sync(ctx context.Context, s *store.Store) (changed bool, err error) {
	err = s.Scan(ctx, v.pattern, &v.cursor, func(row store.Row) error {
		if bytes.Equal(v.rows[row.Key].Data, row.Data) {
			v.rows[row.Key] = row
			return nil
		}
		changed = true
		return v.apply(row)
	})
	return changed, err
}

func (v *View) apply(row store.Row) (err error) {
	if name, ok := strings.CutPrefix(row.Key, topologyPrefix); ok {
		err = decodeInto(row, v.Topologies, name)
	} else if name, ok := strings.CutPrefix(row.Key, assignedPrefix); ok {
		err = decodeInto(row, v.Assignments, name)
	} else if name, ok := strings.CutPrefix(row.Key, workerPrefix); ok {
		return applyLease(v, row, v.Workers, name)
	} else if name, ok := strings.CutPrefix(row.Key, successorPrefix); ok {
		return applyLease(v, row, v.Successors, name)
	} else if row.Key == leaderKey {
		err = row.Decode(&v.Leader)
	}
	if err == nil {
		v.rows[row.Key] = row
	}
	return err
}

func applyLease[V any](v *View, row store.Row, leases map[string]*lease.Record[V], name string) error {
	if err := decodeInto(row, leases, name); err != nil {
		return err
	}
	v.rows[row.Key] = row
	if leases[name].Holder == "" {
		delete(leases, name)
		delete(v.rows, row.Key)
		v.ended = append(v.ended, row)
	}
	return nil
}

func decodeInto[R any](row store.Row, records map[string]*R, name string) error {
	record := new(R)
	err := row.Decode(record)
	if err == nil {
		records[name] = record
	}
	return err
}

// Holds reports whether a member still has its lease.
func (v *View) Holds(m Member) bool {
	w := v.Workers[m.Name]
	return w != nil && w.Holder == m.Holder
}

// Active reports whether a topology was submitted, and is not yet gone after a kill.
func (v *View) Active(name string) bool {
	t, a := v.Topologies[name], v.Assignments[name]
	return t != nil && (!t.Killed || a != nil && len(a.Members) > 0)
}
