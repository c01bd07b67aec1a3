package console

import (
	"context"
	"net/http"
	"os"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/console/try"
	"github.com/galestream/gale/topology"
)

type trying struct {
	draft
	Component, Script, From string
	Rows                    []string
}

func (c *Console) try(r *http.Request, asked trying) (*try.Result, error) {
	p, err := c.parse(asked.draft)
	if err != nil {
		return nil, err
	}
	script, err := c.vault.RevealInCode(withLineFeeds(asked.Script))
	if err != nil {
		return nil, refusal{http.StatusUnprocessableEntity, err}
	}
	result, err := try.Script(r.Context(), try.Request{
		Draft: c.toTry(p), Bolt: asked.Component, Script: script, From: asked.From, Rows: asked.Rows,
	})
	return result, p.scrub(refusedIf(err, http.StatusUnprocessableEntity))
}

type running struct {
	draft
	// Samples has the events to give each spout, as JSON.
	Samples map[string][]string
}

// runDraft stops when the page gives up the request.
func (c *Console) runDraft(r *http.Request, asked running) (*try.Report, error) {
	p, err := c.parse(asked.draft)
	if err != nil {
		return nil, err
	}
	report, err := try.Topology(r.Context(), c.toTry(p), asked.Samples)
	return report, p.scrub(refusedIf(err, http.StatusUnprocessableEntity))
}

func (c *Console) toTry(p parsed) try.Draft {
	env := c.config.Env
	if env == nil {
		env = os.LookupEnv
	}
	return try.Draft{Spec: p.Spec, Registry: c.config.Registry, Env: env.WithFiles(), Fleet: c.readFleet, Secrets: p.secrets, AllowShell: c.config.AllowShell}
}

// readFleet calls another topology in a way that lets nothing behind it execute.
func (c *Console) readFleet(ctx context.Context, request topology.Call) *topology.Response {
	s, err := c.store(ctx)
	if err != nil {
		return topology.Failed(request.Bolt, topology.ErrorUnavailable, err.Error())
	}
	return call.Client{Conn: s.Conn(), Store: s}.Call(ctx, request, call.Context{ReadOnly: true})
}
