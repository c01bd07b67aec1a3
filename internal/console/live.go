package console

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
)

func (c *Console) topologies(ctx context.Context, client *fleet.Client) ([]inspect.Summary, error) {
	names, err := runstate.Names(ctx, client.Store)
	if err != nil {
		return nil, err
	}
	names = slices.Compact(slices.Sorted(slices.Values(append(names, client.Names()...))))
	// One that is not in the fleet is listed while `gale run` answers for it.
	return slices.DeleteFunc(inspect.List(ctx, client, names, c.deadIndexes(client.Store)), func(s inspect.Summary) bool {
		return !client.Active(s.Name) && s.State == "down"
	}), nil
}

// deadIndexes lets a list count dead letters with the indexes that are kept between requests.
func (c *Console) deadIndexes(s *store.Store) func(name string) *deadletter.Index {
	return func(name string) *deadletter.Index { return c.watchNamed(s, name).dead }
}

func (*Console) workers(ctx context.Context, client *fleet.Client) ([]inspect.Worker, error) {
	return inspect.Workers(ctx, client), nil
}

func (*Console) cluster(ctx context.Context, client *fleet.Client) ([]inspect.Server, error) {
	return inspect.Servers(ctx, client.Store)
}

func (c *Console) history(r *http.Request) ([]inspect.Revision, error) {
	w, err := c.watchOf(r)
	if err != nil {
		return nil, err
	}
	client, err := fleet.NewClient(r.Context(), w.store)
	if err != nil || client.Topologies[w.name] == nil { // `gale run` keeps none
		return []inspect.Revision{}, err
	}
	revisions, err := inspect.History(r.Context(), client, w.name)
	return list(revisions), err
}

// watch is what is kept of one topology between requests.
type watch struct {
	store *store.Store
	name  string
	box   *deadletter.Box
	dead  *deadletter.Index

	mu     sync.Mutex
	client *fleet.Client
	last   live
	at     time.Time
	// plan is that of the revision with this number, if it is not zero.
	plan     *topology.Plan
	revision int
}

func newWatch(s *store.Store, name string) *watch {
	box := deadletter.Open(s, name)
	return &watch{store: s, name: name, box: box, dead: box.Index(), client: &fleet.Client{View: fleet.NewView(true), Store: s}}
}

// A reading serves all requests for shortestReading, as when two tabs poll, and may take longestReading.
const (
	shortestReading = 250 * time.Millisecond
	longestReading  = 10 * time.Second
)

type live struct {
	Name        string              `json:"name"`
	State       string              `json:"state"`
	Revision    int                 `json:"revision"`
	Paused      bool                `json:"paused"`
	Findings    []health.Finding    `json:"findings"`
	Shapes      []shape             `json:"shapes"`
	Links       []edge              `json:"links"`
	Components  []inspect.Component `json:"components"`
	DeadLetters int                 `json:"deadLetters"`
}

func (c *Console) live(r *http.Request) (live, error) {
	w, err := c.watchOf(r)
	if err != nil {
		return live{}, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.at) < shortestReading {
		return w.last, nil
	}
	// A reading serves the next request too, so this one's end must not spoil it.
	ctx, cancel := c.whileConnected(context.WithoutCancel(r.Context()))
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, longestReading)
	defer cancel()
	if _, err := w.client.Sync(ctx, w.store); err != nil {
		return live{}, err
	}
	t := inspect.Read(ctx, w.client, w.name, w.dead)
	if !w.client.Active(w.name) && t.State == "down" {
		return live{}, refusef(http.StatusNotFound, "%s is not running", w.name)
	}
	if err := c.findPlan(ctx, w); err != nil {
		return live{}, err
	}
	now := live{Name: t.Name, State: t.State, Paused: t.Paused, Revision: t.Revision, Findings: t.Findings, DeadLetters: t.DeadLetters, Components: list(t.Components)}
	now.Shapes, now.Links = draw(w.plan, t)
	w.last, w.at = now, time.Now()
	return now, nil
}

// findPlan leaves the plan nil where this program cannot compile it.
func (c *Console) findPlan(ctx context.Context, w *watch) error {
	if own := c.config.Running; own != nil && own.Name == w.name {
		w.plan = own
		return nil
	}
	if w.client.Active(w.name) {
		running := w.client.Topologies[w.name].Running(w.client.Assignments[w.name])
		if running.Number == w.revision {
			return nil
		}
		revision, err := fleet.LoadRevision(ctx, w.store, w.name, running.Seq)
		if err == nil {
			w.plan, _ = c.config.Types.Adopt(revision.Spec, revision.Declared)
			w.revision = running.Number
		}
		return err
	}
	run, _, err := runstate.Last(ctx, w.store, w.name)
	if err != nil {
		return err
	}
	w.plan, w.revision = nil, 0
	if builder, ok := c.config.Types.(*topology.Builder); ok {
		w.plan, _ = builder.Build()
	} else if spec, err := topology.Load(run.File, run.Values...); err == nil { // `gale run` stores only its file's name
		w.plan, _ = topology.Compile(spec, c.config.Registry)
	}
	return nil
}
