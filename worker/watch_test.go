package worker

import (
	"testing"
	"time"

	"github.com/galestream/gale/topology"
)

func TestIdleWatchSlowsDownUnlessAJoinIsShort(t *testing.T) {
	for within, want := range map[time.Duration]time.Duration{time.Hour: quietEvery, time.Second: watchEvery} {
		bolt := &topology.BoltPlan{Join: &topology.JoinPlan{Within: within}}
		c := &component{Component: &topology.Component{Bolt: bolt}, counters: &counters{}, join: &station{}}
		l := lookout{in: &instance{components: []*component{c}}, moved: time.Now().Add(-2 * quietAfter)}
		if got := l.pace(); got != want {
			t.Errorf("with a join within %v it looks every %v, want %v", within, got, want)
		}
	}
}
