package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/galestream/gale/internal/admin/steer"
	"github.com/galestream/gale/worker"
)

type logFlags struct {
	level, format string
	screen        screen
}

func (l *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&l.level, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	flags.StringVar(&l.format, "log-format", "text", "the `format` of logs: text or json")
}

func (l *logFlags) check() error {
	if _, err := zapcore.ParseLevel(l.level); err != nil {
		return fmt.Errorf("--log-level is %q; use debug, info, warn or error", l.level)
	}
	if l.format != "text" && l.format != "json" {
		return fmt.Errorf("--log-format is %q; use text or json", l.format)
	}
	return nil
}

// logger writes to standard error, and samples nothing.
func (l *logFlags) logger() *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.TimeKey, config.EncodeTime, config.EncodeDuration = "time", zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if l.format == "text" {
		config.EncodeLevel, config.ConsoleSeparator = zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(config)
	}
	level, _ := zapcore.ParseLevel(l.level) // check has passed
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(l.screen.writer(os.Stderr)), level))
}

func (a *app) addDataFlag(flags *pflag.FlagSet) {
	flags.StringVar(&a.opts.Data, "data", worker.DefaultData, "the `folder` of the embedded NATS server")
}

// addStoreFlags adds the flags that say where the store is.
func (a *app) addStoreFlags(flags *pflag.FlagSet) {
	n := &a.opts.NATS
	a.addDataFlag(flags)
	flags.StringVar(&n.URL, "nats", "", "the `URL`s of a NATS server or cluster, to use in place of --data")
	flags.StringVar(&n.Token, "token", "", "the `token` for --nats; prefer GALE_TOKEN, which other users cannot see")
	flags.StringVar(&n.Creds, "creds", "", "a credentials `file` for --nats")
	flags.StringVar(&n.TLSCA, "tls-ca", "", "a PEM `file` of the authorities to trust for --nats")
	flags.StringVar(&n.TLSCert, "tls-cert", "", "a PEM `file` with a client certificate for --nats")
	flags.StringVar(&n.TLSKey, "tls-key", "", "a PEM `file` with that certificate's key")
	flags.StringVar(&n.Namespace, "namespace", "default", "the `name` that keeps this fleet apart from others on the same NATS")
	flags.IntVar(&n.Replicas, "replicas", 0, "the copies of each new stream (default 3 on a cluster, otherwise 1)")
}

func (a *app) addDrainFlag(flags *pflag.FlagSet) {
	flags.DurationVar(&a.opts.Drain, "drain", worker.DefaultDrain, "the longest that a stop may take; what is unfinished then is parked")
}

// addWorkerFlags adds the flags of a command that runs tasks.
func (a *app) addWorkerFlags(flags *pflag.FlagSet) {
	a.addStoreFlags(flags)
	a.addDrainFlag(flags)
	a.opts.StateMemory = worker.DefaultStateMemory
	flags.Var((*sizeFlag)(&a.opts.StateMemory), "state-memory", "the `size` of the memory for all tasks' state; the rest goes to --cache")
	flags.StringVar(&a.opts.Cache, "cache", "", "a `folder` for state that outgrows --state-memory, which may be deleted at any time (default gale in the user's cache folder)")
	flags.StringVar(&a.listen, "listen", anyLoopbackPort, "the `address` for /metrics, /healthz and /readyz")
}

func (a *app) addForceFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.force, "force", false, "go on although stored state or a backlog is left without a place, and such state is deleted, or although state would count messages again")
}

func (a *app) addWaitFlag(flags *pflag.FlagSet) {
	flags.DurationVar(&a.wait, "wait", steer.DefaultWait, "how long to wait for the fleet")
}

func (a *app) addReviseFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&a.dryRun, "dry-run", false, "show what would change, and stop")
	a.addForceFlag(flags)
	a.addWaitFlag(flags)
}

func (a *app) addJSONFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.asJSON, "json", false, "print JSON")
}

func flagsFromEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "GALE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if text := os.Getenv(name); text != "" && !f.Changed && f.Name != "help" && f.Name != "version" {
			if err := flags.Set(f.Name, text); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

func noNegativeTimes(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if f.Value.Type() == "duration" && strings.HasPrefix(f.Value.String(), "-") {
			err = fmt.Errorf("--%s is negative", f.Name)
		}
	})
	return err
}
