package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/stored/spool"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/rpc"
	"github.com/galestream/gale/worker/internal/tracking"
)

// configs are the settings of what runs here, with their variables expanded. Those of the
// bolts are in their operators.
type configs struct {
	integrations map[string]topology.IntegrationConfig
	spouts       map[string]topology.SpoutConfig
}

// Open reads every config before it opens anything, so that all unset variables are named at
// once, and a topology that cannot start touches nothing.
func (in *Instance) Open() error {
	configs, err := in.configure()
	if err != nil {
		return err
	}
	if in.Conn, err = in.host.Session.Connect(in.Run.Life); err != nil {
		return err
	}
	if err := in.connect(configs.integrations); err != nil {
		return err
	}
	if err := in.investigate(); err != nil {
		return err
	}
	if err := in.findRewinds(); err != nil {
		return err
	}
	if err := in.openBolts(); err != nil {
		return err
	}
	for _, s := range in.spouts {
		if err := s.Open(configs.spouts[s.Component.Ref]); err != nil {
			return err
		}
	}
	if in.resumer != nil {
		if err := in.resumer.Open(); err != nil {
			return err
		}
	}
	return in.subscribe()
}

func (in *Instance) configure() (configs, error) {
	all := configs{map[string]topology.IntegrationConfig{}, map[string]topology.SpoutConfig{}}
	var errs []error
	for _, n := range in.graph.Nodes {
		if !n.RunsHere() {
			continue
		}
		if n.Integration != nil {
			if _, done := all.integrations[n.Integration.Name]; !done {
				all.integrations[n.Integration.Name] = configure(in, n.Integration.Configure, &errs)
			}
		}
		if n.Bolt != nil {
			in.operators[n].Config = configure(in, n.Bolt.Configure, &errs)
		} else {
			all.spouts[n.Ref] = configure(in, n.Spout.Configure, &errs)
		}
	}
	return all, errors.Join(errs...)
}

func configure[C any](in *Instance, read topology.Configure[C], errs *[]error) C {
	config, secrets, err := read(in.host.Env)
	in.Secrets.Add(secrets)
	*errs = append(*errs, err)
	return config
}

// connect opens the integrations, and gives each component its own and its way to call bolts.
func (in *Instance) connect(integrations map[string]topology.IntegrationConfig) error {
	for name, config := range integrations {
		connection, err := config.Open(in.Run.Life)
		if err != nil {
			return component.Fault{Err: in.Secrets.Scrub(fmt.Errorf("integration %q: %w", name, err)), Concerns: func(c *topology.Component) bool {
				return c.Integration != nil && c.Integration.Name == name
			}}
		}
		in.connections[name] = connection
	}
	for _, c := range in.Routes.Components {
		c.Caller = rpc.Caller{From: c, Client: in.Client()}
		if c.Integration != nil {
			c.Connection = in.connections[c.Integration.Name]
		}
	}
	return nil
}

func (in *Instance) findRewinds() error {
	if in.Role == Listener {
		return nil
	}
	err := in.rewinds.Find(in.Run, in.Plan)
	for _, b := range in.bounds {
		b.Follow(&in.rewinds)
	}
	return err
}

// Client returns a way to call the bolts of an instance that is open.
func (in *Instance) Client() call.Client {
	return call.Client{Conn: in.Conn, Store: in.Run.Store, Plan: cmp.Or(in.Callable, in.Plan), Direct: in.calls.Direct}
}

func (in *Instance) openBolts() (err error) {
	var rows *spool.Spool
	if slices.ContainsFunc(in.graph.Nodes, (*graph.Node).Spools) {
		// Nothing runs while a generation starts, so the first member can tidy up.
		if rows, err = spool.Open(in.Run.Life, in.Run.Store, in.Plan.Name, in.graph.Me == 0); err != nil {
			return err
		}
	}
	watermarkers := map[*graph.Node]*tracking.Watermarker{}
	for n := range in.operators {
		if n.Timed() && n.Here > 0 {
			watermarkers[n] = in.tracker.NewWatermarker(n)
		}
	}
	for _, t := range in.bolts {
		if t.State != nil {
			t.State.Watermarker = watermarkers[t.Operator.Node]
		}
		if err := t.Open(rows); err != nil {
			return err
		}
	}
	return nil
}

// subscribe begins to take what comes over NATS: the other members' packets, calls and taps.
func (in *Instance) subscribe() error {
	if err := in.peers.Open(in.Conn); err != nil {
		return err
	}
	calls := rpc.Options{Services: in.Services, Conn: in.Conn, Plan: in.Plan, Connections: in.connections, Env: in.host.Env}
	if err := in.calls.Serve(calls, in.bolts); err != nil {
		return err
	}
	if in.Role != Listener { // which emits nothing
		if err := in.serveTaps(); err != nil {
			return err
		}
	}
	return in.Conn.Flush() // so that what the others send finds its subscriber
}

// A component that takes longer than this to open counts as having failed to.
const openPatience = 15 * time.Second

// OpenOrClose is [Instance.Open] for a fleet, which must not wait for ever. An open that is
// given up on is closed whenever it returns.
func (in *Instance) OpenOrClose(ctx, leaving context.Context) (err error) {
	opened := make(chan error, 1)
	go func() { opened <- in.Open() }()
	select {
	case err = <-opened:
		if err != nil {
			_ = in.Close() // the first error is the cause
		}
		return err
	case <-time.After(openPatience):
		err = fmt.Errorf("its components did not open within %v", openPatience)
	case <-leaving.Done():
		err = errors.New("the worker is leaving")
	case <-ctx.Done():
		err = ctx.Err()
	}
	in.Run.Life.End()
	go func() {
		<-opened //nolint:errcheck // nobody is left to tell of either error
		_ = in.Close()
	}()
	return err
}

// Close releases what Open took. It follows a drain, an open that failed, or the news that
// others have gone on without this member. What the instance still holds has then come again
// from its source, so parking it would repeat it, and out of order.
func (in *Instance) Close() error {
	in.Run.Abort()
	in.halt()
	in.Run.Life.End()
	in.peers.Close()
	in.calls.Close()
	if in.taps != nil {
		in.taps.Close()
	}
	if in.Conn != nil {
		in.Conn.Close()
	}
	in.Run.Join()
	in.discardNotes()
	err := in.closeTasks()
	for _, c := range in.Routes.Components {
		if n := c.Parked.Load(); n > 0 {
			in.Log.Info("parked tuples in the store; the next start delivers them first", c.Field(), zap.Int64("tuples", n))
		}
	}
	for name, connection := range in.connections {
		if err := component.Close(connection); err != nil {
			in.Log.Warn("closing an integration", zap.String("integration", name), zap.Error(err))
		}
	}
	return err
}

func (in *Instance) closeTasks() error {
	var errs []error
	if !in.started { // a spout that runs closes itself
		for _, s := range in.spouts {
			errs = append(errs, s.Close())
		}
	}
	for _, t := range in.bolts {
		errs = append(errs, t.Close())
	}
	if in.resumer != nil {
		in.resumer.Close()
	}
	return errors.Join(errs...)
}
