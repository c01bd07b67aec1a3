package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/galestream/gale/internal/authoring/secret"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/rename"
)

// parsed is a draft with its secrets back in it.
type parsed struct {
	*topology.Spec
	// secrets must scrub whatever is said of it.
	secrets secret.List
}

func (c *Console) parse(d draft) (p parsed, err error) {
	path, err := c.pathOf(d.File)
	if err != nil {
		return p, err
	}
	text, err := c.vault.Reveal(path, d.text())
	if err != nil {
		return p, err
	}
	if p.Spec, err = topology.Parse(path, []byte(text)); err != nil {
		return p, err
	}
	err = p.Resolve(c.config.Values...)
	p.ReadScripts()
	p.secrets = c.vault.Secrets(text, p.Files)
	return p, err
}

// scrub keeps an error's status, and nothing else of its chain.
func (p parsed) scrub(err error) error {
	if err == nil {
		return nil
	}
	return refusal{statusOf(err), errors.New(p.secrets.Scrub(err.Error()))}
}

type problem struct {
	Message string   `json:"message"`
	Path    []string `json:"path"`
	Line    int      `json:"line"`
}

type stream struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

type check struct {
	Problems []problem           `json:"problems"`
	Streams  map[string][]stream `json:"streams"`
	// Idle has the bolts that nothing feeds or calls.
	Idle []string `json:"idle,omitempty"`
}

func (c *Console) check(_ *http.Request, d draft) (check, error) {
	result := check{Problems: []problem{}, Streams: map[string][]stream{}}
	if strings.TrimSpace(d.Text) == "" {
		d.Text = "{}" // which has the problems that say what to add
	}
	// A secret of several lines has a stand-in of one, so lines are those of the page's text.
	shown, err := topology.Parse(d.File, []byte(d.text()))
	var p parsed
	if err == nil {
		p, err = c.parse(d)
	}
	problems, invalid := errors.AsType[topology.Errors](err)
	if err != nil && !invalid {
		return result, err
	}
	if err == nil {
		var streams map[string][]topology.Stream
		streams, problems = topology.Survey(p.Spec, c.config.Registry)
		problems = append(problems, rename.Dangling(p.Spec)...)
		result.Idle = rename.Idle(p.Spec)
		for ref, all := range streams {
			for _, s := range all {
				result.Streams[ref] = append(result.Streams[ref], stream{s.Name, s.Fields})
			}
		}
	}
	for _, e := range problems {
		if path := e.Path(); len(path) > 0 && shown != nil {
			e.Line = shown.Position(path...).Line
		}
		result.Problems = append(result.Problems, problem{p.secrets.Scrub(e.Message), e.Path(), e.Line})
	}
	return result, nil
}
