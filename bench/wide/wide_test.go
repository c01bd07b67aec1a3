//go:build linux

package wide

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/topology"
)

var (
	cases     = flag.String("cases", "", "run only the cases whose name and shape, as in \"jq: sub, small flat\", match this regular expression")
	allShapes = flag.Bool("all-shapes", false, "run on all four shapes the cases that otherwise have two")
)

func TestMain(m *testing.M) {
	if description := os.Getenv(floorVariable); description != "" {
		runFloor(description)
		return
	}
	m.Run()
}

func (c trial) shapesToRun() []shape {
	switch {
	case c.shapes != nil:
		return c.shapes
	case *allShapes:
		return everyShape
	}
	return twoShapes
}

func chosen(name string) bool { return regexp.MustCompile(*cases).MatchString(name) }

// row is a line of the report.
type row struct {
	name        string
	gale, floor cost
}

func (r row) ratio() float64 { return float64(r.gale.cpu) / float64(r.floor.cpu) }

func (r row) print() {
	micros := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
	fmt.Printf("  %-56s %9.2f %9.2f %7.1f %9.1f %9.1f %6.0f %6.0f\n", r.name,
		micros(r.gale.cpu), micros(r.floor.cpu), r.ratio(), micros(r.gale.elapsed), micros(r.floor.elapsed), r.gale.peakMiB, r.floor.peakMiB)
}

func printHeading(title string) {
	fmt.Printf("\n%-58s %27s %19s %13s\n", title, "CPU µs", "elapsed µs", "peak MiB")
	fmt.Printf("%58s %9s %9s %7s %9s %9s %6s %6s\n", "", "Gale", "floor", "ratio", "Gale", "floor", "Gale", "floor")
}

// Benchmark repeats its runs by itself, so give it -benchtime 1x.
func Benchmark(b *testing.B) {
	l := newLab(b)
	var rows []row
	printHeading("For each tuple")
	for _, c := range trials() {
		for _, s := range c.shapesToRun() {
			if name := c.name + ", " + s.String(); chosen(name) {
				gale, floor := l.perTuple(b, c, s)
				rows = append(rows, row{name, gale, floor})
				rows[len(rows)-1].print()
			}
		}
	}
	if chosen("start-up") {
		printHeading("Start-up, beside a Go program that does nothing")
		for _, r := range l.startUp(b, 11) {
			r.print()
		}
	}
	printHeading("The ten worst ratios for each tuple")
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(b.ratio(), a.ratio()) })
	for _, r := range rows[:min(10, len(rows))] {
		r.print()
	}
}

// startUp gives the run with the median CPU time.
func (l *lab) startUp(t testing.TB, rounds int) []row {
	median := func(once func() cost) cost {
		var all []cost
		for range rounds {
			all = append(all, once())
		}
		slices.SortFunc(all, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
		return all[rounds/2]
	}
	r := &run{Dir: t.TempDir()}
	floor := median(func() cost { return l.execute(t, r, l.usage) })
	return []row{
		{"gale version", median(func() cost { return l.execute(t, r, l.gale, "version") }), floor},
		{"gale run, of one line", median(func() cost {
			gale, _ := l.compare(t, fileTrials()[0], shape{}, 1)
			return gale
		}), floor},
	}
}

// The shapes take turns, so that the test is quick.
func TestEachCaseAgreesWithItsFloor(t *testing.T) {
	l := newLab(t)
	for i, c := range trials() {
		shapes := c.shapesToRun()
		if !*allShapes {
			shapes = shapes[i%len(shapes):][:1]
		}
		for _, s := range shapes {
			t.Run(c.name+", "+s.String(), func(t *testing.T) {
				t.Parallel()
				l.compare(t, c, s, fewTuples)
			})
		}
	}
}

func TestEachTypeHasACase(t *testing.T) {
	used := map[string]bool{}
	for _, c := range trials() {
		spec, err := topology.Parse(c.name, []byte(c.topology(&run{})))
		if err != nil {
			t.Fatal(err)
		}
		for kind, entries := range map[string][]topology.Entry{"integration": spec.Integrations, "spout": spec.Spouts, "bolt": spec.Bolts} {
			for _, e := range entries {
				used[kind+" "+e.Settings.Get("type").Plain()] = true
			}
		}
	}
	var registered []string
	for _, config := range cmd.Builtins().Integrations() {
		registered = append(registered, "integration "+config.IntegrationInfo().Type)
	}
	for _, config := range cmd.Builtins().Spouts() {
		registered = append(registered, "spout "+config.SpoutInfo().Type)
	}
	for _, config := range cmd.Builtins().Bolts() {
		registered = append(registered, "bolt "+config.BoltInfo().Type)
	}
	for _, name := range registered {
		if !used[name] {
			t.Errorf("no case has the %s", name)
		}
	}
}
