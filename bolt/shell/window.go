package shell

import "time"

// window says how many tuples may be on their way to a child: about as many as it reads in a tenth of a second.
// A quick child then never waits for input, and a slow one has few that a stop would have to wait for.
type window struct {
	limit int
	read  int // since the period began
	began time.Time
}

const (
	windowPeriod              = 100 * time.Millisecond
	leastWindow, widestWindow = 2, 4096
)

func (w *window) size() int { return min(max(w.limit, leastWindow), widestWindow) }

// timeForEach is about how long the child takes for a tuple.
func (w *window) timeForEach() time.Duration { return windowPeriod / time.Duration(max(w.limit, 1)) }

// observe notes that the child has read n more tuples.
func (w *window) observe(n int) {
	w.read += n
	if elapsed := time.Since(w.began); elapsed < windowPeriod {
		w.limit = max(w.limit, 2*w.read)
	} else {
		*w = window{limit: int(time.Duration(w.read) * windowPeriod / elapsed), began: time.Now()}
	}
}
