package nexmark

import (
	"flag"
	"path/filepath"
	"testing"
)

var standardEvents = flag.Int("events", 0, "run the test or the benchmark on this many events of the standard input")

func TestEachQueryAgreesWithItsModel(t *testing.T) {
	in := aroundMidnight(t)
	if *standardEvents > 0 {
		in = standardInput(t, *standardEvents)
	}
	compare(t, in, Queries...)
}

func TestTiesAndHoursOfTheDay(t *testing.T) {
	compare(t, dayOfBursts(t), Queries[5], Queries[14], Queries[16], Queries[18])
}

func compare(t *testing.T, in *Input, queries ...Query) {
	for _, q := range queries {
		t.Run(q.Name, func(t *testing.T) {
			output := filepath.Join(t.TempDir(), "output.jsonl")
			run(t, q.Name, in.Files, output)
			check(t, q.Verify(in, output))
		})
	}
}
