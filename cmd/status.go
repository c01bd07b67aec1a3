package cmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/authoring/excerpt"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
)

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	var every time.Duration
	command := a.fleetCommand(&cobra.Command{Use: "status NAME", Short: "Show how a topology is doing, and what holds it up"}, a.addJSONFlag,
		func(ctx context.Context, client *fleet.Client, args []string) error {
			switch {
			case every < 100*time.Millisecond:
				return usagef("--interval must be at least 100ms")
			case !inspect.Exists(ctx, client, args[0]):
				return client.Unknown(args[0])
			}
			dead := deadletter.Open(client.Store, args[0]).Index()
			if watch {
				return a.watchStatus(ctx, client, args[0], dead, every)
			}
			t := inspect.Read(ctx, client, args[0], dead)
			if !a.asJSON {
				return printStatus(os.Stdout, t)
			}
			enc := newEncoder(os.Stdout)
			enc.SetIndent("", "  ")
			return enc.Encode(t)
		})
	command.Flags().BoolVarP(&watch, "watch", "w", false, "keep it up to date until interrupted; with --json, print a line each time")
	command.Flags().DurationVar(&every, "interval", time.Second, "the time between two updates of --watch")
	return command
}

// watchStatus outlasts an outage of the store, which is when it is most wanted.
func (a *app) watchStatus(ctx context.Context, client *fleet.Client, name string, dead *deadletter.Index, every time.Duration) error {
	t, read := inspect.Topology{Name: name}, time.Now()
	for pause := time.Duration(0); beat.Sleep(ctx, pause); pause = every {
		prompt, cancel := context.WithTimeout(ctx, time.Second)
		_, syncErr := client.Sync(prompt, client.Store)
		cancel()
		if syncErr == nil && !inspect.Exists(ctx, client, name) {
			return client.Unknown(name)
		}
		if syncErr == nil {
			if now := inspect.Read(ctx, client, name, dead); client.Store.Conn().IsConnected() { // or else it blames the workers
				t, read = now, time.Now()
			} else {
				syncErr = natsconn.ErrUnreachable
			}
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // an interruption is how a watch ends
		} else if syncErr != nil {
			t.State, t.Problems, t.Findings = "unknown", nil, nil
			t.Report("cannot reach the server; this is the last reading, from " + read.Format(time.TimeOnly))
		}
		var err error
		var frame bytes.Buffer
		if a.asJSON {
			err = newEncoder(os.Stdout).Encode(t)
		} else if err = printStatus(&frame, t); err == nil {
			err = drawFrame(os.Stdout, frame.String())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// drawFrame draws over the last frame on a terminal, and anywhere else below it.
func drawFrame(out io.Writer, frame string) error {
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 2 && height > 2 {
		const home, restOfLine, restOfScreen = "\x1b[H", "\x1b[K", "\x1b[J"
		var lines []string
		for line := range strings.SplitSeq(strings.TrimSuffix(frame, "\n"), "\n") {
			for part := range slices.Chunk([]rune(line+" "), width-1) {
				lines = append(lines, string(part))
			}
		}
		if len(lines) >= height { // the problems are at the end
			kept := (height - 2) / 3
			lines = slices.Replace(lines, height-2-kept, len(lines)-kept, fmt.Sprintf("… %d more lines", len(lines)-height+2))
		}
		frame = home
		for _, line := range lines {
			frame += line + restOfLine + "\n"
		}
		_, err := io.WriteString(out, frame+restOfScreen)
		return err
	}
	_, err := fmt.Fprintln(out, frame)
	return err
}

func printStatus(out io.Writer, t inspect.Topology) error {
	fmt.Fprintf(out, "%s is %s%s\n\n", t.Name, t.State, when(t.Revision > 0, fmt.Sprint(", at revision ", t.Revision)))
	heading := strings.Fields("COMPONENT WORKERS DONE/S EMITTED/S QUEUE BUSY LATENCY DONE RETRIED FAILED HEALTH")
	var spared []string
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width < 110 {
		spared = []string{"WORKERS", "EMITTED/S", "DONE", "RETRIED"}
	}
	kept := slices.DeleteFunc(slices.Clone(heading), func(name string) bool { return slices.Contains(spared, name) })
	err := printRows(out, false, t.Components, strings.Join(kept, "\t"), "", func(c inspect.Component) (cells []any) {
		all := []any{
			c.Ref, excerpt.Of(strings.Join(c.Workers, ","), 60), perSecond(c.AckedRate), perSecond(c.EmittedRate),
			humanize.Comma(int64(c.Pending + c.Queued + c.Held + c.Running)), when(c.Executors > 0, percent(c.Capacity)), latencyOf(&c),
			humanize.Comma(c.Acked), humanize.Comma(c.Retried), humanize.Comma(c.Failed), healthOf(&c),
		}
		for _, name := range kept {
			cells = append(cells, all[slices.Index(heading, name)])
		}
		return cells
	})
	err = errors.Join(err, printKept(out, t.Components), printCalls(out, t.Components))
	var lines []string
	for _, f := range t.Findings {
		lines = append(lines, f.Text)
	}
	for _, c := range t.Components {
		if asked := c.CacheHits + c.CacheMisses; asked > 0 {
			lines = append(lines, fmt.Sprintf("the cache of %q has answered %s of %s", c.Ref, percent(float64(c.CacheHits)/float64(asked)), count(asked, "request")))
		}
	}
	if t.DeadLetters > 0 {
		lines = append(lines, fmt.Sprintf("it has %s; see gale dead list %s", count(int64(t.DeadLetters), "dead letter"), t.Name))
	}
	if o := t.Oldest; o != nil {
		age := time.Duration(o.AgeSeconds * float64(time.Second)).Round(time.Millisecond)
		lines = append(lines, fmt.Sprintf("the oldest pending tuple is %v old, and is held by %q on %s", age, o.Component, o.Worker))
	}
	for i, line := range lines {
		if i == 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, printable(line))
	}
	return err
}

// perSecond writes a rate, with a decimal if it is low.
func perSecond(rate float64) string {
	if rate < 10 {
		return humanize.Ftoa(math.Round(10*rate) / 10)
	}
	return humanize.Comma(int64(math.Round(rate)))
}

func latencyOf(c *inspect.Component) string {
	if c.Condition == health.Stalled { // the mean is only of the tries that have ended
		return ">" + health.Brief(max(c.SilentSeconds, c.OldestCallSeconds))
	}
	return when(c.LatencySeconds > 0, health.Brief(c.LatencySeconds))
}

// healthOf gives the condition, and what a spout has yet to do.
func healthOf(c *inspect.Component) string {
	parts := []string{
		string(c.Condition),
		when(c.Lag > 0, count(c.Lag, "message")+" behind"),
		when(c.Stored > 0, count(c.Stored, "message")+" stored"+when(c.StoredBytes > 0, " ("+humanize.IBytes(uint64(c.StoredBytes))+")")),
		when(c.Listening > 0, fmt.Sprintf("%d listening, %d standing by", c.Listening, c.StandingBy)),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// printCalls adds a table of the bolts that have been called, if there are any.
func printCalls(out io.Writer, components []inspect.Component) error {
	called := func(c inspect.Component) bool { return c.Calls+c.FailedCalls > 0 }
	return printBelow(out, components, called, "COMPONENT\tCALLS/S\tLATENCY\tANSWERED\tFAILED", func(c inspect.Component) []any {
		return []any{c.Ref, perSecond(c.CallRate), health.Brief(c.CallLatencySeconds), humanize.Comma(c.Calls), humanize.Comma(c.FailedCalls)}
	})
}

func when(applies bool, text string) string {
	if !applies {
		return ""
	}
	return text
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// printKept adds a table of the bolts that keep state or have a durable input, if there are any.
func printKept(out io.Writer, components []inspect.Component) error {
	stores := func(c inspect.Component) bool { return c.Stateful || c.Durable }
	return printBelow(out, components, stores, "COMPONENT\tKEYS\tSTATE\tJOINING\tBACKLOG\tWATERMARK\tTIMERS", func(c inspect.Component) []any {
		size := humanize.IBytes(uint64(c.StateBytes))
		if c.StateDiskBytes > 0 {
			size += " (" + humanize.IBytes(uint64(c.StateDiskBytes)) + " on disk)"
		}
		watermark := time.UnixMilli(c.Watermark).UTC().Format(time.RFC3339)
		if c.Watermark == topology.Forever {
			watermark = "ended"
		}
		return []any{
			c.Ref, when(c.Stateful, humanize.Comma(c.StateKeys)), when(c.Stateful, size),
			when(c.Joining > 0, humanize.Comma(c.Joining)), when(c.Durable, humanize.Comma(c.Backlog)), when(c.Watermark != 0, watermark),
			when(c.Timers > 0, humanize.Comma(c.Timers)),
		}
	})
}
