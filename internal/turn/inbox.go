package turn

import "sync"

// maxInboxBytes is how much of a bolt's own rows may wait in an inbox.
const maxInboxBytes = 16 << 20

// News is one thing that a bolt has done between turns: it has finished a tuple, or else emitted a row of its own.
type News struct {
	Finished *Pending
	// Own has the one row. None of its Anchors is done before that row is.
	Own     *Answer
	Anchors []*Pending
}

// Inbox holds a bolt's news until its task takes them. It is safe for concurrent use.
type Inbox struct {
	wake func()

	mu        sync.Mutex
	room      sync.Cond
	news      []News
	bytes     int
	unlimited bool
}

// NewInbox returns an inbox that calls wake when it ceases to be empty.
func NewInbox(wake func()) *Inbox {
	in := &Inbox{wake: wake}
	in.room.L = &in.mu
	return in
}

// Emit adds a row of the bolt's own. It waits while the inbox is full.
func (in *Inbox) Emit(e Emission, anchors []*Pending) {
	in.mu.Lock()
	for in.bytes >= maxInboxBytes && !in.unlimited {
		in.room.Wait()
	}
	in.bytes += e.Fields.Size() + emissionBytes + 8*len(anchors)
	in.mu.Unlock()
	in.add(News{Own: &Answer{Written: Written{Rows: []Emission{e}}}, Anchors: anchors})
}

func (in *Inbox) add(news News) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.news = append(in.news, news); len(in.news) == 1 {
		in.wake()
	}
}

// Take returns the news so far, in order. The inbox goes on with spare, which must be empty.
func (in *Inbox) Take(spare []News) (news []News) {
	in.mu.Lock()
	defer in.mu.Unlock()
	news, in.news, in.bytes = in.news, spare, 0
	in.room.Broadcast()
	return news
}

// SetUnlimited lifts the limit for a time in which the task takes nothing, because it waits for the bolt.
func (in *Inbox) SetUnlimited(unlimited bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.unlimited = unlimited
	in.room.Broadcast()
}
