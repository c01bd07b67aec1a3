package console

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	entriesInPage = 50
	// The state of one key can be many megabytes, of which the page shows the start.
	mostOfEntry = 256 << 10
)

// stateEntry has texts of JSON, since the page would round large numbers in values.
type stateEntry struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Entry is all of it, as `gale state` prints it.
	Entry string `json:"entry"`
	// Cut says that Entry is only the start.
	Cut bool `json:"cut"`
}

type statePage struct {
	Entries []stateEntry `json:"entries"`
	// Next is the parameter from for the next page, or empty on the last.
	Next string `json:"next"`
}

// state returns the entry of one key of a running bolt, or else a page of entries.
func (c *Console) state(r *http.Request) (statePage, error) {
	page, asked, query := statePage{Entries: []stateEntry{}}, r.URL.Query(), call.Query{Limit: entriesInPage}
	w, err := c.watchOf(r)
	if err != nil {
		return page, err
	}
	if query.From, err = strconv.ParseUint(cmp.Or(asked.Get("from"), "0"), 10, 64); err != nil {
		return page, refusef(http.StatusBadRequest, "from must be the next of an earlier page")
	}
	if key := asked.Get("key"); key != "" {
		query.Key = &key
	}
	client := call.Client{Conn: w.store.Conn(), Store: w.store, Timeout: longestReading}
	next, err := client.Browse(r.Context(), w.name+"/"+asked.Get("component"), query, func(entry value.Value) error {
		page.Entries = append(page.Entries, stateEntry{
			Key: entry.Get("key").JSON(), Value: start(entry.Get("value"), 200), Entry: start(entry, mostOfEntry), Cut: entry.Size() > mostOfEntry,
		})
		return nil
	})
	if failed, isCall := errors.AsType[*topology.CallError](err); isCall {
		return page, refusef(failed.AppError.Type.Status(), "%s", failed.AppError.Message)
	}
	if next != 0 {
		page.Next = strconv.FormatUint(next, 10)
	}
	return page, err
}

// start returns at most that many bytes of a value's JSON.
func start(v value.Value, bytes int) string { return v.JSON()[:min(v.Size(), bytes)] }
