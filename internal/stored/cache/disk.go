package cache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"
	"github.com/nats-io/nuid"
	"go.uber.org/zap"
)

// ErrLost says that what a space held is gone.
var ErrLost = errors.New("the cache was lost")

const (
	// An open disk takes one part in bufferShare of the memory, for Pebble's blocks and memtables.
	bufferShare = 4
	// Nothing more is written to a file system that has less than leastFree left. The rest is
	// for compactions, and for others.
	leastFree = 256 << 20
	// Writes wait while Pebble's first level has more than mostLayers, each of which a read must search.
	mostLayers = 10
)

// disk is one Pebble database, in a folder of its own. Its process holds a lock on a file beside that.
type disk struct {
	cache  *Cache
	folder string
	lock   *flock.Flock
	opened time.Time
	loosen func()
	gone   atomic.Bool // it has failed or is retired

	// using is shared by all use of db, and close has it alone.
	using sync.RWMutex
	db    *pebble.DB

	// The cache's mu guards these.
	spaces     int
	lastPrefix uint64
}

// fileSystem is replaced by tests.
var fileSystem = vfs.Default

var diskName = regexp.MustCompile(`^state-[0-9A-Za-z]{22}$`)

func lockOf(folder string) *flock.Flock { return flock.New(folder + ".lock") }

// removeLeftovers removes the disks that no process has locked. A disk's lock is taken before
// its folder is made.
func removeLeftovers(parent string) {
	entries, _ := os.ReadDir(parent) // without the folder there are none
	for _, entry := range entries {
		if folder := filepath.Join(parent, entry.Name()); entry.IsDir() && diskName.MatchString(entry.Name()) {
			lock := lockOf(folder)
			if locked, _ := lock.TryLock(); locked { // one that cannot be locked is not ours to remove
				remove(folder, lock)
			}
		}
	}
}

// remove ignores errors, since the next process tries again.
func remove(folder string, lock *flock.Flock) {
	_ = os.RemoveAll(folder)
	_ = os.Remove(lock.Path())
	_ = lock.Close()
}

func openDisk(c *Cache) (*disk, error) {
	if err := os.MkdirAll(c.Folder, 0o700); err != nil {
		return nil, err
	}
	removeLeftovers(c.Folder)
	d := &disk{cache: c, folder: filepath.Join(c.Folder, "state-"+nuid.Next()), opened: time.Now()}
	if err := hasRoom(c.Folder); err != nil {
		return nil, err
	}
	d.lock = lockOf(d.folder)
	if err := d.lock.Lock(); err != nil {
		return nil, err
	}
	err := os.Mkdir(d.folder, 0o700)
	if err == nil {
		d.db, err = pebble.Open(d.folder, d.options())
	}
	if err != nil {
		remove(d.folder, d.lock)
		return nil, err
	}
	d.loosen = tighten(c.Memory)
	return d, nil
}

func (d *disk) options() *pebble.Options {
	buffers := max(d.cache.Memory/bufferShare, 1<<20)
	o := &pebble.Options{
		FS: lenientFS{fileSystem, d.fail}, Logger: logger{d.fail}, EventListener: &pebble.EventListener{BackgroundError: d.fail},
		FormatMajorVersion: pebble.FormatNewest, DisableWAL: true,
		// Pebble takes the memtables out of the cache's size.
		CacheSize: buffers, MemTableSize: uint64(min(buffers/4, 64<<20)), LBaseMaxBytes: 256 << 20, L0CompactionThreshold: 4,
		// A write that Pebble held up would wait for ever if compactions fail, so awaitCompactions does that.
		L0StopWritesThreshold: 1 << 20,
	}
	// Each read deletes what it has read, so neither reads nor deletions are a reason to compact.
	o.Experimental.ReadSamplingMultiplier, o.Experimental.TombstoneDenseCompactionThreshold = -1, -1
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		o.TargetFileSizes[i] = 16 << 20 // which keeps each filter small
	}
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone }) // each read of a cold key would unpack a block
	return o
}

func hasRoom(folder string) error {
	if usage, err := fileSystem.GetDiskUsage(folder); err == nil && usage.AvailBytes < leastFree {
		return fmt.Errorf("its disk has only %d MiB free", usage.AvailBytes>>20)
	}
	return nil
}

// fail may be called by Pebble under any lock, so it waits for none.
func (d *disk) fail(err error) {
	if d.gone.Swap(true) {
		return
	}
	c := d.cache
	c.Log.Warn("the cache has failed; the state that it held is read again from the store", zap.String("cache", c.Folder), zap.Error(err))
	go func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.failed(d)
	}()
}

// use calls f unless the disk is gone. If it is gone afterwards, nothing that f has read counts.
func (d *disk) use(f func() error) error {
	d.using.RLock()
	defer d.using.RUnlock()
	if !d.gone.Load() {
		if err := f(); err != nil {
			d.fail(err)
		}
	}
	if d.gone.Load() {
		return ErrLost
	}
	return nil
}

func (d *disk) layers() int32 { return d.db.Metrics().Levels[0].Sublevels }

func (d *disk) awaitCompactions() {
	for !d.gone.Load() && d.layers() > mostLayers {
		time.Sleep(10 * time.Millisecond)
	}
}

func (d *disk) size() (bytes int64) {
	_ = d.use(func() error { // one that is gone takes nothing
		bytes = int64(d.db.Metrics().DiskSpaceUsage())
		return nil
	})
	return bytes
}

func (d *disk) close() {
	d.using.Lock()
	defer d.using.Unlock()
	_ = d.db.Close() // nothing of it is needed
	d.loosen()
	remove(d.folder, d.lock)
}

// logger takes what would end the process for a failure of the disk.
type logger struct{ fail func(error) }

func (logger) Infof(string, ...any)                {}
func (logger) Errorf(string, ...any)               {}
func (l logger) Fatalf(format string, args ...any) { l.fail(fmt.Errorf(format, args...)) }
