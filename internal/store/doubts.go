package store

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"
)

// duplicateWindow is how long JetStream remembers a message's id by default.
const duplicateWindow = 2 * time.Minute

// doubts has the message id of each record that was sent and not answered, for as long
// as sending it again under that id can spare a duplicate. It is safe for concurrent use.
type doubts struct {
	ids   sync.Map // of *string, by recordKey
	count atomic.Int64
}

type recordKey struct {
	topic string
	data  xxh3.Uint128
}

func (d *doubts) add(topic string, data []byte, id string) {
	key := recordKey{topic, xxh3.Hash128(data)}
	if _, replaced := d.ids.Swap(key, &id); !replaced {
		d.count.Add(1)
	}
	time.AfterFunc(duplicateWindow, func() {
		if d.ids.CompareAndDelete(key, &id) {
			d.count.Add(-1)
		}
	})
}

// take removes a record's id. It spares the hash while nothing is in doubt.
func (d *doubts) take(topic string, data []byte) (id string, found bool) {
	if d.count.Load() == 0 {
		return "", false
	}
	earlier, found := d.ids.LoadAndDelete(recordKey{topic, xxh3.Hash128(data)})
	if !found {
		return "", false
	}
	d.count.Add(-1)
	return *earlier.(*string), true
}
