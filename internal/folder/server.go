package folder

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"
)

// embedded is a running NATS server with JetStream.
type embedded struct{ server *server.Server }

func startEmbedded(dir, token string, log *zap.Logger) (*embedded, error) {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: token,
		JetStream: true, StoreDir: dir,
		SyncAlways: true, // by default a write is acknowledged minutes before it is synced
		NoSigs:     true, // by default it exits the process on SIGTERM, in the middle of the drain
	})
	if err != nil {
		return nil, err
	}
	logger := &serverLog{log: log.Named("nats").Sugar()}
	s.SetLoggerV2(logger, false, false, false)
	s.Start()
	e := &embedded{s}
	if fatal := logger.fatal.Load(); fatal != nil {
		e.stop()
		return nil, errors.New(*fatal)
	}
	if !s.ReadyForConnections(joinPatience - time.Second) {
		e.stop()
		return nil, errors.New("it did not become ready")
	}
	return e, nil
}

func (e *embedded) address() string { return e.server.Addr().String() }

func (e *embedded) stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// serverLog passes on what an operator should know, and keeps the reason why a
// server could not start.
type serverLog struct {
	log   *zap.SugaredLogger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Noticef(format string, v ...any) { l.log.Debugf(format, v...) }
func (l *serverLog) Warnf(format string, v ...any)   { l.log.Debugf(format, v...) }
func (l *serverLog) Errorf(format string, v ...any)  { l.log.Errorf(format, v...) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, v...)))
	l.log.Errorf(format, v...)
}
