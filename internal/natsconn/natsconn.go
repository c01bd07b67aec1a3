// Package natsconn connects to a fleet's NATS: the embedded server of a data
// folder, or a server or cluster that a URL names.
package natsconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/store"
)

// Options name a NATS server or cluster, and a fleet's part of it.
type Options struct {
	// URL is one or more, separated by commas. Without it, the embedded server
	// of the data folder is used, and only Namespace applies.
	URL string
	// Token or Creds, the path of a credentials file, log in.
	Token, Creds string
	// TLSCA, TLSCert and TLSKey are PEM files.
	TLSCA, TLSCert, TLSKey string
	// Namespace keeps apart the fleets that share an account.
	Namespace string
	// Replicas is for new streams. The default is 3 on a cluster.
	Replicas int
}

var namespacePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{0,32}$`)

// Check says what is wrong with options that a user gave.
func (o Options) Check() error {
	switch {
	case !namespacePattern.MatchString(o.Namespace):
		return fmt.Errorf("the namespace %q is not valid; use up to 32 letters, digits, _ and -", o.Namespace)
	case o.Replicas < 0 || o.Replicas > 5:
		return errors.New("the number of replicas must be from 1 to 5")
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return errors.New("a client certificate and its key go together")
	case o.URL != "" && !validURLs(o.URL):
		return errors.New("the NATS URL is not valid; write it as nats://host:4222, and percent-encode a password in it")
	}
	return nil
}

// validURLs refuses what the client would quote, password and all, and what it
// would take for a server on this machine.
func validURLs(list string) bool {
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return false
		}
		if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
			return false
		}
	}
	return true
}

// ErrUnreachable says that no server answered, so that trying again may help.
var ErrUnreachable = errors.New("cannot reach NATS")

// Session is a process's way to NATS.
type Session struct {
	// Store is on a connection that the session owns.
	Store *store.Store

	opts    Options
	log     *zap.Logger
	folder  *folder.Folder // nil with a URL
	scratch *scratch       // set by OpenScratch alone
	watch   watch          // of the connections to a URL
	// connected ends when the store's connection is lost, and is replaced when it is back.
	connected atomic.Pointer[connection]
}

func newSession(opts Options, log *zap.Logger) *Session {
	s := &Session{opts: opts, log: log}
	s.watch = watch{url: opts.URL, store: s.storeOptions(), log: log, dial: s.dial}
	return s
}

// Open connects. Without a URL it starts the server of data if nobody has.
func Open(ctx context.Context, data string, opts Options, log *zap.Logger) (*Session, error) {
	return openWith(ctx, folder.Open, data, opts, log)
}

// Borrow is [Open] for a process that soon leaves; see [folder.Borrow].
func Borrow(ctx context.Context, data string, opts Options, log *zap.Logger) (*Session, error) {
	return openWith(ctx, folder.Borrow, data, opts, log)
}

// Visit is [Open] for a process that watches. It leaves the server of data to others,
// and gives a silent server up within three seconds. If none runs the folder's, the
// error is that of [folder.Folder.Absence].
func Visit(ctx context.Context, data string, opts Options, log *zap.Logger) (*Session, error) {
	visit := func(data string, log *zap.Logger) (*folder.Folder, error) { return folder.Visit(data, log), nil }
	return openWith(ctx, visit, data, opts, log, nats.PingInterval(time.Second), nats.MaxPingsOutstanding(2))
}

func openWith(ctx context.Context, open func(string, *zap.Logger) (*folder.Folder, error), data string, opts Options, log *zap.Logger, extra ...nats.Option) (_ *Session, err error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	s := newSession(opts, log)
	if opts.URL == "" {
		if s.folder, err = open(data, log); err != nil {
			return nil, err
		}
	}
	s.connected.Store(newConnection())
	s.Store, err = s.NewStore(ctx, append(extra,
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			s.connected.Load().lose()
			if err != nil {
				log.Warn("lost the connection to NATS; reconnecting", zap.Error(err))
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) {
			s.connected.Store(newConnection())
			log.Info("reconnected to NATS")
		}))...)
	if err == nil {
		err = checkJetStream(ctx, s.Store.Conn())
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// checkJetStream tells a server without JetStream from one that does not answer
// yet, which the store cannot. Such a server may still lead to others that have it.
func checkJetStream(ctx context.Context, nc *nats.Conn) error {
	if has, _ := nc.ConnectedServerJetStream(); has {
		return nil
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	if _, err = js.AccountInfo(ctx); errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return errors.New("the NATS server has no JetStream, which gale stores everything in; start it with --jetstream, or use gale server")
	}
	return nil
}

// NewStore returns the store on a further connection, which the caller closes.
func (s *Session) NewStore(ctx context.Context, extra ...nats.Option) (*store.Store, error) {
	nc, err := s.Connect(ctx, extra...)
	if err != nil {
		return nil, err
	}
	return store.New(nc, s.storeOptions())
}

func (s *Session) storeOptions() store.Options {
	return store.Options{Namespace: s.opts.Namespace, Replicas: s.opts.Replicas}
}

// Connect makes a further connection, which the caller closes. It reconnects for ever, and
// leaves a server that gives no answers for one that does. What is published while it is
// down fails instead of arriving late.
func (s *Session) Connect(ctx context.Context, extra ...nats.Option) (*nats.Conn, error) {
	switch {
	case s.scratch != nil:
		return nats.Connect("", append(s.options(extra), nats.InProcessServer(s.scratch.server))...)
	case s.folder != nil:
		return s.folder.Connect(ctx, s.options(extra)...)
	}
	return s.watch.connect(ctx, extra...)
}

func (s *Session) options(extra []nats.Option) []nats.Option {
	return append([]nats.Option{
		nats.Name("gale"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectBufSize(-1),
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3), // the defaults miss a silent server for minutes
		nats.FlusherTimeout(5 * time.Second), nats.ReconnectOnFlusherError(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.log.Warn("NATS", zap.Error(err)) }),
	}, extra...)
}

// dial logs in at one of some URLs.
func (s *Session) dial(urls string, extra ...nats.Option) (*nats.Conn, error) {
	opts := append(s.options(extra), nats.IgnoreAuthErrorAbort())
	if s.opts.Token != "" {
		opts = append(opts, nats.Token(s.opts.Token))
	}
	nc, err := nats.Connect(urls, append(opts, s.opts.fromFiles()...)...)
	return nc, s.explain(err)
}

func (s *Session) explain(err error) error {
	network, isNetwork := errors.AsType[*net.OpError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("NATS refused the login; check the token or the credentials: %w", err)
	case unresolved && strings.Contains(s.opts.URL, "@"):
		// A comma in a token makes a host's name of what is before it.
		return fmt.Errorf("%w: the name of a host in the URL does not resolve", ErrUnreachable)
	case errors.Is(err, nats.ErrNoServers), unresolved, isNetwork && (network.Op == "dial" || network.Timeout()):
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return fmt.Errorf("connecting to NATS: %w", err)
}

// Lock takes the data folder's lock of that name, as [folder.Folder.Claim] does.
// With a URL there is no folder, and it reports that it locked nothing.
func (s *Session) Lock(name string) (release func(), locked bool, err error) {
	if s.folder == nil {
		return func() {}, false, nil
	}
	release, err = s.folder.Claim(name)
	return release, err == nil, err
}

// Close disconnects, and stops the embedded server if this process runs it.
func (s *Session) Close() error {
	if s.Store != nil {
		s.Store.Conn().Close()
	}
	if s.scratch != nil {
		return s.scratch.close()
	}
	if s.folder == nil {
		return nil
	}
	return s.folder.Close()
}
