package file

import (
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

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
