package file

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/integration/packing"
)

// look lists the files, and brings the members up to date with them: it notes those that have changed or
// were renamed, finds or forgets those that are gone, and adds the new ones.
func (f *folder) look(ctx context.Context) error {
	files, err := list(f.config.Path)
	if err != nil {
		return err
	}
	free := newUnclaimed(files)
	var missing []*member
	for _, m := range f.members {
		if file, found := free.claim(m); found {
			f.move(m, file, time.Time{})
		} else {
			missing = append(missing, m)
		}
	}
	for path := range free.byPath {
		free.hasPacked = free.hasPacked || packing.Of(path) != ""
	}
	for _, m := range missing {
		if err := f.trace(ctx, m, free); err != nil {
			return err
		}
	}
	members := slices.DeleteFunc(slices.Clone(f.members), f.isForgotten)
	changed := len(members) != len(f.members)
	waited := f.unsettled
	f.unsettled = map[string]time.Time{}
	for _, file := range files {
		if _, isFree := free.byPath[file.path]; !isFree {
			continue
		}
		// What is being packed or copied may be a file that was read, which shows only once that is gone or truncated.
		rotated, since := f.config.Follow && isRotationOfAny(file.path, files), cmp.Or(waited[file.path], time.Now())
		if (packing.Of(file.path) != "" || rotated && time.Since(since) < longestCopy) && !hasSettled(file) {
			f.unsettled[file.path] = since
			continue
		}
		seed := rand.Uint64() | 1
		members, changed = append(members, &member{remembered: remembered{Path: file.path, Inode: inode(file), Seed: seed, Track: seed}, now: versionOf(file), rotated: rotated}), true
	}
	// The rest of a file that was rotated comes before the file that has taken its place.
	slices.SortStableFunc(members, func(a, b *member) int {
		switch {
		case a.rotated && !b.rotated:
			return -1
		case b.rotated && !a.rotated:
			return 1
		case a.rotated && a.now.Modified != b.now.Modified:
			return cmp.Compare(a.now.Modified, b.now.Modified)
		}
		return strings.Compare(a.Path, b.Path)
	})
	f.update(func() { f.members, f.settled, f.unsaved = members, f.settled && !changed, f.unsaved || changed })
	// A new file's seed is saved before any of its messages leaves, so that they have the same ids after a crash.
	if err := f.saveIfNeeded(ctx); err != nil {
		return err
	}
	f.lookedAt = time.Now()
	return nil
}

func hasSettled(file found) bool {
	opened, err := os.Open(file.path)
	if err != nil {
		return true // reading it will say why
	}
	defer opened.Close()
	return time.Since(changedAt(opened, file)).Abs() >= settle
}

// unclaimed has the listed files that are no member's.
type unclaimed struct {
	byPath    map[string]found
	byInode   map[uint64]string
	hasPacked bool
}

func newUnclaimed(files []found) unclaimed {
	u := unclaimed{byPath: make(map[string]found, len(files)), byInode: make(map[uint64]string, len(files))}
	for _, file := range files {
		u.byPath[file.path], u.byInode[inode(file)] = file, file.path
	}
	return u
}

// claim finds a member's file. That has its inode, or else its path and, since mounting a disk again can change
// inodes, what may be its content. Opening it will tell.
func (u unclaimed) claim(m *member) (file found, ok bool) {
	file, ok = u.byPath[m.Path]
	if ok && inode(file) != m.Inode && (m.cursor != nil || versionOf(file) != m.read) {
		ok = false
	}
	// The inode of a deleted file is soon given to a new one.
	if renamed, has := u.byPath[u.byInode[m.Inode]]; !ok && has && m.Inode != 0 && (m.cursor != nil || versionOf(renamed) == m.read || m.at.Records > 0) {
		file, ok = renamed, true
	}
	if ok = ok && !m.lost && !m.gone; ok {
		delete(u.byPath, file.path)
	}
	return file, ok
}

// move notes where a member's file is now. leaving is as in [member].
func (f *folder) move(m *member, file found, leaving time.Time) {
	f.update(func() {
		m.rotated = m.rotated || m.Path != file.path && f.config.Follow
		m.Path, m.Inode, m.now, m.leaving, m.lost = file.path, inode(file), versionOf(file), leaving, false
	})
}

// lose notes that the file at a member's path is another than the one that was read.
func (f *folder) lose(m *member) {
	f.finish(m)
	m.lost, f.lookedAt = true, time.Time{}
}

// trace looks for the file of a member that the path no longer matches. It tries the names that rotation gives, since
// the file may have been renamed, copied and truncated, or packed. One that is open needs no name, but its packed copy must not count as new.
func (f *folder) trace(ctx context.Context, m *member, free unclaimed) error {
	wasLeaving := !m.leaving.IsZero()
	if !wasLeaving {
		m.leaving = time.Now()
	}
	needsNoName := m.cursor != nil || wasLeaving && !m.lost
	if anyName := f.config.Follow && !needsNoName; anyName || free.hasPacked {
		for _, file := range rotations(m.Path) {
			_, isFree := free.byPath[file.path]
			if (anyName || isFree && packing.Of(file.path) != "") && f.goesOnIn(ctx, m, file) {
				if f.move(m, file, m.leaving); isFree {
					delete(free.byPath, file.path)
					m.leaving = time.Time{}
				}
				f.update(func() { m.active, m.read = true, version{} })
				return nil
			}
		}
	}
	if ctx.Err() != nil || needsNoName {
		m.rotated = f.config.Follow
		return ctx.Err()
	}
	if m.lost && m.at.Records > 0 {
		f.task.Log.Info("a file was truncated or replaced; reading it from its start", zap.String("file", m.Path))
	}
	f.finish(m)
	m.lost, m.gone = false, true
	return nil
}

// goesOnIn opens a file in place of a member's own, if it is no other's and begins with all that was read.
func (f *folder) goesOnIn(ctx context.Context, m *member, file found) bool {
	if m.at.Records == 0 && inode(file) != m.Inode || slices.ContainsFunc(f.members, func(other *member) bool {
		return other.Path == file.path && other != m && !other.gone && other.Inode == inode(file)
	}) {
		return false
	}
	trial := member{remembered: remembered{Seed: m.Seed}, at: m.at}
	if trial.open(ctx, f.config, file.path) != nil || !trial.goesOn(ctx) {
		trial.close()
		return false
	}
	m.close()
	m.cursor, m.gone = trial.cursor, false
	return true
}

// isForgotten reports whether a member's file is gone, and all that was read of it is acknowledged and reported.
func (f *folder) isForgotten(m *member) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !m.leaving.IsZero() && m.cursor == nil && m.read == m.now && m.pending == 0 && time.Since(m.listedAt) >= settle
}
