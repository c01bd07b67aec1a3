package cmd

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/console"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

const anyLoopbackPort = "127.0.0.1:0"

func (a *app) consoleCommand() *cobra.Command {
	var opts worker.Options
	var listen string
	command := &cobra.Command{
		Use:   "console",
		Short: "Draw, test and watch topologies in a browser",
		Long: "Serve the web console on loopback, and print its address, which holds a token.\n" +
			"It edits FILE, which need not exist, or else the topologies in the working directory.\n" +
			"It shows the fleet whenever one is running, and starts none.",
		Args: takes(),
		RunE: func(command *cobra.Command, args []string) error {
			if err := opts.NATS.Check(); err != nil {
				return exitError{exitUsage, err}
			}
			if err := console.CheckAddress(listen); err != nil {
				return usagef("--listen: %v", err)
			}
			config := a.consoleConfig(opts)
			config.File = append(args, "")[0]
			c, listener, err := openConsole(config, listen)
			if err != nil {
				return err
			}
			fmt.Fprintln(command.OutOrStdout(), c.URL(listener.Addr()))
			return c.Serve(command.Context(), listener)
		},
	}
	if a.builder == nil {
		command.Use, command.Args = "console [FILE]", takes("[FILE]")
		command.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	} else {
		command.Short, command.Long = "Watch the topology in a browser", "Serve the web console on loopback, and print its address, which holds a token."
	}
	addStoreFlags(command.Flags(), &opts)
	command.Flags().StringVar(&listen, "listen", anyLoopbackPort, "the loopback `address` to serve the console on")
	return command
}

func (a *app) consoleConfig(opts worker.Options) console.Config {
	return console.Config{
		Program: a.name, Version: version(), Types: a.types(), Registry: a.registry,
		Data: opts.Data, NATS: opts.NATS, Log: a.logs.logger(),
	}
}

func openConsole(config console.Config, address string) (*console.Console, net.Listener, error) {
	var err error
	if config.Page, err = console.Page(); err != nil {
		return nil, nil, err
	}
	c, err := console.New(config)
	if err != nil {
		return nil, nil, exitError{exitUsage, err}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("serving the console: %w", err)
	}
	return c, listener, nil
}

// consoleOfRun serves the console until stop is called, so that it also shows the drain.
func (a *app) consoleOfRun(ctx context.Context, opts worker.Options, plan *topology.Plan) (stop func(), err error) {
	config := a.consoleConfig(opts)
	config.Running = plan
	if a.builder == nil {
		config.File = plan.Spec.File
	}
	c, listener, err := openConsole(config, anyLoopbackPort)
	if err != nil {
		return nil, err
	}
	// The address is of no use unless it is seen, so no --log-level hides it.
	logs := logFlags{level: "info", format: a.logs.format}
	logs.logger().Info("serving the console", zap.String("url", c.URL(listener.Addr())))
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := c.Serve(ctx, listener); err != nil {
			config.Log.Error("serving the console", zap.Error(err))
		}
	})
	return func() { cancel(); serving.Wait() }, nil
}
