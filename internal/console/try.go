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
	env := c.config.Env
	if env == nil {
		env = os.LookupEnv
	}
	result, err := try.Script(r.Context(), try.Request{
		Spec: p.Spec, Registry: c.config.Registry, Env: env, Fleet: c.readFleet, Secrets: p.secrets,
		Bolt: asked.Component, Script: script, From: asked.From, Rows: asked.Rows,
	})
	return result, p.scrub(refusedIf(err, http.StatusUnprocessableEntity))
}

// readFleet calls another topology in a way that lets nothing behind it execute.
func (c *Console) readFleet(ctx context.Context, request topology.Call) *topology.Response {
	s, err := c.store(ctx)
	if err != nil {
		return topology.Failed(request.Bolt, topology.ErrorUnavailable, err.Error())
	}
	return call.Client{Conn: s.Conn(), Store: s}.Call(ctx, request, call.Context{ReadOnly: true})
}
