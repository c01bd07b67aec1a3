package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology/beat"
)

// The ballast is a file that is deleted when others have filled the disk, so that
// the server can still start, and delete.
const ballastSize = 1 << 20

// freeSpace returns the bytes that dir can still take, or plenty if that is not known.
func freeSpace(dir string) int64 {
	const plenty = 1 << 50
	usage, err := vfs.Default.GetDiskUsage(dir)
	if err != nil || usage.TotalBytes == 0 {
		return plenty
	}
	return int64(min(usage.AvailBytes, plenty))
}

// embedded is a NATS server with JetStream, kept working through a full disk.
type embedded struct {
	dir  string
	opts ServerOptions
	log  *serverLog
	// address is where this machine reaches the server.
	address string
	// systemToken logs in to the system account of a cluster, and never leaves the process.
	systemToken string

	server   *server.Server                // belongs to the watcher while that runs
	ready    atomic.Pointer[server.Server] // the same, for dial
	quit     context.CancelFunc
	watching sync.WaitGroup
}

func startEmbedded(dir string, opts ServerOptions, log *zap.Logger) (*embedded, error) {
	e := &embedded{dir: dir, opts: opts, log: &serverLog{log: log.Named("nats").Sugar()}, systemToken: rand.Text()}
	_, fresh := os.Stat(filepath.Join(dir, server.JetStreamStoreDir))
	e.balance()
	if err := e.start(); err != nil {
		return nil, err
	}
	address := *e.server.Addr().(*net.TCPAddr)
	e.opts.Listen = address.String()
	if address.IP.IsUnspecified() { // a restart keeps the port
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	e.address = address.String()
	ctx, quit := context.WithCancel(context.Background())
	e.quit = quit
	e.watching.Go(func() { e.watch(ctx) })
	if fresh != nil && len(opts.Peers) > 0 {
		e.watching.Go(func() { e.takeOver(ctx) })
	}
	return e, nil
}

func (e *embedded) start() error {
	opts, err := e.opts.nats(e.dir)
	if err != nil {
		return err
	}
	if len(e.opts.Peers) > 0 {
		opts.CustomClientAuthentication = e
	}
	s, err := server.NewServer(opts)
	if err != nil {
		return err
	}
	e.log.fatal.Store(nil)
	e.log.broken.Store(false)
	s.SetLoggerV2(e.log, false, false, false)
	s.Start()
	e.server = s
	if e.log.fatal.Load() == nil && s.ReadyForConnections(joinPatience-time.Second) {
		e.limitToDisk()
		e.ready.Store(s)
		return nil
	}
	e.shutDown()
	if fatal := e.log.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	return errors.New("it did not become ready")
}

// dial connects this process by a pipe in memory. A socket's every message would wait
// for Go to poll the network, which a busy worker seldom does.
func (e *embedded) dial() (net.Conn, error) {
	if s := e.ready.Load(); s != nil {
		return s.InProcessConn()
	}
	return nil, errors.New("the embedded server is restarting")
}

func (e *embedded) watch(ctx context.Context) {
	for beat.Await(ctx, time.Second) {
		free := e.balance()
		if e.server != nil && !e.log.broken.Load() {
			e.limitToDisk()
		} else if free >= ballastSize/2 {
			// JetStream never again writes to a stream after one write has failed.
			e.log.log.Warn("restarting after a failed write")
			e.shutDown()
			if err := e.start(); err != nil {
				e.log.log.Errorw("restarting", zap.Error(err))
			}
		}
	}
}

// balance makes or deletes the ballast, and returns the free bytes of the disk.
// All of it is best effort.
func (e *embedded) balance() (free int64) {
	ballast := filepath.Join(e.dir, "ballast")
	_, missing := os.Stat(ballast)
	switch free = freeSpace(e.dir); {
	case missing == nil && free < ballastSize/2:
		_ = os.Remove(ballast)
		return freeSpace(e.dir)
	case missing != nil && free > 8*ballastSize:
		_ = os.WriteFile(ballast, make([]byte, ballastSize), 0o600)
	}
	return free
}

// limitToDisk has JetStream refuse a write that the disk could not take.
func (e *embedded) limitToDisk() {
	account := e.server.GlobalAccount()
	used := int64(account.JetStreamUsage().Store)
	_ = account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": { // fails only before JetStream is up
		MaxStore:  used + max(freeSpace(e.dir), 1),
		MaxMemory: -1, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1,
	}})
}

// awaitRequests lets JetStream finish the requests that their clients have given up. A stream that
// it creates during its shutdown would never be closed.
func awaitRequests(s *server.Server) {
	for giveUp := time.Now().Add(2 * time.Second); time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
		if info, err := s.Jsz(nil); err != nil || info.API.Inflight == 0 {
			return
		}
	}
}

func (e *embedded) shutDown() {
	e.ready.Store(nil)
	if e.server != nil {
		awaitRequests(e.server)
		e.server.Shutdown()
		e.server.WaitForShutdown()
		e.server = nil
	}
}

func (e *embedded) stop() {
	e.quit()
	e.watching.Wait()
	e.shutDown()
}

// serverLog passes on what an operator should know, and notes what only the log
// tells: why a server could not start, and that it has stopped writing.
type serverLog struct {
	log    *zap.SugaredLogger
	fatal  atomic.Pointer[string]
	broken atomic.Bool
}

func (l *serverLog) Noticef(format string, v ...any) { l.log.Debugf(format, v...) }
func (l *serverLog) Warnf(format string, v ...any)   { l.log.Debugf(format, v...) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}

func (l *serverLog) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	if strings.Contains(text, "ritical write error") || strings.Contains(text, "will be DISABLED") {
		l.broken.Store(true)
	}
	l.log.Error(text)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, v...)))
	l.log.Errorf(format, v...)
}
