package stateview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// ErrNoState is the answer for a bolt that has none to browse.
var ErrNoState = errors.New("it keeps no state")

// Stored gives the entries of a bolt's state to each, as its workers would, but reads them from
// the store. key is one key as a user has typed it, or nil for all.
func Stored(ctx context.Context, s *store.Store, plan *topology.Plan, bolt string, key *string, each func(entry value.Value) error) error {
	c := plan.Callee(bolt)
	if c == nil {
		return fmt.Errorf("%s has no bolt of that name; it has %q", plan.Name, plan.BoltRefs())
	} else if !c.Bolt.HasValues() {
		return ErrNoState
	}
	var keys []value.Value
	log, err := logOf(ctx, s, plan.Name, c)
	if err == nil && key != nil {
		keys, err = Keys(c.Bolt, &topology.Call{TextParameters: map[string]string{keyParameter: *key}})
	}
	if err != nil {
		return err
	}
	view, opened, err := openView(ctx, plan.Name, c)
	if err != nil {
		return err
	}
	if closer, ok := opened.(io.Closer); ok {
		defer closer.Close() //nolint:errcheck // it has run no tuple
	}
	return state.Read(ctx, s, plan.Name, log, func(table *state.Table) error {
		if key == nil {
			_, err := view.list(ctx, table, func(state.Cell) bool { return true }, each)
			return err
		}
		for _, key := range keys {
			if found, err := view.list(ctx, table, func(c state.Cell) bool { return value.Equal(c.Key.Value, key) }, each); found || err != nil {
				return err
			}
		}
		return nil
	})
}

// logOf refuses a bolt whose state was stored under other settings, which would seem to have none.
func logOf(ctx context.Context, s *store.Store, name string, c *topology.Component) (string, error) {
	own := state.LogName(state.Keyed, c.Ref, c.Bolt.State.Signature)
	logs, err := s.Logs(ctx, name)
	if err == nil && !slices.Contains(logs, own) && slices.ContainsFunc(logs, func(log string) bool {
		kind, ref, _ := state.ParseLogName(log)
		return kind == state.Keyed && ref == c.Ref
	}) {
		err = errors.New("its key or the shape of its state has changed since that was stored; give --file with the topology as it last ran")
	}
	return own, err
}

// openView opens the bolt, in case it is a reader. One that reaches outside Gale is left closed,
// since looking at its state must have no effect there.
func openView(ctx context.Context, name string, c *topology.Component) (view View, opened topology.Bolt, err error) {
	view = View{Plan: c.Bolt.State, Now: time.Now(), Whole: true}
	if c.Integration != nil || c.Bolt.Info.OnHost {
		return view, nil, nil
	}
	config, _, err := c.Bolt.Configure(setting.Env(os.LookupEnv).WithFiles())
	if err != nil {
		return view, nil, err
	}
	if topology.Writes(config) && !c.Bolt.ReadOnly {
		return view, nil, nil
	}
	task := &topology.Task{
		Topology: name, Component: c.Ref, Parallelism: 1, Concurrency: 1, ReadOnly: true,
		Log: zap.NewNop(), Clock: clockwork.NewRealClock(), Stdin: strings.NewReader(""), Stdout: io.Discard,
	}
	for _, input := range c.Bolt.Inputs {
		task.Inputs = append(task.Inputs, input.From)
	}
	opened, err = config.Open(ctx, task)
	view.Reader, _ = opened.(topology.StateReader)
	return view, opened, err
}

// list gives the rows of the cells that keep picks, and reports whether there were any.
func (v View) list(ctx context.Context, table *state.Table, keep func(state.Cell) bool, each func(value.Value) error) (found bool, err error) {
	for group := range grouping.Groups {
		cells := table.CellsOf(group, keep)
		if err := errors.Join(table.Err(), ctx.Err()); err != nil {
			return found, err
		}
		for row, err := range v.Rows(cells, 0) {
			if err == nil {
				found, err = true, each(row.Value)
			}
			if err != nil {
				return found, err
			}
		}
	}
	return found, nil
}
