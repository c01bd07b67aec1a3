package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology/value"
)

const (
	maxLetters = 500
	// maxListed is how much of a tuple or a reason a list shows.
	maxListed = 4 << 10
	// replayPatience is how long a replay is waited for. It goes on afterwards.
	replayPatience = 10 * time.Second
)

type letter struct {
	inspect.Letter
	Tuple string `json:"tuple"`
	Cut   bool   `json:"cut"`
}

func letterOf(l deadletter.Letter) letter {
	return letter{Letter: inspect.LetterOf(l), Tuple: l.Fields.JSON()}
}

func (l letter) short() letter {
	for _, text := range []*string{&l.Tuple, &l.Reason, &l.FirstReason} {
		if len(*text) > maxListed {
			*text, l.Cut = strings.ToValidUTF8((*text)[:maxListed], "")+"…", true
		}
	}
	return l
}

type letters struct {
	Letters     []letter       `json:"letters"`
	Total       int            `json:"total"`
	ByComponent map[string]int `json:"byComponent"`
	// Targets is empty while the topology is not running, and Command then replays its letters.
	Targets []string `json:"targets"`
	Command string   `json:"command"`
}

// total sums up the counts of a component, or of all.
func total(counts map[string]int, component string) (sum int) {
	for name, n := range counts {
		if component == "" || component == name {
			sum += n
		}
	}
	return sum
}

// targetsOf is watchOf, with the components that can take the topology's dead letters now.
func (c *Console) targetsOf(r *http.Request) (*watch, deadletter.Targets, error) {
	w, err := c.watchOf(r)
	if err != nil {
		return nil, nil, err
	}
	client, err := c.client(r.Context())
	if err != nil {
		return nil, nil, err
	}
	return w, inspect.Targets(r.Context(), client, w.name), nil
}

func (c *Console) letters(r *http.Request) (page letters, err error) {
	query := r.URL.Query()
	offset, badOffset := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	limit, badLimit := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if badOffset != nil || badLimit != nil || offset < 0 || limit < 0 || limit > maxLetters {
		return page, refusef(http.StatusBadRequest, "offset must be 0 or more, and limit from 0 to %d", maxLetters)
	}
	w, targets, err := c.targetsOf(r)
	if err != nil {
		return page, err
	}
	if page.ByComponent, err = w.dead.Counts(r.Context()); err != nil {
		return page, err
	}
	page.Targets = list(slices.Sorted(maps.Keys(targets)))
	if len(page.Targets) == 0 {
		page.Command = c.replayCommand(r.Context(), w)
	}
	page.Letters, page.Total = []letter{}, total(page.ByComponent, query.Get("component"))
	err = w.dead.Page(r.Context(), query.Get("component"), offset, limit, func(l deadletter.Letter) {
		page.Letters = append(page.Letters, letterOf(l).short())
	})
	return page, err
}

func (c *Console) letter(r *http.Request) (letter, error) {
	w, err := c.watchOf(r)
	if err != nil {
		return letter{}, err
	}
	l, err := w.dead.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return letter{}, err
	} else if l == nil {
		return letter{}, refusef(http.StatusNotFound, "%s has no dead letter %q; it may have been replayed or purged", w.name, r.PathValue("id"))
	}
	return letterOf(*l), nil
}

type replaying struct {
	Component string
	// IDs is nil for all.
	IDs []string
	// To is empty for the components that failed them.
	To string
	// Tuple, unless it is empty, is the JSON to replay in place of the one letter's tuple.
	Tuple string
}

func (c *Console) replay(r *http.Request, asked replaying) (outcome, error) {
	ctx := r.Context()
	w, targets, err := c.targetsOf(r)
	if err != nil {
		return outcome{}, err
	}
	if len(targets) == 0 {
		return outcome{}, refusef(http.StatusConflict, "%s is not running; start it, or use '%s'", w.name, c.replayCommand(ctx, w))
	}
	ids := map[string]bool{}
	for _, id := range asked.IDs {
		ids[id] = true
	}
	request := deadletter.Request{Targets: targets, To: asked.To, Match: func(l deadletter.Letter) bool {
		return (asked.Component == "" || asked.Component == l.Component) && (asked.IDs == nil || ids[l.ID.String()])
	}}
	if asked.Tuple != "" {
		edited, err := value.Parse([]byte(asked.Tuple))
		if err != nil {
			return outcome{}, refusef(http.StatusBadRequest, "the edited tuple: %w", err)
		} else if len(asked.IDs) != 1 {
			return outcome{}, refusef(http.StatusBadRequest, "an edited tuple is for one letter")
		}
		request.Edit = func(deadletter.Letter) (value.Value, error) { return edited, nil }
	}
	replay, err := w.box.Begin(ctx, request)
	if errors.Is(err, deadletter.ErrRefused) {
		return outcome{}, refusal{http.StatusBadRequest, err}
	} else if err != nil {
		return outcome{}, err
	}
	if err := replay.Await(ctx, replayPatience); err != nil {
		return outcome{}, err
	}
	result, err := replay.Outcome(ctx)
	return outcome{result.String(), list(result.Troubles(func(gone string) string {
		return fmt.Sprintf("if it was renamed, choose %s in the list of components, and then where its letters go", gone)
	}))}, err
}

func (c *Console) replayCommand(ctx context.Context, w *watch) string {
	command := fmt.Sprintf("%s dead replay %s%s", c.config.Program, w.name, c.storeFlags())
	if run, _, _ := runstate.Last(ctx, w.store, w.name); run.File == "" && c.config.Registry != nil { // a fleet's run has none
		command += " --file FILE"
	}
	return command
}

// stoppedTopology no longer runs, and has left dead letters.
type stoppedTopology struct {
	Name string `json:"name"`
	// State is killed, finished or stopped.
	State       string `json:"state"`
	DeadLetters int    `json:"deadLetters"`
}

func (c *Console) stopped(ctx context.Context, client *fleet.Client) (rows []stoppedTopology, _ error) {
	names, err := runstate.Names(ctx, client.Store)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if inspect.Exists(ctx, client, name) {
			continue
		}
		counts, countErr := c.watchNamed(client.Store, name).dead.Counts(ctx)
		run, _, err := runstate.Last(ctx, client.Store, name)
		if err := errors.Join(countErr, err); err != nil {
			return nil, err
		}
		row := stoppedTopology{name, "stopped", total(counts, "")}
		if client.Topologies[name] != nil && run.File == "" { // only `gale run` stores a file
			row.State = "killed"
		} else if run.Finished {
			row.State = "finished"
		}
		if row.DeadLetters > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}
