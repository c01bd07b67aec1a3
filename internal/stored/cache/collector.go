package cache

import (
	"os"
	"runtime/debug"
	"sync"
)

// Go lets the heap grow to twice what is in use before it collects. Once a state has filled its
// memory, that state is most of the heap, and the disk sets the pace. So the process then collects
// at tightPercent, unless GOGC says otherwise or the memory is less than tightFrom.
const tightPercent, tightFrom = 25, 64 << 20

var collector struct {
	sync.Mutex
	tighteners, before int
}

// tighten has the process collect garbage sooner, until loosen is called.
func tighten(memory int64) (loosen func()) {
	if memory < tightFrom || os.Getenv("GOGC") != "" {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	collector.tighteners++
	if collector.tighteners == 1 {
		collector.before = debug.SetGCPercent(tightPercent)
	}
	return func() {
		collector.Lock()
		defer collector.Unlock()
		collector.tighteners--
		if collector.tighteners == 0 {
			debug.SetGCPercent(collector.before)
		}
	}
}
