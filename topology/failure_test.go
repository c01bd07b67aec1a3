package topology_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
)

func TestClassify(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want topology.FailureKind
	}{
		"unclassified":        {errBoom, topology.KindPermanent},
		"panic":               {topology.Panicked(topology.Retry(errBoom)), topology.KindPermanent},
		"deadline":            {fmt.Errorf("sending: %w", context.DeadlineExceeded), topology.KindRetry},
		"classified deadline": {topology.Unavailable(context.DeadlineExceeded), topology.KindUnavailable},
		"outermost":           {topology.Permanent(topology.Retry(errBoom)), topology.KindPermanent},
	} {
		if got := topology.Classify(c.err).Kind; got != c.want {
			t.Errorf("%s: got kind %d, want %d", name, got, c.want)
		}
	}
}

func TestClassifyKeepsTheDetailsAndTheWholeMessage(t *testing.T) {
	inner := &topology.Failure{Kind: topology.KindUnavailable, Err: errBoom, After: time.Minute, Doubtful: true}
	got := topology.Classify(fmt.Errorf("sending: %w", inner))
	if got.Kind != inner.Kind || got.After != time.Minute || !got.Doubtful || got.Error() != "sending: boom" || !errors.Is(&got, errBoom) {
		t.Errorf("got %+v", got)
	}
}
