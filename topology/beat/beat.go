// Package beat times the looks that a process takes now and then. Waking costs an idle
// process far more than looking does, so all fall on the same moments. A [Signal] asks for a look in between.
package beat

import (
	"context"
	"math/rand/v2"
	"time"
)

// phase keeps the processes of a fleet from all asking a server at once.
var phase = rand.N(time.Minute)

// Until returns the time from now to the next beat of a period, which is at most that long.
func Until(now time.Time, period time.Duration) time.Duration {
	return now.Add(phase).Truncate(period).Add(period - phase).Sub(now)
}

// Next is time.After for the next beat of a period.
func Next(period time.Duration) <-chan time.Time { return time.After(Until(time.Now(), period)) }

// Sleep waits for a time, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Await is [Sleep] until the next beat of a period.
func Await(ctx context.Context, period time.Duration) bool {
	return Sleep(ctx, Until(time.Now(), period))
}
