//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A chaosSource is the first letter of its messages' keys.
type chaosSource byte

const (
	fromKafka  chaosSource = 'k'
	fromRabbit chaosSource = 'r'
)

// The sinks of chaosTopology.
const (
	sinkDirect  = "direct"  // HTTP, with no store on the way
	sinkCounted = "counted" // HTTP, behind the join, the state and the durable input
	sinkCopy    = "copy"    // a Kafka topic
)

var (
	chaosSources = []chaosSource{fromKafka, fromRabbit}
	chaosSinks   = []string{sinkDirect, sinkCounted, sinkCopy}
)

const (
	chaosKeys    = 8  // of each source
	chaosPending = 20 // max_pending
	// The spouts have three tasks. Behind the state, what its tasks and the durable input hold is in flight.
	chaosKafkaTasks, chaosSpoutTasks, chaosMostTasks = 2, 3, 3
)

// chaosMessage is the nth of its key.
type chaosMessage struct {
	key string
	n   int
}

func (m chaosMessage) source() chaosSource { return chaosSource(m.key[0]) }
func (m chaosMessage) String() string      { return fmt.Sprint(m.key, "/", m.n) }

// kept says that the filter lets it through.
func (m chaosMessage) kept() bool { return m.n%10 != 9 }

func (m chaosMessage) values() string {
	return fmt.Sprintf(`{"long":%d,"huge":123456789012345678901234567%03d,"price":%d.10,"bytes":{"$bytes":"AP8="},"null":null,"empty":["",[],{}],"text":"é😀\n"}`,
		9007199254740993+2*m.n, m.n%1000, m.n)
}

// pad makes a few messages larger than NATS carries in one piece.
func (m chaosMessage) pad() string {
	if m.key == "r0" && m.n%100 == 50 {
		return strings.Repeat("0123456789", 110_000)
	}
	return ""
}

func (m chaosMessage) body() string {
	return fmt.Sprintf(`{"key":%q,"n":%d,"values":%s,"notes":{},"pad":%q}`, m.key, m.n, m.values(), m.pad())
}

// chaosHeaders are the headers that each source's messages are sent with, as JSON.
var chaosHeaders = map[chaosSource]string{
	fromKafka:  `[{"key":"tag","value":"a"},{"key":"tag","value":{"$bytes":"AP8="}},{"key":"tag","value":null},{"key":"tag","value":""}]`,
	fromRabbit: `[9007199254740993,{"$bytes":"AP8="},{"$decimal":"10.50"},null,""]`,
}

// at returns what a sink must get for it, apart from the state's count and sum.
func (m chaosMessage) at(sink string) map[string]any {
	want := exactJSON(m.body()).(map[string]any)
	want["headers"] = exactJSON(chaosHeaders[m.source()])
	switch sink {
	case sinkDirect:
		want["echo"], want["notes"] = want["values"], map[string]any{"by": "price"}
	case sinkCounted:
		want["echo"] = want["values"]
	case sinkCopy:
		delete(want, "pad")
	}
	return want
}

// exactJSON keeps the digits of numbers. It returns nil for what is not JSON.
func exactJSON[T string | []byte](text T) (v any) {
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	if decoder.Decode(&v) != nil {
		return nil
	}
	return v
}

// chaosArrival is one message at one sink.
type chaosArrival struct {
	chaosMessage
	sink       string
	id         string // the Idempotency-Key, at an HTTP sink
	count, sum int    // the key's state after it, at sinkCounted
}

// breach is a guarantee that was broken, by its number in docs/faults.md.
type breach struct {
	guarantee int
	text      string
}

const (
	nothingLost = iota + 1
	fewRepeats
	keptOrder
	wholeValues
	boundedIntake
	exactState
	onceAtSinks
)

// upsets are the events of a round after which the guarantees allow repeats.
type upsets struct {
	crashes int                 // of workers
	lost    map[chaosSource]int // connections to a broker
}

// chaosLedger compares what was sent with what arrived. It goes by rounds, each of which
// ends with nothing in flight, so that no fault excuses what happens in another round.
type chaosLedger struct {
	mu       sync.Mutex
	sent     map[string]int                           // by key
	earlier  map[string]int                           // the same, as the round began
	first    map[string]map[chaosMessage]chaosArrival // by sink
	reached  map[string]map[chaosSource]int           // by sink, how many of first
	rows     map[string]windowRow                     // by id
	round    []chaosArrival
	breaches []breach
}

func newChaosLedger() *chaosLedger {
	l := &chaosLedger{
		sent: map[string]int{}, earlier: map[string]int{},
		first: map[string]map[chaosMessage]chaosArrival{}, reached: map[string]map[chaosSource]int{}, rows: map[string]windowRow{},
	}
	for _, sink := range append(chaosSinks, sinkWindows) {
		l.first[sink], l.reached[sink] = map[chaosMessage]chaosArrival{}, map[chaosSource]int{}
	}
	return l
}

// breach is called with mu held.
func (l *chaosLedger) breach(guarantee int, format string, args ...any) {
	l.breaches = append(l.breaches, breach{guarantee, fmt.Sprintf(format, args...)})
}

// send returns more messages for a source, so many of each key.
func (l *chaosLedger) send(source chaosSource, each int) (messages []chaosMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range each * chaosKeys {
		key := fmt.Sprintf("%c%d", source, i%chaosKeys)
		messages = append(messages, chaosMessage{key, l.sent[key]})
		l.sent[key]++
	}
	return messages
}

// progress returns how many messages a source was sent, how many of them have reached a sink, and how many have yet to.
func (l *chaosLedger) progress(source chaosSource, sink string) (sent, arrived, due int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	each := l.sent[fmt.Sprintf("%c0", source)]
	arrived = l.reached[sink][source]
	return each * chaosKeys, arrived, (each-each/10)*chaosKeys - arrived
}

// delivered reports whether every sink has those of the messages that it should get.
func (l *chaosLedger) delivered(messages []chaosMessage) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sink := range append(chaosSinks, sinkWindows) {
		for _, m := range messages {
			if _, has := l.first[sink][m]; m.kept() && !has {
				return false
			}
		}
	}
	return true
}

// arrive enters what a sink has accepted, and checks its values.
func (l *chaosLedger) arrive(sink, id string, body []byte) {
	got, _ := exactJSON(body).(map[string]any)
	number := func(name string) int {
		digits, _ := got[name].(json.Number)
		n, _ := digits.Int64() // a wrong one fails the checks
		return int(n)
	}
	key, _ := got["key"].(string)
	a := chaosArrival{chaosMessage{key, number("n")}, sink, id, number("count"), number("sum")}
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.n >= l.sent[key] || !a.kept() {
		l.breach(wholeValues, "%s got what was not meant for it: %.500s", sink, body)
		return
	}
	if sink == sinkCounted {
		delete(got, "count")
		delete(got, "sum")
	}
	if !reflect.DeepEqual(got, a.at(sink)) {
		l.breach(wholeValues, "%s got %v damaged: %.1000s", sink, a.chaosMessage, body)
	}
	if _, repeat := l.first[sink][a.chaosMessage]; !repeat {
		l.first[sink][a.chaosMessage] = a
		l.reached[sink][a.source()]++
	}
	l.round = append(l.round, a)
}

// pending checks what a worker says that its tasks of a spout have unacknowledged.
func (l *chaosLedger) pending(spout string, tasks, messages int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if messages > tasks*chaosPending {
		l.breach(boundedIntake, "%d tasks of %s had %d messages pending", tasks, spout, messages)
	}
}

// close judges a round, and begins the next. It returns the repeats at each sink too.
func (l *chaosLedger) close(u upsets) (breaches []breach, repeats map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	repeats = map[string]int{}
	for _, sink := range chaosSinks {
		l.checkLoss(sink)
		repeats[sink] = l.checkRepeats(sink, u)
		l.checkOrder(sink, u)
	}
	l.checkLoss(sinkWindows)
	l.checkIntake(u)
	l.checkState()
	breaches, l.breaches, l.round, l.earlier = l.breaches, nil, nil, maps.Clone(l.sent)
	return breaches, repeats
}

func (l *chaosLedger) keys() []string { return slices.Sorted(maps.Keys(l.sent)) }
