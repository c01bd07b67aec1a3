package cache

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func newCache(t *testing.T, folder string) *Cache {
	c := New(Options{Memory: 1 << 20, Folder: folder})
	t.Cleanup(c.Close)
	return c
}

func keyOf(n int) []byte { return fmt.Appendf(nil, "%08d", n) }

// valueOf does not compress.
func valueOf(n int) string {
	value := make([]byte, 1000)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(value)
	return string(value)
}

// fill writes several memtables' worth.
func fill(s *Space, from int) error {
	return s.Put(func(put func([]byte, string)) {
		for n := from; n < from+3000; n++ {
			put(keyOf(n), valueOf(n))
		}
	})
}

// check reads what fill(s, 0) wrote, and fails the test at a wrong value.
func check(t *testing.T, s *Space) error {
	t.Helper()
	for n := range 3000 {
		got, err := s.Get(keyOf(n))
		if err != nil {
			return err
		}
		if got != valueOf(n) {
			t.Fatalf("key %d has a wrong value of %d bytes", n, len(got))
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(folder string) string {
	found, _ := filepath.Glob(filepath.Join(folder, "*"))
	return strings.ReplaceAll(strings.Join(found, " "), folder+string(filepath.Separator), "")
}

func TestAFilterKnowsEveryKeyAndFewOthersUntilItOutgrowsItsShare(t *testing.T) {
	const keys, others = 20_000, 10_000
	c := newCache(t, t.TempDir())
	f := &filter{cache: c}
	maybe := func(from, to int) (n int) {
		for key := from; key < to; key++ {
			if f.mayHave(keyOf(key)) {
				n++
			}
		}
		return n
	}
	for n := range keys {
		f.add(keyOf(n))
	}
	if known, wrong := maybe(0, keys), maybe(keys, keys+others); known != keys || wrong > others/8 || c.Usage().Memory > 2*keys {
		t.Fatalf("it knows %d keys and %d others, in %d bytes", known, wrong, c.Usage().Memory)
	}
	for n := range 10 * keys {
		f.add(keyOf(n))
	}
	if known := maybe(0, 10*keys); known != 10*keys || c.Usage().Memory != 0 {
		t.Fatalf("past its share, it knows %d keys in %d bytes", known, c.Usage().Memory)
	}
}

func TestSpacesAreApartAndInOrder(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	c := newCache(t, folder)
	if _, err := os.Stat(folder); err == nil {
		t.Fatal("the folder was made before it was needed")
	}
	a, b := c.NewSpace(), c.NewSpace()
	must(t, errors.Join(fill(a, 0), fill(b, 2), b.Delete(keyOf(3))))
	var got []string
	must(t, b.Scan(keyOf(0), keyOf(6), func(key, _ []byte) bool {
		got = append(got, string(key[7:]))
		return true
	}))
	if fmt.Sprint(got) != "[2 4 5]" || c.Usage().Disk == 0 {
		t.Errorf("scanned %v, with %+v", got, c.Usage())
	}
	b.Drop()
	must(t, check(t, a))
	a.Drop()
	c.closing.Wait()
	if left := names(folder); left != "" || c.Usage().Memory != 0 {
		t.Errorf("after the last space there is %q, and %+v", left, c.Usage())
	}
}

func TestOnlyWhatDeadProcessesLeftIsRemoved(t *testing.T) {
	folder := t.TempDir()
	live := newCache(t, folder).NewSpace()
	must(t, fill(live, 0))
	must(t, os.Mkdir(filepath.Join(folder, "state-of-the-art"), 0o700))
	before := names(folder)
	must(t, os.MkdirAll(filepath.Join(folder, "state-"+strings.Repeat("x", 22), "000001.sst"), 0o700))
	second := newCache(t, folder)
	must(t, fill(second.NewSpace(), 7))
	second.Close()
	if after := names(folder); after != before {
		t.Errorf("the folder had %q, and has %q", before, after)
	}
	must(t, check(t, live))
}

func TestAHarmedDiskGivesNoWrongValueAndIsReplaced(t *testing.T) {
	var full atomic.Bool
	fileSystem = errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return syscall.ENOSPC
		}
		return nil
	}))
	defer func() { fileSystem = vfs.Default }()
	eachTable := func(harm func(path string, size int64) error) func(string) error {
		return func(folder string) error {
			tables, _ := filepath.Glob(filepath.Join(folder, "*", "*.sst"))
			for _, path := range tables {
				if info, err := os.Stat(path); err == nil {
					_ = harm(path, info.Size()) // a compaction may have removed it
				}
			}
			return nil
		}
	}
	for name, harm := range map[string]func(folder string) error{
		"deleted":   func(folder string) error { return os.Rename(folder, filepath.Join(t.TempDir(), "gone")) },
		"full":      func(string) error { full.Store(true); return nil },
		"truncated": eachTable(func(path string, size int64) error { return os.Truncate(path, size/2) }),
		"damaged": eachTable(func(path string, size int64) error {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err == nil {
				_, err = file.WriteAt([]byte("damage"), size/3)
				err = errors.Join(err, file.Close())
			}
			return err
		}),
	} {
		t.Run(name, func(t *testing.T) {
			c := newCache(t, t.TempDir())
			s := c.NewSpace()
			must(t, fill(s, 0))
			var err error
			for round := 1; err == nil && round < 20; round++ {
				must(t, harm(c.Folder))
				if err = check(t, s); err == nil {
					err = fill(s, 0)
				}
			}
			full.Store(false)
			if !errors.Is(err, ErrLost) || !s.Lost() {
				t.Fatalf("the harm gave %v", err)
			}
			s.Drop()
			s = c.NewSpace()
			must(t, fill(s, 0))
			must(t, check(t, s))
			if failures := c.Usage().Failures; failures != 1 {
				t.Errorf("%d failures", failures)
			}
		})
	}
}

type nearlyFull struct {
	vfs.FS
	is *atomic.Bool
}

func (fs nearlyFull) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if fs.is.Load() {
		return vfs.DiskUsage{AvailBytes: leastFree - 1}, nil
	}
	return vfs.DiskUsage{AvailBytes: leastFree}, nil
}

func TestADiskThatIsNearlyFullTakesNoMoreAndKeepsWhatItHas(t *testing.T) {
	var full atomic.Bool
	fileSystem = nearlyFull{vfs.Default, &full}
	defer func() { fileSystem = vfs.Default }()
	c := newCache(t, t.TempDir())
	s := c.NewSpace()
	must(t, fill(s, 0))
	had := s.HasRoom()
	full.Store(true)
	if !had || s.HasRoom() || newCache(t, t.TempDir()).NewSpace() != nil {
		t.Errorf("it had room: %v, and has: %v, or another disk was opened", had, s.HasRoom())
	}
	must(t, check(t, s))
	c.Close()
}

func TestAHolderUsesWhatOthersLeaveAndGivesItBack(t *testing.T) {
	c := newCache(t, t.TempDir())
	large, small := Account{Cache: c}, Account{Cache: c}
	for _, step := range []struct {
		large, small int64
		over         string
	}{{1000, 0, "false false"}, {1000, 24, "false false"}, {1000, 25, "true false"}, {513, 513, "true true"}, {1025, 0, "true false"}} {
		large.Set(step.large << 10)
		small.Set(step.small << 10)
		if got := fmt.Sprint(large.Over(), small.Over()); got != step.over {
			t.Errorf("%v: got %s", step, got)
		}
	}
}

func TestGarbageIsCollectedSoonerWhileADiskIsOpen(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(123))
	c := New(Options{Memory: tightFrom, Folder: t.TempDir()})
	c.NewSpace()
	during := debug.SetGCPercent(tightPercent)
	c.Close()
	if after := debug.SetGCPercent(123); during != tightPercent || after != 123 {
		t.Errorf("the percentage was %d, and then %d", during, after)
	}
}
