package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/worker"
)

// link is the way to the fleet, once there is one, and what is kept of its topologies
// from one request to the next.
type link struct {
	mu      sync.Mutex
	session *natsconn.Session
	watches sync.Map // of *watch, by name
	resting resting
}

func (l *link) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session == nil {
		return nil
	}
	return l.session.Close()
}

// connect returns the session, once its server answers. While nothing runs in the data
// folder and nothing is expected to, its error is [folder.ErrUnserved].
func (c *Console) connect(ctx context.Context) (_ *natsconn.Session, err error) {
	l := &c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session == nil {
		l.session, err = natsconn.Visit(ctx, c.config.Data, c.config.NATS, c.config.Log)
	} else {
		err = l.session.Absence() // it reconnects by itself
	}
	switch {
	case err == nil:
		return l.session, nil
	case errors.Is(err, folder.ErrUnserved):
		err = fmt.Errorf("%w %s; %s", err, c.config.Data, c.startWorker())
	case errors.Is(err, natsconn.ErrUnreachable):
		err = fmt.Errorf("cannot reach the server at %s; see that it is running, and that the network leads to it", c.servers())
	}
	return nil, refusal{http.StatusServiceUnavailable, err}
}

func (c *Console) store(ctx context.Context) (*store.Store, error) {
	session, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return session.Store, nil
}

// whileConnected returns a context that also ends when the server is lost. The store
// waits for a server that has gone, which a page should not.
func (c *Console) whileConnected(ctx context.Context) (context.Context, context.CancelFunc) {
	session, err := c.connect(ctx)
	if err != nil { // whoever asks for the store is told so
		return context.WithCancel(ctx)
	}
	return session.WhileConnected(ctx)
}

// reading is [answer] for a look at the fleet. A look that the loss of the server cuts
// short would blame the workers, so it is taken again, and then meets the outage itself.
func reading[Result any](c *Console, look func(*Console, *http.Request) (Result, error)) http.HandlerFunc {
	return answer(func(r *http.Request) (Result, error) {
		ctx, stop := c.whileConnected(r.Context())
		defer stop()
		result, err := look(c, r.WithContext(ctx))
		if ctx.Err() != nil {
			return look(c, r)
		}
		return result, err
	})
}

func (c *Console) startWorker() string {
	if c.storeFlags() == "" {
		return fmt.Sprintf("start a worker with '%s worker', in the console's folder", c.config.Program)
	}
	return fmt.Sprintf("start a worker with '%s worker%s'", c.config.Program, c.storeFlags())
}

// storeFlags leads a command in the console's folder to the same fleet. Each flag has a space before it.
func (c *Console) storeFlags() (flags string) {
	if c.config.NATS.URL != "" {
		flags = " --nats " + c.servers()
	} else if c.config.Data != worker.DefaultData {
		flags = " --data " + c.config.Data
	}
	if namespace := c.config.NATS.Namespace; namespace != "" && namespace != "default" {
		flags += " --namespace " + namespace
	}
	return flags
}

// servers leaves out the logins that URLs may have.
func (c *Console) servers() string {
	var hosts []string
	for text := range strings.SplitSeq(c.config.NATS.URL, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		// A comma in a token makes a host's name of what is before it.
		if u, err := url.Parse(text); err == nil && (u.User != nil || !strings.Contains(c.config.NATS.URL, "@")) {
			hosts = append(hosts, u.Scheme+"://"+u.Host)
		}
	}
	return strings.Join(hosts, ",")
}

func (c *Console) storeName() string {
	name := c.config.Data
	if c.config.NATS.URL != "" {
		name = c.servers()
	}
	if namespace := c.config.NATS.Namespace; namespace != "" && namespace != "default" {
		name += " (" + namespace + ")"
	}
	return name
}

// client returns a view of the fleet as it is now, for one request.
func (c *Console) client(ctx context.Context) (*fleet.Client, error) {
	s, err := c.store(ctx)
	if err != nil {
		return nil, err
	}
	asking, stop := c.whileConnected(ctx)
	defer stop()
	client, err := fleet.NewClient(asking, s)
	if err != nil {
		if _, why := c.store(ctx); why != nil {
			return nil, why
		}
	}
	return client, err
}

// watchOf finds the topology that a request names. It must have run here, so the name
// is also safe in a subject.
func (c *Console) watchOf(r *http.Request) (*watch, error) {
	name := r.PathValue("name")
	s, err := c.store(r.Context())
	if err != nil {
		return nil, err
	}
	if w, known := c.link.watches.Load(name); known {
		return w.(*watch), nil
	}
	names, err := runstate.Names(r.Context(), s)
	if err != nil {
		return nil, err
	} else if !slices.Contains(names, name) {
		return nil, refusef(http.StatusNotFound, "no topology named %q has run here", name)
	}
	return c.watchNamed(s, name), nil
}

// watchNamed returns the watch of a topology that is known to exist.
func (c *Console) watchNamed(s *store.Store, name string) *watch {
	w, _ := c.link.watches.LoadOrStore(name, newWatch(s, name))
	return w.(*watch)
}

// listing turns a look at the fleet into a list for the page, which is empty while nothing runs in the data folder.
func listing[E any](look func(*Console, context.Context, *fleet.Client) ([]E, error)) func(*Console, *http.Request) ([]E, error) {
	return func(c *Console, r *http.Request) ([]E, error) {
		client, err := c.client(r.Context())
		if errors.Is(err, folder.ErrUnserved) {
			return []E{}, nil
		} else if err != nil {
			return nil, err
		}
		rows, err := look(c, r.Context(), client)
		return list(rows), err
	}
}
