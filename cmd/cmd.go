// Package cmd is Gale's command line. Import it to build a gale with components
// of your own:
//
//	func main() {
//		registry := cmd.Builtins()
//		registry.AddBolt(MyBolt{})
//		cmd.Main(registry)
//	}
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2 // also an invalid topology
	exitDeadLetters = 3
)

// Main runs the command line with the types in registry, and exits.
func Main(registry *topology.Registry) { (&app{name: "gale", registry: registry}).main() }

// MainFor runs the command line of a program that has its topology built in, and
// exits. The commands that take a FILE take none.
func MainFor(builder *topology.Builder) {
	(&app{name: filepath.Base(os.Args[0]), builder: builder}).main()
}

// app is the state that the commands share.
type app struct {
	name     string
	registry *topology.Registry
	builder  *topology.Builder

	// These are the flags that several commands have. Only one command runs, so they share the values.
	logs                  logFlags
	opts                  worker.Options
	wait                  time.Duration
	listen                string
	sets, valueFiles      []string
	allowShell            bool
	force, dryRun, asJSON bool

	ran bool // the arguments were accepted, so an error is not one of usage
	// overrun says that the command was stopped so that the program can start itself again.
	overrun atomic.Bool
}

// exitError ends the program with a code of its own.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// asUsage gives an error, if there is one, the exit code for usage.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitUsage, err}
}

func (a *app) main() {
	spaceOutCollections()
	ctx := untilSignal()
	command, err := a.root().ExecuteContextC(ctx)
	if err == nil && a.overrun.Load() && ctx.Err() == nil {
		err = restart()
	}
	if err == nil {
		os.Exit(0)
	}
	code, prefix := exitFailed, a.name+": "
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	}
	if _, ok := errors.AsType[topology.Errors](err); ok {
		prefix = "" // each line begins with its place
	}
	fmt.Fprintf(os.Stderr, "%s%v\n", prefix, err)
	if !a.ran {
		code = exitUsage
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
	}
	os.Exit(code)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   a.name,
		Short: "Stream topologies that lose nothing",
		Long: "Gale runs stream topologies: spouts emit tuples, and groupings route them to bolts.\n\n" +
			"Every flag is also an environment variable: --log-level is GALE_LOG_LEVEL.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(flagsFromEnv(command.Flags()), a.logs.check(), noNegativeTimes(command.Flags()))
			a.ran = err == nil
			if err == nil && a.opts.Drain <= 0 {
				return usagef("--drain must be above zero")
			}
			return cmp.Or(err, asUsage(a.opts.NATS.Check()))
		},
	}
	a.logs.add(root.PersistentFlags())
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"One topology:", []*cobra.Command{a.initCommand(), a.runCommand(), a.validateCommand(), a.testCommand(), a.graphCommand(), a.callCommand(), a.stateCommand(), a.tapCommand(), a.traceCommand(), a.deadCommand(), a.consoleCommand()}},
		{"A fleet:", []*cobra.Command{
			a.serverCommand(), a.workerCommand(), a.submitCommand(), a.listCommand(), a.statusCommand(), a.workersCommand(), a.historyCommand(),
			a.pauseCommand(true), a.pauseCommand(false), a.triggerCommand(), a.rewindCommand(), a.scaleCommand(), a.rollbackCommand(), a.killCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.schemaCommand(), a.versionCommand())
	return root
}

// types returns the components that this program has.
func (a *app) types() topology.Types {
	if a.builder != nil {
		return a.builder
	}
	return a.registry
}

var completeFiles = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)

// takes accepts the named arguments. A last name in brackets may be left out, and
// with "..." stands for any number.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		required, open := len(names), strings.Contains(strings.Join(names, ""), "...")
		if required > 0 && strings.HasPrefix(names[required-1], "[") {
			required--
		}
		switch {
		case len(args) < required:
			return fmt.Errorf("missing %s", names[len(args)])
		case len(args) > len(names) && !open:
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// untilSignal returns a context that ends at the first signal to stop. A second Ctrl-C or
// SIGTERM then kills the process, which like any crash loses nothing.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		<-signals
		// A terminal that closes may hang up twice. And in a pipeline the same signal has
		// ended the program that read the log, so the drain must outlast a broken pipe.
		signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
		signal.Stop(signals)
		stop()
	}()
	return ctx
}
