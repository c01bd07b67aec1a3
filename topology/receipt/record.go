package receipt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/galestream/gale/topology/tupleid"
)

// Writer is one task of a bolt, in one start of its topology.
type Writer struct {
	// Run is the same until the topology's run finishes, and Round is higher at each start.
	Run   tupleid.ID
	Round uint64
	Task  int
}

// Key is that of the writer's own record. The key of a receipt is its writer's, a dot and a number.
func (w Writer) Key() string { return fmt.Sprintf("%s.%d.%d", w.Run, w.Round, w.Task) }

// MaxKeyBytes is the length of the longest key.
const MaxKeyBytes = 80

// key is what the key of a record says.
type key struct {
	run       string
	round     uint64
	task      int
	isReceipt bool
}

func parseKey(text string) (k key, err error) {
	parts := strings.Split(text, ".")
	if len(parts) < 3 {
		return k, errDamaged
	}
	k.run, k.isReceipt = parts[0], len(parts) > 3
	if k.round, err = strconv.ParseUint(parts[1], 10, 64); err == nil {
		k.task, err = strconv.Atoi(parts[2])
	}
	return k, err
}

// Record is a writer or a receipt, as the destination stores it.
type Record struct {
	Key  string
	Data []byte
}

// The data of a record are the format's version and the time of writing. In a receipt, an entry
// follows for each tuple: its id, the length of its result, and the result.
const (
	format      = 1
	headerBytes = 1 + 8
	idBytes     = 16
)

var errDamaged = errors.New("it is not one of Gale's, or is damaged")

func appendHeader(dst []byte, now time.Time) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, format), uint64(now.UnixMilli()))
}

func appendEntry(dst []byte, id tupleid.ID, result []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, id.Hi), id.Lo)
	return append(binary.AppendUvarint(dst, uint64(len(result))), result...)
}

// decode returns when a record was written, and calls each with its entries.
func decode(data []byte, each func(id tupleid.ID, result []byte)) (written time.Time, err error) {
	switch {
	case len(data) < headerBytes:
		return written, errDamaged
	case data[0] != format:
		return written, fmt.Errorf("it has format %d, and this gale reads format %d; use a newer gale", data[0], format)
	}
	written = time.UnixMilli(int64(binary.LittleEndian.Uint64(data[1:])))
	for rest := data[headerBytes:]; len(rest) > 0; {
		length, size := binary.Uvarint(rest[min(idBytes, len(rest)):])
		if size <= 0 || length > uint64(len(rest)-idBytes-size) {
			return written, errDamaged
		}
		id := tupleid.ID{Hi: binary.LittleEndian.Uint64(rest), Lo: binary.LittleEndian.Uint64(rest[8:])}
		rest = rest[idBytes+size:]
		each(id, rest[:length])
		rest = rest[length:]
	}
	return written, nil
}
