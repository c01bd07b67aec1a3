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
)

const anyLoopbackPort = "127.0.0.1:0"

func (a *app) consoleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "console",
		Short: "Draw, test and watch topologies in a browser",
		Long: "Serve the web console on loopback, and print its address, which holds a token.\n" +
			"It edits FILE, which need not exist, or else the topologies in the working directory.\n" +
			"It shows the fleet whenever one is running, and starts none.",
		Args: takes(),
		RunE: func(command *cobra.Command, args []string) error {
			if err := console.CheckAddress(a.listen); err != nil {
				return usagef("--listen: %v", err)
			}
			c, listener, err := a.openConsole(a.listen, append(args, "")[0], nil)
			if err != nil {
				return err
			}
			fmt.Println(c.URL(listener.Addr()))
			return c.Serve(command.Context(), listener)
		},
	}
	if a.builder == nil {
		command.Use, command.Args = "console [FILE]", takes("[FILE]")
		command.ValidArgsFunction = completeFiles
	} else {
		command.Short, command.Long = "Watch the topology in a browser", "Serve the web console on loopback, and print its address, which holds a token."
	}
	a.addStoreFlags(command.Flags())
	a.addValueFlags(command.Flags())
	command.Flags().BoolVar(&a.allowShell, "allow-shell", false, "let Test and Run start the programs of shell bolts")
	command.Flags().StringVar(&a.listen, "listen", anyLoopbackPort, "the loopback `address` to serve the console on")
	return command
}

// openConsole makes a console that edits a file, or without one the working directory's. It
// takes the topology that this process runs, if there is one.
func (a *app) openConsole(address, file string, running *topology.Plan) (*console.Console, net.Listener, error) {
	page, err := console.Page()
	if err != nil {
		return nil, nil, err
	}
	values, err := a.values()
	if err != nil {
		return nil, nil, err
	}
	c, err := console.New(console.Config{
		Program: a.name, Version: version(), Page: page, Types: a.types(), Registry: a.registry,
		File: file, Running: running, Data: a.opts.Data, NATS: a.opts.NATS, Log: a.logs.logger(), AllowShell: a.allowShell, Values: values,
	})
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
func (a *app) consoleOfRun(ctx context.Context, plan *topology.Plan) (stop func(), err error) {
	c, listener, err := a.openConsole(anyLoopbackPort, plan.Spec.File, plan)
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
			a.logs.logger().Error("serving the console", zap.Error(err))
		}
	})
	return func() { cancel(); serving.Wait() }, nil
}
