package rabbitmq

import (
	"maps"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// The model is the broker: it refuses a tag that is not outstanding.
func TestAcksSettleExactlyTheFinishedTags(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var open tags
		var last uint64
		broker := map[uint64]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"deliver": func(t *rapid.T) {
				for range rapid.IntRange(1, 5).Draw(t, "n") {
					last++
					open, broker[last] = append(open, last), true
				}
			},
			"finish": func(t *rapid.T) {
				shuffled := rapid.Permutation(slices.Clone(open)).Draw(t, "order")
				n := rapid.IntRange(0, len(shuffled)).Draw(t, "n")
				unfinished := slices.Sorted(slices.Values(shuffled[n:]))
				cumulative, singles := open.settle(shuffled[:n])
				open.remove(singles)
				if cumulative != 0 && !broker[cumulative] {
					t.Fatalf("tag %d is not outstanding", cumulative)
				}
				maps.DeleteFunc(broker, func(tag uint64, _ bool) bool { return tag <= cumulative })
				for _, tag := range singles {
					if !broker[tag] || len(unfinished) == 0 || tag < unfinished[0] {
						t.Fatalf("tag %d must not be acknowledged alone", tag)
					}
					delete(broker, tag)
				}
				if left := slices.Sorted(maps.Keys(broker)); !slices.Equal(left, unfinished) || !slices.Equal(open, unfinished) {
					t.Fatalf("the broker has %v and the spout %v, want %v", left, open, unfinished)
				}
			},
		})
	})
}

func TestRoom(t *testing.T) {
	for _, c := range []struct {
		window  window
		held    load
		want    int
		probing bool
	}{
		{window{maxPending: 1000}, load{}, 1, true},
		{window{maxPending: 4}, load{}, 4, false},
		{window{maxPending: 1000, typical: 200}, load{count: 300}, 700, false},
		{window{maxPending: 1000, typical: 200}, load{count: 1200}, 0, false},
		{window{maxPending: 1000, typical: 10 << 20}, load{1, 10 << 20}, 5, false},
		{window{maxPending: 1000, typical: 100 << 20}, load{}, 1, false},
		{window{maxPending: 1000, typical: 200}, load{1, taskBytes}, 0, false},
		{window{maxPending: 100000, typical: 200}, load{}, 65535, false},
	} {
		c.window.budget = taskBytes
		if got, probing := c.window.room(c.held); got != c.want || probing != c.probing {
			t.Errorf("%+v holding %+v: got %d, %t", c.window, c.held, got, probing)
		}
	}
}

func TestAParkedGroupCountsUntilItsLastIsDone(t *testing.T) {
	l := newLedger()
	for tag := range uint64(3) {
		l.delivered(&entry{tag: tag + 1}, true)
	}
	messages := make([]topology.Message, 3)
	l.handOver(messages, false)
	l.finish(messages[0].Ref) // while Keep runs
	l.parked(messages, []uint64{10, 11, 12})
	l.finish(messages[1].Ref)
	l.finish(messages[1].Ref)
	if l.held.count != 3 {
		t.Errorf("%d count, want all 3", l.held.count)
	}
	l.finish(messages[2].Ref)
	if l.held != (load{}) || !slices.Equal(l.doneTags, []uint64{1, 2, 3}) || !slices.Equal(l.doneStored, []uint64{10, 11, 12}) {
		t.Errorf("holds %+v, with tags %v and stored refs %v done", l.held, l.doneTags, l.doneStored)
	}
}

func TestOversizedMessageKeepsItsBytes(t *testing.T) {
	raw := strings.Repeat("a", topology.MaxTupleBytes*7/8) // fits as text, but not as base64
	fields, err := (&decoder{format: topology.FormatBytes}).fields(&amqp.Delivery{Body: []byte(raw), RoutingKey: "k"})
	if err == nil || !strings.Contains(err.Error(), "the limit is 16777216") || fields.Get("body").Plain() != raw {
		t.Fatalf("got %.100s, %v", fields, err)
	}
	if _, err := (Config{Format: topology.FormatBytes}).Redecode(fields); err == nil {
		t.Error("a replay let the oversized message in")
	}
	fields, err = Config{Format: topology.FormatText}.Redecode(fields)
	if text, _ := fields.Get("body").Text(); err != nil || text != raw || fields.Get("routingKey").Plain() != "k" {
		t.Errorf("as text: got %.100s, %v", fields, err)
	}
}

func TestParkAtCount(t *testing.T) {
	for settings, want := range map[string]int64{
		``:                    17,
		`,"delivery_limit":2`: 1,
		`,"declare":{"arguments":{"x-delivery-limit":5}}`:  2,
		`,"declare":{"arguments":{"x-delivery-limit":0}}`:  0,
		`,"declare":{"arguments":{"x-delivery-limit":-1}}`: 17,
	} {
		if got := topologytest.Config[Config](t, `{"queue":"q"`+settings+`}`).parkAtCount(); got != want {
			t.Errorf("%s: got %d, want %d", settings, got, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`{"queue":"` + strings.Repeat("q", 256) + `"}`:                    "queue: it is 256 bytes long",
		`{"queue":"q","declare":{"type":"quorum","durable":false}}`:       "declare.durable: a quorum queue is always durable",
		`{"queue":"q","declare":{"arguments":{"x-queue-type":"stream"}}}`: "give this as declare.type",
		`{"queue":"q","bindings":[{"exchange":"e","arguments":[1]}]}`:     "bindings.0.arguments: must be an object",
	} {
		if _, problems := setting.Decode(value.MustParse(settings), &Config{}, setting.Options{}); !strings.Contains(problems.Error(), want) {
			t.Errorf("%.80s: got %q, want %q", settings, problems.Error(), want)
		}
	}
}
