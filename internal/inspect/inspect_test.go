package inspect

import (
	"testing"
	"time"

	"github.com/galestream/gale/worker"
)

func TestBlameGoesToTheBoltThatHoldsTheOthersUp(t *testing.T) {
	type bolt = worker.ComponentStatus
	blocked, starved := bolt{Running: 5, OldestSeconds: 30.01}, bolt{Running: 1, OldestSeconds: 1}
	for want, middle := range map[string]bolt{
		"middle: it is 95% busy, and takes 0s a tuple":                     {Queued: 900, Running: 1, OldestSeconds: 30, Executors: 1, BusySeconds: 0.95},
		"middle: it takes 0s a tuple, and its keys let only 4 run at once": {Held: 500, Running: 4, OldestSeconds: 30, Executors: 16, BusySeconds: 3.9},
		"middle: it is at its rate_limit of 10 a second":                   {Queued: 900, OldestSeconds: 30, Executors: 1, BusySeconds: 1, RateLimit: 10, Acked: 10},
		": ": {Held: 900, OldestSeconds: 30, Executors: 16, Unhealthy: "refused"},
	} {
		blocked.Ref, middle.Ref, starved.Ref = "first", "middle", "last"
		before := sample{alone: {Components: []bolt{{Ref: "first"}, {Ref: "middle"}, {Ref: "last"}}}}
		after := sample{alone: {Components: []bolt{blocked, middle, starved}}}
		topology := describeAlone("t", after)
		topology.Rate(before, after, time.Second)
		got := topology.Bottleneck + ": " + topology.Limit
		if got != want || topology.Oldest.Component != "middle" {
			t.Errorf("the bottleneck is %q, want %q; the oldest tuple is at %q", got, want, topology.Oldest.Component)
		}
	}
}
