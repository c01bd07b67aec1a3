package expr

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/galestream/gale/topology/value"
)

// The limits of one evaluation.
const (
	maxResults     = 1_000_000
	maxResultBytes = 16 << 20
	maxTotalBytes  = 64 << 20
	maxDepth       = 10_000 // the most that jsontext, and so value.Parse, accepts
)

// Tests lower these two.
var (
	maxTime         = 10 * time.Second
	maxMemory int64 = 1 << 30
)

var (
	errTooMany  = fmt.Errorf("it gave more than %d results", maxResults)
	errTooLarge = fmt.Errorf("the result is larger than %d MiB", maxResultBytes>>20)
	errTooMuch  = fmt.Errorf("its results together are larger than %d MiB", maxTotalBytes>>20)
	errTooDeep  = fmt.Errorf("the result is nested more than %d levels deep", maxDepth)
)

func checkResult(v value.Value) error {
	text := v.JSON()
	switch {
	case len(text) > maxResultBytes:
		return errTooLarge
	case len(text) > 2*maxDepth && strings.Count(text, "[")+strings.Count(text, "{") > maxDepth &&
		!jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
		return errTooDeep // nothing else makes a value's text invalid
	}
	return nil
}

// watchdog is the context of one run in gojq, which asks for Done before every
// instruction. Checking the limits there takes no timer and no goroutine.
type watchdog struct {
	context.Context
	verdict error

	steps    int
	last     time.Time     // of the latest check
	spent    time.Duration // in the query
	weighed  time.Duration // what spent was when the heap was last weighed
	baseline int64         // the heap when it was first weighed
}

const (
	stepsPerCheck = 16
	weighEvery    = 5 * time.Millisecond
	// A longer gap between checks may be a paused process, which is not the tuple's fault.
	longestGap = 2 * time.Second
)

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (w *watchdog) Done() <-chan struct{} {
	if w.steps++; w.steps%stepsPerCheck != 0 {
		return nil
	}
	if w.verdict = w.check(); w.Err() != nil {
		return closed
	}
	return nil
}

func (w *watchdog) Err() error {
	if w.verdict != nil {
		return w.verdict
	}
	return w.Context.Err()
}

// resume starts the clock, which stands still while the caller has a result.
func (w *watchdog) resume() { w.last = time.Now() }

// account adds the time since the latest check to what was spent.
func (w *watchdog) account() {
	gap := time.Since(w.last)
	w.spent, w.last = w.spent+min(gap, longestGap), w.last.Add(gap)
}

func (w *watchdog) check() error {
	if w.account(); w.spent > maxTime {
		return fmt.Errorf("it ran for more than %v; look for an endless loop", maxTime)
	}
	if w.spent-w.weighed > weighEvery {
		if w.weighed = w.spent; w.overweight() {
			return fmt.Errorf("it took more than %d MiB of memory; look for an endless loop", maxMemory>>20)
		}
	}
	return nil
}

// overweight reports whether the live heap has grown past the limit during this
// run. Go does not tell whose memory is whose, so the limit is far above what
// the rest of a worker adds in that time.
func (w *watchdog) overweight() bool {
	if w.baseline == 0 {
		w.baseline = heapBytes()
	}
	if heapBytes()-w.baseline <= maxMemory {
		return false
	}
	runtime.GC()
	return heapBytes()-w.baseline > maxMemory
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
