package kafka

import "time"

// A broker holds each commit back for some milliseconds, so a small window caps the
// rate. A large one in front of a slow sink would only give a rebalance more to wait
// for. So the window is the records that were lately committed in this long.
const windowTime = 100 * time.Millisecond

// window is how many records may be read past the commit.
type window struct {
	least, most int
	// count is the records that were committed from since on, and rate those of the spell before.
	since       time.Time
	count, rate int
}

func (w *window) committed(now time.Time, records int) {
	if elapsed := now.Sub(w.since); elapsed >= windowTime {
		w.since, w.count, w.rate = now, 0, int(float64(w.count)*windowTime.Seconds()/elapsed.Seconds())
	}
	w.count += records
}

func (w *window) size(now time.Time) int {
	if now.Sub(w.since) >= 3*windowTime {
		return w.least
	}
	return min(max(w.least, w.rate, w.count), w.most)
}
