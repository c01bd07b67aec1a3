package cmd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/authoring/testcase"
	"github.com/galestream/gale/topology"
)

type testFlags struct {
	run, junit string
	timeout    time.Duration
	verbose    bool
}

func (a *app) testCommand() *cobra.Command {
	var flags testFlags
	takes := "A FILE is a topology, whose cases are in NAME_test.yaml beside it, or such a file of cases, or a folder of them."
	if a.builder != nil {
		takes = "A FILE has cases for the topology that is built in, or is a folder of *_test.yaml."
	}
	command := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run a topology's test cases",
		Long: "Run test cases on the real engine, with a fake clock and no outside effect. It needs no service and no ${VAR}.\n\n" +
			takes + " The default is this folder.\n\nIt exits with 1 if a case fails, and with 2 if a file is invalid or there is no case.",
		ValidArgsFunction: completeFiles,
		RunE:              func(command *cobra.Command, args []string) error { return a.test(command.Context(), args, flags) },
	}
	a.addValueFlags(command.Flags())
	command.Flags().StringVar(&flags.run, "run", "", "run only the cases whose names match this regular expression (`pattern`)")
	command.Flags().StringVar(&flags.junit, "junit", "", "also write the results to this `file`, as JUnit XML")
	command.Flags().DurationVar(&flags.timeout, "timeout", time.Minute, "the real time that one case may take")
	command.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "show the topology's log, with that of its scripts")
	return command
}

func (a *app) test(ctx context.Context, args []string, flags testFlags) error {
	pattern, err := regexp.Compile(flags.run)
	switch {
	case err != nil:
		return usagef("--run: %w", err)
	case flags.timeout == 0:
		return usagef("--timeout must be more than zero")
	case slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(flags.junit)):
		return usagef("--junit takes the XML file to write, and would overwrite %s", flags.junit)
	}
	if err := testcase.WriteJUnit(flags.junit, nil); err != nil { // an earlier report must not stand for a run that stops short
		return err
	}
	suites, err := testcase.LoadAll(args, a.builder != nil, func(file string) (*topology.Plan, error) { return a.plan(file) })
	if err != nil {
		return exitError{exitUsage, err}
	}
	log := zap.NewNop()
	if flags.verbose {
		log = a.logs.logger()
	}
	var results []testcase.Result
	failed := 0
	for _, suite := range suites {
		for _, name := range suite.Names {
			if !pattern.MatchString(name) {
				continue
			}
			result := suite.Test(ctx, name, flags.timeout, log)
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			if err := printResult(result); err != nil {
				return err
			}
			results, failed = append(results, result), failed+min(len(result.Failures), 1)
		}
	}
	if len(results) == 0 {
		return usagef("no case's name matches %q", flags.run)
	}
	if failed > 0 {
		err = fmt.Errorf("%d of %s failed", failed, count(len(results), "case"))
	} else {
		_, err = fmt.Printf("%s passed\n", count(len(results), "case"))
	}
	return errors.Join(err, testcase.WriteJUnit(flags.junit, results))
}

func printResult(result testcase.Result) error {
	verdict, details := "ok  ", ""
	for _, failure := range result.Failures {
		verdict = "FAIL"
		for i, line := range strings.Split(failure.Error(), "\n") {
			details += strings.Repeat("  ", 3+min(i, 1)) + printable(line) + "\n"
		}
	}
	_, err := fmt.Printf("%s  %s: %s\n%s", verdict, result.File, printable(result.Name), details)
	return err
}
