// Package limits holds what one evaluation of jq or JavaScript may take, and
// measures it.
package limits

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/galestream/gale/topology/value"
)

// The limits of an evaluation's results.
const (
	Results     = 1_000_000
	ResultBytes = 16 << 20
	TotalBytes  = 64 << 20
	// Digits bounds an integer that is computed with. Reading one takes quadratic time.
	Digits = 10_000
	// Length bounds a string or an array that one call of a built-in function of JavaScript makes.
	Length = 1 << 24
	Depth  = 2 * value.MaxDepth
)

// The limits of its work. Tests lower them.
var (
	Time         = 10 * time.Second
	Memory int64 = 1 << 30
)

// The errors of results that are past a limit.
var (
	ErrTooMany  = fmt.Errorf("it gave more than %d results", Results)
	ErrTooLarge = fmt.Errorf("the result is larger than %d MiB", ResultBytes>>20)
	ErrTooMuch  = fmt.Errorf("its results together are larger than %d MiB", TotalBytes>>20)
	ErrTooLong  = fmt.Errorf("a number has more than %d digits", Digits)
	ErrTooDeep  = fmt.Errorf("the result is nested more than %d levels deep", Depth)
)

// CheckResult says why a result is too large or too deep.
func CheckResult(v value.Value) error {
	switch {
	case v.Size() > ResultBytes:
		return ErrTooLarge
	case v.NestsBeyond(Depth):
		return ErrTooDeep
	}
	return nil
}

// Meter measures the time and memory of one evaluation. Call Resume first.
type Meter struct {
	last     time.Time     // of the latest account
	spent    time.Duration // in the evaluation
	weighed  time.Duration // what spent was when the heap was last weighed
	baseline int64         // the heap when it was first weighed
}

const (
	weighEvery = 5 * time.Millisecond
	// A longer gap between checks may be a paused process, which is not the tuple's fault.
	longestGap = 2 * time.Second
)

// Resume starts the clock, leaving out the time since the latest account.
func (m *Meter) Resume() { m.last = time.Now() }

// Account adds the time since the latest account to what was spent.
func (m *Meter) Account() {
	gap := time.Since(m.last)
	m.spent, m.last = m.spent+min(gap, longestGap), m.last.Add(gap)
}

// Check accounts, and says which limit is passed.
func (m *Meter) Check() error {
	if m.Account(); m.spent > Time {
		return fmt.Errorf("it ran for more than %v; look for an endless loop", Time)
	}
	if m.spent-m.weighed > weighEvery {
		if m.weighed = m.spent; m.overweight() {
			return fmt.Errorf("it took more than %d MiB of memory; look for an endless loop", Memory>>20)
		}
	}
	return nil
}

// overweight reports whether the live heap has grown past the limit during this
// run. Go does not tell whose memory is whose, so the limit is far above what
// the rest of a worker adds in that time.
func (m *Meter) overweight() bool {
	heap := heapBytes()
	// The first weight may include garbage, such as that of a script that was stopped.
	if m.baseline == 0 || heap < m.baseline {
		m.baseline = heap
	}
	if heap-m.baseline <= Memory {
		return false
	}
	runtime.GC()
	return heapBytes()-m.baseline > Memory
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
