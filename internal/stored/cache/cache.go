// Package cache has the memory that a worker allows its state, and the disk to which the rest goes.
//
// Nothing here is the truth: that is the state's log. So nothing is synced, and no process uses
// what another left. At its first error a disk fails for good. Every [Space] on it then gives
// [ErrLost], its owner reads the log again, and the cache begins a new disk.
package cache

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// DefaultMemory is the default of [Options.Memory].
const DefaultMemory = 256 << 20

// After disks have failed in a row, the next waits for a time that doubles up to lastPause. One
// that has lasted for soundAfter ends the row.
const lastPause, soundAfter = time.Minute, 10 * time.Minute

// Options describe a cache. Every field may be left zero.
type Options struct {
	// Memory is how many bytes all state may take in memory.
	Memory int64
	// Folder may be shared by several processes. It defaults to gale in the user's cache folder.
	Folder string
	Log    *zap.Logger
}

// Cache is one process's. It is safe for concurrent use.
type Cache struct {
	Options
	used, accounts atomic.Int64 // the sum of the accounts, and how many are not empty
	buffers        atomic.Int64 // the memory that an open disk takes
	filters        atomic.Int64 // and that of its spaces' filters
	failures       atomic.Int64
	closing        sync.WaitGroup

	mu        sync.Mutex
	disk      *disk // nil until there is something to put on it
	pause     time.Duration
	notBefore time.Time
	warned    time.Time
	closed    bool
}

// New returns a cache, and removes what dead processes have left in its folder. It creates
// nothing there before the first [Cache.NewSpace].
func New(o Options) *Cache {
	o.Memory, o.Log = cmp.Or(o.Memory, DefaultMemory), cmp.Or(o.Log, zap.NewNop())
	if o.Folder == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			home = os.TempDir()
		}
		o.Folder = filepath.Join(home, "gale")
	}
	c := &Cache{Options: o}
	c.closing.Go(func() { removeLeftovers(o.Folder) })
	return c
}

// Close deletes the disk. Its spaces are lost.
func (c *Cache) Close() {
	c.mu.Lock()
	c.closed = true
	c.retire(c.disk)
	c.mu.Unlock()
	c.closing.Wait()
}

// Usage is what a cache takes now.
type Usage struct {
	// Memory includes the buffers of the disk, and Disk is the size of its files.
	Memory, MemoryLimit, Disk int64
	// Failures counts the disks that have failed, or could not be opened.
	Failures int64
}

// Usage returns what the cache takes now.
func (c *Cache) Usage() Usage {
	u := Usage{Memory: c.used.Load() + c.buffers.Load() + c.filters.Load(), MemoryLimit: c.Memory, Failures: c.failures.Load()}
	if d := c.current(); d != nil {
		u.Disk = d.size()
	}
	return u
}

// Busy reports whether the disk is halfway to holding up every write. Work that nobody waits for should then rest.
func (c *Cache) Busy() (busy bool) {
	if d := c.current(); d != nil {
		_ = d.use(func() error { // one that is gone holds up nothing
			busy = d.layers() > mostLayers/2
			return nil
		})
	}
	return busy
}

func (c *Cache) current() *disk {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.disk
}

// NewSpace returns an empty space, or nil if there is no disk for one now.
func (c *Cache) NewSpace() *Space {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disk != nil && c.disk.gone.Load() { // its failure has yet to be heard of
		c.failed(c.disk)
	}
	if c.disk == nil {
		if c.closed || time.Now().Before(c.notBefore) {
			return nil
		}
		d, err := openDisk(c)
		if err != nil {
			c.failures.Add(1)
			c.backOff()
			c.warn(err)
			return nil
		}
		c.disk = d
		c.buffers.Store(c.Memory / bufferShare)
	}
	return c.disk.newSpace()
}

// warn says, at most once a minute, why nothing can go to the disk. The caller holds mu.
func (c *Cache) warn(err error) {
	if time.Since(c.warned) >= time.Minute {
		c.warned = time.Now()
		c.Log.Warn("state stays in memory past its limit, since the cache cannot take it", zap.String("cache", c.Folder), zap.Error(err))
	}
}

// backOff is called with mu held.
func (c *Cache) backOff() {
	c.notBefore = time.Now().Add(c.pause)
	c.pause = min(max(2*c.pause, time.Second), lastPause)
}

// failed gives up a disk that has had an error, if that is still the current one. The caller holds mu.
func (c *Cache) failed(d *disk) {
	if c.disk != d {
		return
	}
	c.failures.Add(1)
	if time.Since(d.opened) > soundAfter {
		c.pause = 0
	}
	c.backOff()
	c.retire(d)
}

// retire closes and deletes a disk in the background, if it is the current one. The caller holds mu.
func (c *Cache) retire(d *disk) {
	if d != nil && c.disk == d {
		c.disk = nil
		c.buffers.Store(0)
		d.gone.Store(true)
		c.closing.Go(d.close)
	}
}

// Account is the memory that one holder of state takes. It is not safe for concurrent use.
// Without a Cache, it has no limit.
type Account struct {
	Cache *Cache
	bytes int64
}

// Set says how much the holder takes now. It must be set to zero in the end.
func (a *Account) Set(bytes int64) {
	if a.Cache != nil {
		a.Cache.used.Add(bytes - a.bytes)
		a.Cache.accounts.Add(min(bytes, 1) - min(a.bytes, 1))
	}
	a.bytes = bytes
}

// Bytes returns what was last set.
func (a *Account) Bytes() int64 { return a.bytes }

// Over reports whether the holder should move state to the disk: the cache is past its limit,
// and the holder has more than an equal share. So a holder may use what the others leave, and
// gives that back when they need it.
func (a *Account) Over() bool {
	c := a.Cache
	if c == nil {
		return false
	}
	limit := c.Memory - c.buffers.Load() - c.filters.Load()
	return c.used.Load() > limit && a.bytes > limit/max(c.accounts.Load(), 1)
}

// Step is how much the holder may grow before it sets its account again.
func (a *Account) Step() int64 {
	if a.Cache == nil {
		return DefaultMemory
	}
	return min(256<<10, a.Cache.Memory/16)
}
