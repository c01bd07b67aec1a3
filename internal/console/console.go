// Package console serves the web console: its page, and the API that the page's
// console/src/api/client.ts and types.ts describe.
package console

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/authoring/secret"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

//go:embed page
var embedded embed.FS

// Page returns the page that was built into the program, or says how to get it.
func Page() (fs.FS, error) {
	if _, err := fs.Stat(embedded, "page/built/index.html"); err != nil {
		return nil, errors.New("this program was built without the console's page; " +
			"use a release archive, or install Node.js and run make in a checkout of Gale")
	}
	return fs.Sub(embedded, "page/built")
}

// Config says what a console edits and watches.
type Config struct {
	// Program is the command's name, for advice.
	Program, Version string
	Page             fs.FS
	Types            topology.Types
	// Registry is nil in a program that reads no topology file. It then only watches.
	Registry *topology.Registry
	// File is the one file that can be edited. Without it, those directly in Dir can,
	// which defaults to the working directory.
	File, Dir string
	// Cache is where unsaved edits are kept. It defaults to the user's cache folder.
	Cache string
	// Running is the topology that this process runs, if it does.
	Running *topology.Plan
	// Data and NATS say where the fleet is.
	Data string
	NATS natsconn.Options
	// Env gives a script under test its variables. It defaults to the process's.
	Env setting.Env
	// Values override the defaults of the vars in the files that it edits.
	Values []topology.Assignment
	// AllowShell lets a test or a run of a draft start the programs of its bolts.
	AllowShell bool
	Log        *zap.Logger
}

// Console is an [http.Handler].
type Console struct {
	config Config
	token  string
	api    *http.ServeMux
	vault  *secret.Vault
	// saving makes one step of comparing a file's revision and writing it.
	saving sync.Mutex
	// saved has the paths that were saved here, which stay topologies whatever they now hold.
	saved sync.Map

	link link
}

// New connects to nothing, and creates nothing.
func New(config Config) (*Console, error) {
	c := &Console{config: config, token: rand.Text(), api: http.NewServeMux(), vault: secret.NewVault(config.Registry)}
	if err := c.checkFile(); err != nil {
		return nil, err
	}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /api/session":                     answer(c.session),
		"GET /api/schema":                      c.editing(answer(c.schema)),
		"GET /api/file":                        c.editing(answer(c.read)),
		"POST /api/file":                       c.editing(accept(c.save)),
		"GET /api/unsaved":                     c.editing(answer(c.unsaved)),
		"POST /api/unsaved":                    c.editing(accept(c.keep)),
		"POST /api/check":                      c.editing(accept(c.check)),
		"POST /api/rename":                     c.editing(accept(c.rename)),
		"POST /api/try":                        c.editing(accept(c.try)),
		"POST /api/run":                        c.editing(accept(c.runDraft)),
		"POST /api/difference":                 c.editing(c.steering(accept(c.difference))),
		"POST /api/submit":                     c.editing(c.steering(accept(c.submit))),
		"GET /api/topologies":                  reading(c, listing((*Console).topologies)),
		"GET /api/workers":                     reading(c, listing((*Console).workers)),
		"GET /api/servers":                     reading(c, listing((*Console).cluster)),
		"GET /api/stopped":                     reading(c, atRest(listing((*Console).stopped))),
		"GET /api/topologies/{name}":           reading(c, (*Console).live),
		"GET /api/topologies/{name}/history":   reading(c, (*Console).history),
		"GET /api/topologies/{name}/tap":       c.tap,
		"GET /api/topologies/{name}/state":     reading(c, (*Console).state),
		"POST /api/topologies/{name}/pause":    c.steering(accept(c.pause)),
		"POST /api/topologies/{name}/trigger":  accept(c.trigger),
		"POST /api/topologies/{name}/scale":    c.steering(accept(c.scale)),
		"GET /api/topologies/{name}/rollback":  c.steering(answer(c.rollbackDifference)),
		"POST /api/topologies/{name}/rollback": c.steering(accept(c.rollback)),
		"GET /api/topologies/{name}/dead":      reading(c, atRest((*Console).letters)),
		"GET /api/topologies/{name}/dead/{id}": reading(c, atRest((*Console).letter)),
		"POST /api/topologies/{name}/replay":   accept(c.replay),
	} {
		c.api.Handle(pattern, handler)
	}
	return c, nil
}

// URL returns the address that opens the console, with its token.
func (c *Console) URL(address net.Addr) string {
	return fmt.Sprintf("http://%s/?token=%s", address, c.token)
}

// Serve answers requests until ctx ends, and then closes the console.
func (c *Console) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: c, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, // so that taps and waits end with it
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close(), c.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil { // a browser keeps connections open that it has not used yet
		_ = server.Close()
	}
	<-failed //nolint:errcheck // it only says that the server is closed
	return c.Close()
}

// Close disconnects from the fleet. Call it when no request is under way.
func (c *Console) Close() error { return c.link.close() }

func (c *Console) editing(next http.HandlerFunc) http.HandlerFunc {
	if c.config.Registry == nil {
		return refuse(http.StatusNotFound, "%s has its topology built in, so its console only watches", c.config.Program)
	}
	return next
}

func (c *Console) steering(next http.HandlerFunc) http.HandlerFunc {
	if c.config.Running != nil {
		return refuse(http.StatusConflict, "under '%s run' nothing can be submitted or steered; use '%[1]s worker' and '%[1]s console'", c.config.Program)
	}
	return next
}
