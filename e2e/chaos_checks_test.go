//go:build unix

package e2e

import (
	"cmp"
	"slices"
)

// These judge a round, with the ledger's mu held.

func (l *chaosLedger) checkLoss(sink string) {
	var lost []chaosMessage
	for _, key := range l.keys() {
		for m := (chaosMessage{key, l.earlier[key]}); m.n < l.sent[key]; m.n++ {
			if _, has := l.first[sink][m]; m.kept() && !has {
				lost = append(lost, m)
			}
		}
	}
	if len(lost) > 0 {
		l.breach(nothingLost, "%s never got %d messages, such as %v", sink, len(lost), lost[:min(len(lost), 10)])
	}
}

// touching counts the upsets on the way from a source to a sink.
func (u upsets) touching(source chaosSource, sink string) int {
	if sink == sinkCopy && source != fromKafka {
		return u.crashes + u.lost[source] + u.lost[fromKafka]
	}
	return u.crashes + u.lost[source]
}

// inFlight is the most that the upsets may repeat at a sink.
func (u upsets) inFlight(sink string) int {
	switch sink {
	case sinkCounted: // the state leaves out what a source repeats
		return u.crashes * (chaosMostTasks + 1) * chaosPending
	case sinkCopy:
		return ((u.crashes+u.lost[fromKafka])*chaosSpoutTasks + u.lost[fromRabbit]) * chaosPending
	}
	return (u.crashes*chaosSpoutTasks + u.lost[fromKafka]*chaosKafkaTasks + u.lost[fromRabbit]) * chaosPending
}

func (l *chaosLedger) checkRepeats(sink string, u upsets) (repeats int) {
	seen, owners := map[chaosMessage]bool{}, map[string]chaosMessage{}
	for _, a := range l.round {
		if a.sink != sink {
			continue
		}
		first, old := l.first[sink][a.chaosMessage], a.n < l.earlier[a.key]
		if owner, taken := owners[a.id]; a.id != first.id || a.id != "" && taken && owner != a.chaosMessage {
			l.breach(fewRepeats, "%s got %v under the id %s, which is not its own", sink, a.chaosMessage, a.id)
		}
		if old {
			l.breach(fewRepeats, "%s got %v, which was done before the round began", sink, a.chaosMessage)
		} else if seen[a.chaosMessage] && u.touching(a.source(), sink) == 0 {
			l.breach(fewRepeats, "%s got %v again, with no crash or lost connection on its way", sink, a.chaosMessage)
		}
		if old || seen[a.chaosMessage] {
			repeats++
		}
		seen[a.chaosMessage], owners[a.id] = true, a.chaosMessage
	}
	if most := u.inFlight(sink); repeats > most {
		l.breach(fewRepeats, "%s got %d repeats, where %d could be in flight", sink, repeats, most)
	}
	return repeats
}

// stepsBack is how often one upset can send a key back: a request that was under way may
// arrive late, the source gives its messages again, and so does a store on the way or,
// once it has noticed, RabbitMQ.
const stepsBack = 3

func (l *chaosLedger) checkOrder(sink string, u upsets) {
	order := map[string][]int{}
	for _, a := range l.round {
		if a.sink == sink {
			order[a.key] = append(order[a.key], a.n)
		}
	}
	for _, key := range l.keys() {
		back := 0
		for i, n := range order[key] {
			if i > 0 && n < order[key][i-1] {
				back++
			}
		}
		if back > stepsBack*u.touching(chaosSource(key[0]), sink) {
			l.breach(keptOrder, "%s got the key %s in the order %v", sink, key, order[key])
		}
	}
}

// checkIntake sees from outside whether a slow sink slows the spouts: a message that has
// passed the state but not reached sinkDirect is unfinished. A worker that is lost may
// still hold its messages while its successor takes others.
func (l *chaosLedger) checkIntake(u upsets) {
	ahead, done, most := map[chaosMessage]bool{}, map[chaosMessage]bool{}, 0
	for _, a := range l.round {
		if a.sink == sinkDirect {
			done[a.chaosMessage] = true
			delete(ahead, a.chaosMessage)
		} else if a.sink == sinkCounted && !done[a.chaosMessage] {
			ahead[a.chaosMessage] = true
		}
		most = max(most, len(ahead))
	}
	if limit := (1 + u.crashes) * chaosSpoutTasks * chaosPending; most > limit {
		l.breach(boundedIntake, "the spouts got %d messages ahead of %s, where max_pending allows %d", most, sinkDirect, limit)
	}
}

// checkState goes through each key's messages in the order in which the state took them.
// Each must have added 1 to the count, and its number to the sum.
func (l *chaosLedger) checkState() {
	for _, a := range l.round {
		if first := l.first[sinkCounted][a.chaosMessage]; a.sink == sinkCounted && (a.count != first.count || a.sum != first.sum) {
			l.breach(exactState, "%v was counted as number %d, and again as number %d", a.chaosMessage, first.count, a.count)
		}
	}
	byKey := map[string][]chaosArrival{}
	for m, a := range l.first[sinkCounted] {
		byKey[m.key] = append(byKey[m.key], a)
	}
	for _, key := range l.keys() {
		slices.SortFunc(byKey[key], func(a, b chaosArrival) int { return cmp.Compare(a.count, b.count) })
		sum := 0
		for i, a := range byKey[key] {
			if sum += a.n; a.count != i+1 || a.sum != sum {
				l.breach(exactState, "%v left the count %d and the sum %d, where %d and %d were due", a.chaosMessage, a.count, a.sum, i+1, sum)
				break
			}
		}
	}
}
