// Package folder owns a data folder and the embedded NATS server on it.
//
// Two servers on one folder would lose writes, so a file lock picks one process
// to run the server. The others join it through a private file that holds its
// address and token, and one of them takes over when it leaves.
package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology/beat"
)

// ErrClaimed says that another process holds a claim.
var ErrClaimed = errors.New("claimed by another process")

const joinPatience = 30 * time.Second

// Folder is an open data folder.
type Folder struct {
	dir string
	log *zap.Logger

	mu      sync.Mutex
	lock    *flock.Flock
	server  *embedded // set while this process runs the server
	contact contact   // of the server that was dialled last
	closed  bool
	// joinedDedicated keeps this process from taking the folder while that server restarts.
	joinedDedicated bool
	// guest keeps it from ever doing so.
	guest bool
	// borrowed says that this process runs the server only for a moment, if it must.
	borrowed bool
}

// contact is the content of the private file.
type contact struct {
	Address string `json:"address"`
	Token   string `json:"token"`
	// Dedicated says that `gale server` runs it, and will be back if it goes.
	Dedicated bool `json:"dedicated,omitempty"`
	// TLS says that clients need more than this file to connect.
	TLS bool `json:"tls,omitempty"`
}

// Open creates dir if it is missing.
func Open(dir string, log *zap.Logger) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder: %w", err)
	}
	return &Folder{dir: dir, log: log, lock: flock.New(filepath.Join(dir, "server.lock"))}, nil
}

// Connect connects to the folder's server, which it starts if nobody runs it.
// The connection lasts through changes of server.
func (f *Folder) Connect(ctx context.Context, opts ...nats.Option) (*nats.Conn, error) {
	giveUp := time.Now().Add(joinPatience)
	for {
		if found, err := f.find(); errors.Is(err, errCannotServe) {
			return nil, err
		} else if found.TLS {
			return nil, fmt.Errorf("the server of %s uses TLS; name it with --nats", f.dir)
		} else if f.own() != nil {
			opts = append(opts, nats.PingInterval(time.Minute)) // it cannot fall silent alone
		}
		nc, err := nats.Connect("nats://127.0.0.1", append(opts,
			nats.SetCustomDialer(dialer{f}), nats.SkipHostLookup(), nats.IgnoreDiscoveredServers(), nats.TokenHandler(f.token),
			nats.IgnoreAuthErrorAbort(), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))...)
		if err == nil {
			return nc, nil
		}
		if f.guest {
			return nil, f.Absence()
		}
		if time.Now().After(giveUp) {
			return nil, fmt.Errorf("another process holds the data folder %s, but its server does not answer: %w", f.dir, err)
		}
		if !beat.Sleep(ctx, 25*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

type dialer struct{ *Folder }

func (d dialer) Dial(network, _ string) (net.Conn, error) {
	c, err := d.find()
	if err != nil {
		return nil, err
	}
	if own := d.own(); own != nil {
		return own.dial()
	}
	return net.DialTimeout(network, c.Address, 2*time.Second)
}

// own returns the server, if this process runs it.
func (f *Folder) own() *embedded {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.server
}

func (f *Folder) token() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.contact.Token
}

var errCannotServe = errors.New("cannot start the embedded server")

// find returns how to reach the folder's server, starting it if the lock is free.
func (f *Folder) find() (contact, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return contact{}, net.ErrClosed
	}
	if f.server != nil {
		return f.contact, nil
	}
	if !f.joinedDedicated && !f.guest {
		if mine, err := f.tryServe(private()); mine || err != nil {
			return f.contact, err
		}
	}
	found, err := f.readContact()
	if err == nil {
		f.contact, f.joinedDedicated = found, f.joinedDedicated || found.Dedicated
	}
	return found, err
}

func (f *Folder) readContact() (found contact, err error) {
	data, err := os.ReadFile(f.contactFile())
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	return found, err
}

// Serve runs a dedicated server until the folder is closed, and returns its address.
func (f *Folder) Serve(opts ServerOptions) (address string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	opts.dedicated = true
	// A command that only looks may hold the folder for a moment.
	for giveUp := time.Now().Add(2 * time.Second); time.Now().Before(giveUp); time.Sleep(25 * time.Millisecond) {
		if mine, err := f.tryServe(opts); mine || err != nil {
			return f.contact.Address, err
		}
	}
	return "", fmt.Errorf("another gale runs the server of the data folder %s, as the first worker does; stop it and start this server first, or name another folder", f.dir)
}

// tryServe starts the server if the lock is free. The caller holds mu.
func (f *Folder) tryServe(opts ServerOptions) (mine bool, err error) {
	if mine, err = f.lock.TryLock(); mine {
		if err = f.serve(opts); err != nil {
			err = errors.Join(err, f.lock.Unlock())
		}
	}
	if err != nil {
		return false, fmt.Errorf("%w in %s: %w", errCannotServe, f.dir, err)
	}
	return mine, nil
}

func (f *Folder) contactFile() string { return filepath.Join(f.dir, "server.json") }

func (f *Folder) serve(opts ServerOptions) error {
	// A crashed server's port may be somebody else's by now.
	if err := os.RemoveAll(f.contactFile()); err != nil {
		return err
	}
	if err := f.markDedicated(opts.dedicated); err != nil {
		return err
	}
	server, err := startEmbedded(f.dir, opts, f.log)
	if err != nil {
		return err
	}
	f.contact = contact{Address: server.address, Token: opts.Token, Dedicated: opts.dedicated, TLS: opts.Cert != ""}
	data, _ := json.Marshal(f.contact) // always encodes
	if err := os.WriteFile(f.contactFile(), data, 0o600); err != nil {
		server.stop()
		return err
	}
	f.server = server
	return nil
}

// Claim takes the folder's lock of that name until release is called or the
// process ends. It returns [ErrClaimed] if the lock is taken.
func (f *Folder) Claim(name string) (release func(), err error) {
	lock := flock.New(filepath.Join(f.dir, "run-"+name+".lock"))
	mine, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if !mine {
		return nil, ErrClaimed
	}
	return func() { _ = lock.Unlock() }, nil // the lock goes with the process in any case
}

// Close stops the server if this process runs it. Close the connections first.
func (f *Folder) Close() error {
	f.mu.Lock()
	f.closed = true
	server := f.server
	f.server = nil
	f.mu.Unlock()
	if server == nil {
		return nil
	}
	err := os.Remove(f.contactFile())
	server.stop()
	return errors.Join(err, f.lock.Unlock())
}
