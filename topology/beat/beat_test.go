package beat_test

import (
	"testing"
	"time"

	"github.com/galestream/gale/topology/beat"
)

func TestBeatsOfALongerPeriodFallOnThoseOfAShorter(t *testing.T) {
	now := time.Unix(1_800_000_000, 123)
	wait := beat.Until(now, 5*time.Second)
	if wait <= 0 || wait > 5*time.Second {
		t.Fatalf("it is %v away", wait)
	}
	if got := beat.Until(now.Add(wait), time.Second); got != time.Second {
		t.Errorf("the next beat of a second is %v later", got)
	}
}
