package file

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"time"

	"github.com/galestream/gale/integration/packing"
)

// A folder's checkpoint is this line, and then a list of [remembered] as a gob, packed with zstd. A path need not be UTF-8.
const memoryFormat = "files 1\n"

// load takes up the checkpoint.
func (f *folder) load(ctx context.Context) error {
	data, err := f.task.Checkpoint.Load(ctx)
	if err != nil || len(data) == 0 {
		return err
	}
	packed, known := bytes.CutPrefix(data, []byte(memoryFormat))
	if !known {
		return errOtherCheckpoint
	}
	content, err := packing.Zstd.Unpack(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	defer content.Close()
	var files []remembered
	if err := gob.NewDecoder(content).Decode(&files); err != nil {
		return err
	}
	for _, file := range files {
		f.members = append(f.members, &member{remembered: file, floor: file.Acked.Records, at: file.Acked, read: file.Done})
	}
	return nil
}

// saveIfNeeded saves the checkpoint if a file has come, gone or been finished.
func (f *folder) saveIfNeeded(ctx context.Context) error {
	f.mu.Lock()
	needed := f.unsaved
	for _, m := range f.members {
		needed = needed || m.pending == 0 && m.Done != m.read
	}
	f.mu.Unlock()
	if !needed {
		return nil
	}
	return f.save(ctx)
}

// save stores how far each file is acknowledged, and then lets that count as its floor.
func (f *folder) save(ctx context.Context) error {
	f.saving.Lock()
	defer f.saving.Unlock()
	f.mu.Lock()
	members, files := f.members, make([]remembered, len(f.members))
	var done, total int64
	for i, m := range members {
		if m.Done = (version{}); m.pending == 0 {
			m.Done = m.read
		}
		files[i], done, total = m.remembered, done+m.Done.Size, total+max(m.now.Size, m.Done.Size)
	}
	f.unsaved = false
	f.mu.Unlock()

	var text bytes.Buffer
	err := gob.NewEncoder(&text).Encode(files)
	if err == nil {
		err = f.task.Checkpoint.Save(ctx, packing.Zstd.Append([]byte(memoryFormat), text.Bytes()))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.unsaved = true
		return fmt.Errorf("saving the places in the files: %w", err)
	}
	for i, m := range members {
		if m.Track == files[i].Track && m.floor != files[i].Acked.Records {
			m.floor, m.listedAt = files[i].Acked.Records, time.Now()
		}
	}
	if !f.config.Follow {
		f.task.Report.Read(done, total)
	}
	return nil
}

// Ack implements [topology.Spout].
func (f *folder) Ack(ctx context.Context, refs []uint64) error {
	f.update(func() {
		for len(refs) > 0 && f.pending.Len() > 0 && f.pending.Front().ref <= refs[len(refs)-1] {
			done := f.pending.PopFront()
			done.of.Acked, done.of.pending = done.at, done.of.pending-1
		}
	})
	return f.save(ctx)
}
