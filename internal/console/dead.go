package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/galestream/gale/internal/deadletter"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/inspect"
)

const (
	maxLetters = 500
	// maxListed is how much of a tuple or a reason a list shows.
	maxListed = 4 << 10
	// replayPatience is how long a replay is waited for. It goes on afterwards.
	replayPatience = 10 * time.Second
)

type letter struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Component string    `json:"component"`
	From      string    `json:"from"`
	Reason    string    `json:"reason"`
	Undecoded bool      `json:"undecoded"`
	Tuple     string    `json:"tuple"`
	Cut       bool      `json:"cut"`
}

func letterOf(l deadletter.Letter) letter {
	return letter{l.ID.String(), l.Time, l.Component, l.Parent.String(), l.Reason, l.Undecoded, l.Fields.JSON(), false}
}

func (l letter) short() letter {
	for _, text := range []*string{&l.Tuple, &l.Reason} {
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

func (c *Console) letters(r *http.Request) (page letters, err error) {
	query := r.URL.Query()
	offset, badOffset := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	limit, badLimit := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if badOffset != nil || badLimit != nil || offset < 0 || limit < 0 || limit > maxLetters {
		return page, refusef(http.StatusBadRequest, "offset must be 0 or more, and limit from 0 to %d", maxLetters)
	}
	w, err := c.watchOf(r)
	if err != nil {
		return page, err
	}
	if page.ByComponent, err = w.dead.Counts(r.Context()); err != nil {
		return page, err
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
}

func (c *Console) replay(r *http.Request, asked replaying) (outcome, error) {
	ctx := r.Context()
	w, err := c.watchOf(r)
	if err != nil {
		return outcome{}, err
	}
	client, err := fleet.NewClient(ctx, w.store)
	if err != nil {
		return outcome{}, err
	} else if !inspect.Exists(ctx, client, w.name) {
		return outcome{}, refusef(http.StatusConflict, "%s is not running; start it, or use '%s dead replay %[1]s'", w.name, c.config.Program)
	}
	end, err := w.box.End(ctx)
	if err != nil {
		return outcome{}, err
	}
	ids := map[string]bool{}
	for _, id := range asked.IDs {
		ids[id] = true
	}
	queued, err := w.box.Replay(ctx, func(l deadletter.Letter) bool {
		return (asked.Component == "" || asked.Component == l.Component) && (asked.IDs == nil || ids[l.ID.String()])
	})
	if err != nil {
		return outcome{}, err
	} else if queued == 0 {
		return outcome{"no dead letters to replay", []string{}}, nil
	}
	replayed := english.Plural(queued, "dead letter", "")
	if delivered, err := w.box.AwaitReplay(ctx, replayPatience); err != nil || !delivered {
		return outcome{"queued " + replayed, []string{"not all is delivered yet; the topology delivers the rest when it can"}}, err
	}
	result := outcome{"replayed " + replayed, []string{}}
	again, err := w.box.CountAfter(ctx, end)
	if again > 0 {
		result.Warnings = []string{fmt.Sprintf("%s came meanwhile", english.Plural(again, "new dead letter", ""))}
	}
	return result, err
}
