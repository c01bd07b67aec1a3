// Package beat times the looks that a process takes now and then. Waking costs an idle
// process far more than looking does, so all fall on the same moments.
package beat

import (
	"math/rand/v2"
	"time"
)

// phase keeps the processes of a fleet from all asking NATS at once.
var phase = rand.N(time.Minute)

// Next is time.After for the next multiple of a period, which is at most that far away.
func Next(period time.Duration) <-chan time.Time {
	return time.After(period - (time.Duration(time.Now().UnixNano())+phase)%period)
}
