package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/zeebo/xxh3"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
)

const checkpointVersion = 1

// errOtherCheckpoint keeps a spout from reading again what it has read.
var errOtherCheckpoint = errors.New("the unfinished run was saved with another follow, another kind of path, or by a newer gale; " +
	"finish it as it was, or start the spout afresh with gale rewind")

// checkpoint is the stored form of how far a file is done.
type checkpoint struct {
	Version int
	File    fingerprint
	// Start is the place before the file's first record. Its ID is drawn when
	// the file is first seen, and its Ref follows on from any file before.
	Start, Acked place
	// Repair says that the spout stopped at a fault which it asked to have
	// mended, so that a change to the file beyond Acked is expected.
	Repair bool
}

// journal writes the checkpoint for Next and Ack.
type journal struct {
	store topology.Checkpoint
	mu    sync.Mutex
	state checkpoint
}

func (j *journal) awaitRepair(ctx context.Context) error {
	if err := j.update(ctx, func(c *checkpoint) { c.Repair = true }); err != nil {
		// Not wrapped, lest the store's kind of failure make the fault pass for one that will go away.
		return fmt.Errorf("once changed, the file will be read from its start: %s", err.Error())
	}
	return nil
}

func (j *journal) update(ctx context.Context, change func(*checkpoint)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.state)
	data, err := json.Marshal(j.state)
	if err == nil {
		err = j.store.Save(ctx, data)
	}
	if err != nil {
		return fmt.Errorf("saving the place in the file: %w", err)
	}
	return nil
}

func loadCheckpoint(ctx context.Context, store topology.Checkpoint) (*checkpoint, error) {
	data, err := store.Load(ctx)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte(memoryFormat)) {
		return nil, errOtherCheckpoint
	}
	var saved checkpoint
	if err := json.Unmarshal(data, &saved); saved.Version > checkpointVersion {
		return nil, fmt.Errorf("it has format %d, and this gale reads format %d; use a newer gale", saved.Version, checkpointVersion)
	} else if err != nil || saved.Version != checkpointVersion {
		return nil, fmt.Errorf("it is not of version %d; finish the run with the release of Gale that began it", checkpointVersion)
	}
	return &saved, nil
}

func openFile(ctx context.Context, c Config, task *topology.Task) (topology.Spout, error) {
	file, err := os.Open(c.Path)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	s := newSpout(task)
	s.journal = &journal{store: task.Checkpoint}
	if err := s.findPlace(ctx, c, file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return s, nil
}

// findPlace sets the spout's reader where the last run stopped, or else at the start.
func (s *spout) findPlace(ctx context.Context, c Config, file *os.File) error {
	saved, err := loadCheckpoint(ctx, s.task.Checkpoint)
	if err != nil {
		return fmt.Errorf("loading the saved place in %s: %w", c.Path, err)
	}
	state := checkpoint{Version: checkpointVersion, Start: place{ID: topology.NewID()}}
	if state.File, err = fingerprintOf(file); err != nil {
		return err
	}
	s.size = state.File.Size
	resumed := false
	if saved != nil {
		if resumed, err = s.resume(ctx, c, file, saved, state.File); err != nil {
			return err
		}
		state.Start.Ref = saved.Acked.Ref
	}
	state.Acked = state.Start
	if resumed {
		state.Start, state.Acked = saved.Start, saved.Acked
		s.task.Log.Info("resuming", zap.String("file", c.Path), zap.Uint64("records_done", state.Acked.Ref-state.Start.Ref))
	} else {
		if saved != nil {
			s.task.Log.Warn("the file was replaced or rewritten, or is decoded differently, since the last run; reading it from its start", zap.String("file", c.Path))
		}
		if err := s.rewind(c, file, state.Start); err != nil {
			return err
		}
	}
	s.report(int64(float64(s.in.taken) * s.scale()))
	// Saved before any message leaves, so that a crash before the first Ack
	// gives the same ids again.
	return s.journal.update(ctx, func(c *checkpoint) { *c = state })
}

// resume reports whether file is the one that saved describes, and if so leaves
// the reader at what is not yet acknowledged. Reading up to there, rather than
// seeking, proves that part unchanged and restores the line number, the header
// and the decoder's state.
func (s *spout) resume(ctx context.Context, c Config, file *os.File, saved *checkpoint, now fingerprint) (bool, error) {
	if !saved.Repair {
		if same, err := saved.File.continuesAs(now, file); !same {
			return false, err
		}
	}
	if err := s.rewind(c, file, saved.Start); err != nil || saved.Acked == saved.Start {
		return true, err
	}
	// The last acknowledged record is left for Next to compare. If it had no
	// line break and the file has grown, it may now be longer, and so new.
	s.delivered = saved.Acked.ID
	err := s.skipTo(ctx, saved.Acked)
	return s.at.ID == saved.Acked.Previous, err
}

func (s *spout) rewind(c Config, file *os.File, start place) (err error) {
	s.disk = &disk{file: file, chunk: make([]byte, chunkBytes), size: s.size}
	s.reader, err = newReader(c, c.Path, sourceOf(s.disk, c.Path), start)
	return err
}

// A fingerprint covers all of a file up to blocks × blockBytes, and that many
// evenly spaced blocks of a larger one, the first and last among them.
const (
	blocks     = 64
	blockBytes = 64 << 10
)

// fingerprint describes a file as it was when a run opened it.
type fingerprint struct {
	// Inode is zero where the system has none. The device is left out, since
	// its number changes between mounts.
	Inode          uint64
	Size, Modified int64
	Content        uint64
}

func fingerprintOf(file *os.File) (fingerprint, error) {
	info, err := file.Stat()
	if err != nil {
		return fingerprint{}, err
	}
	content, err := hashBlocks(file, info.Size())
	return fingerprint{inode(info), info.Size(), info.ModTime().UnixNano(), content}, err
}

// continuesAs reports whether file, whose fingerprint is now, is the file that f
// describes, perhaps grown.
func (f fingerprint) continuesAs(now fingerprint, file *os.File) (bool, error) {
	// Moving a file to another disk, and on some file systems mounting it again,
	// changes its inode but not its time.
	if now.Size < f.Size || now.Inode != f.Inode && now.Modified != f.Modified {
		return false, nil
	}
	content, err := hashBlocks(file, f.Size)
	return err == nil && content == f.Content, err
}

func hashBlocks(file *os.File, size int64) (uint64, error) {
	hash, scratch := xxh3.New(), make([]byte, blockBytes)
	for i := range int64(blocks) {
		offset := max(i*blockBytes, i*(size-blockBytes)/(blocks-1))
		if offset >= size {
			break
		}
		if _, err := io.CopyBuffer(hash, io.NewSectionReader(file, offset, min(blockBytes, size-offset)), scratch); err != nil {
			return 0, err
		}
	}
	return hash.Sum64(), nil
}
