package nats

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/topology"
)

// sequenceBits of a ref are a message's number in its stream. The rest count the spout's consumers.
const sequenceBits = 52

// ledger is what the spout knows of one consumer's messages. It recognises those that the server gives a second time.
type ledger struct {
	// sequences names the stream in dead letters.
	sequences *topology.Place
	track     topology.Track
	// base is what the messages' ids derive from. Only a rewind changes it.
	base topology.ID
	// epoch is the upper part of each ref.
	epoch uint64

	// waiting has the messages that Next has yet to give.
	waiting []delivery
	// gathering says that some of what an earlier session left unacknowledged may be missing. Nothing is given meanwhile.
	gathering bool
	// held has the subject that acknowledges each unfinished message, by its number.
	held map[uint64]string
	// finished has those above the floor whose acknowledgement may have crossed a second delivery.
	finished map[uint64]finish

	// backlogEnd is the stream's last message when the spout was first read.
	backlogEnd uint64
	// drained says that the server has at some time had nothing more to give.
	drained bool
	// sighting notes that at some time the stream had nothing after a message. Once that message is
	// acknowledged, the time becomes the track's Through.
	sighting struct {
		at       int64
		sequence uint64
	}
}

type delivery struct {
	jetstream.Msg
	sequence uint64
	stored   time.Time
}

type finish struct {
	reply string
	at    time.Time
}

// follow starts afresh if the consumer is another than before, since a number may now mean another message.
func (l *ledger) follow(info *jetstream.ConsumerInfo, backlogEnd uint64) {
	metadata := info.Config.Metadata
	if track := (topology.ID{}).Named(metadata[trackKey]).Lo | 1; track != l.track.ID {
		*l = ledger{
			track: topology.Track{ID: track}, base: topology.ID{}.Named("nats").Named(info.Stream).Named(metadata[rewindKey]),
			epoch: l.epoch + 1<<sequenceBits, held: map[uint64]string{}, finished: map[uint64]finish{}, backlogEnd: backlogEnd,
			sequences: &topology.Place{Name: "stream " + info.Stream, Unit: "sequence"},
		}
	}
	l.gathering = l.gathering || info.NumAckPending > 0
}

// arrive takes a delivery, unless it is known. It reports whether the server must be told again that it is finished.
func (l *ledger) arrive(d delivery) (finished bool) {
	if _, finished = l.finished[d.sequence]; finished || d.sequence <= l.track.Floor {
		return true
	}
	if _, known := l.held[d.sequence]; !known {
		l.held[d.sequence], l.waiting = d.Reply(), append(l.waiting, d)
	}
	return false
}

// message returns all of a delivery's message but its fields. The time tells it from one of a stream that was made again.
func (l *ledger) message(d delivery) topology.Message {
	return topology.Message{
		ID: l.base.Child(topology.ID{Lo: uint64(d.stored.UnixNano())}, d.sequence), Ref: l.epoch | d.sequence,
		Track: l.track.ID, Position: d.sequence, Time: d.stored.UnixMilli(),
		Place: l.sequences, Number: d.sequence, Traceparent: traceparent(d.Headers()),
	}
}

// finish returns the subjects that acknowledge these refs. It may be asked for the same refs again.
func (l *ledger) finish(refs []uint64, now time.Time) (replies []string) {
	for _, ref := range refs {
		sequence := ref ^ l.epoch // which is in neither map if the ref is of an earlier consumer
		if reply, held := l.held[sequence]; held {
			delete(l.held, sequence)
			l.finished[sequence] = finish{reply, now}
		}
		if f, ok := l.finished[sequence]; ok {
			replies = append(replies, f.reply)
		}
	}
	return replies
}

// observe takes the consumer's state, which was asked for at that time. inStep says that every delivery it counts has arrived.
func (l *ledger) observe(info *jetstream.ConsumerInfo, asked int64, inStep bool) {
	l.track.Floor = max(l.track.Floor, info.AckFloor.Stream)
	old := time.Now().Add(-info.Config.AckWait)
	maps.DeleteFunc(l.finished, func(sequence uint64, f finish) bool { return sequence <= l.track.Floor || f.at.Before(old) })
	if inStep && info.NumAckPending <= len(l.held) { // all that the server has given is here
		if l.gathering {
			slices.SortFunc(l.waiting, func(a, b delivery) int { return cmp.Compare(a.sequence, b.sequence) })
		}
		l.gathering, l.drained = false, l.drained || info.NumPending == 0
	}

	if info.NumPending == 0 && (l.sighting.at == 0 || info.NumAckPending == 0) {
		l.sighting.at, l.sighting.sequence = asked, info.Delivered.Stream
	}
	if l.sighting.at != 0 && (l.sighting.sequence <= l.track.Floor || info.NumAckPending == 0) {
		l.track.Through, l.sighting.at = l.sighting.at, 0
	}
}

// caughtUp reports whether Next has given all that the stream held when the spout was first read.
func (l *ledger) caughtUp() bool {
	if len(l.waiting) > 0 {
		return l.waiting[0].sequence > l.backlogEnd
	}
	return l.drained
}
