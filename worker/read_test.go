package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/run"
)

// endless returns a topology whose spout gives those messages, and then waits.
func endless(messages ...string) (*topology.Builder, *partitions) {
	source := newPartitions(1)
	source.endless = true
	for _, message := range messages {
		source.add(0, 0, "%s", message)
	}
	b, _ := source.topology()
	return b, source
}

func (c client) read(bolt, parameters string) string {
	return outcomeOf(c.call(topology.Call{Bolt: bolt, Mode: topology.CallMono}, parameters))
}

// outcomeOf returns the result of a mono call, or its status and message.
func outcomeOf(r *topology.Response) string {
	if r.Error != nil {
		return fmt.Sprint(r.Status, " ", r.Error.AppError.Message)
	}
	return r.Result.JSON()
}

// wantUnanswered reads a key of the bolt count, and gives up soon.
func (c client) wantUnanswered(key int) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 300*time.Millisecond)
	defer cancel()
	request := topology.Call{Bolt: "test/count", Mode: topology.CallMono, Parameters: value.Object(value.Field("key", value.Int(int64(key))))}
	if got := c.Call(ctx, request, call.Context{}); got.Status != 503 && got.Status != 504 {
		c.t.Errorf("the key %d reads as %s, and must have no answer", key, outcomeOf(got))
	}
}

func (c client) browse(bolt string, q call.Query) (entries []string, resume uint64) {
	c.t.Helper()
	resume, err := c.Browse(c.t.Context(), "test/"+bolt, q, func(entry value.Value) error { entries = append(entries, entry.JSON()); return nil })
	if err != nil {
		c.t.Fatal(err)
	}
	return entries, resume
}

func wantPrefix(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("%s gives %s, want %s", what, got, want)
	}
}

func TestACallReadsTheStateOfOneKey(t *testing.T) {
	b, source := endless(`{"k":42,"j":1}`, `{"k":42.0,"j":1}`, `{"k":"42","j":1}`, `{"k":"7","j":2}`, `{"k":"ada","j":2}`, `{"k":null,"j":2}`)
	var runs atomic.Int64
	b.SetBolt("count", counter(func(*topology.Tuple, topology.Emitter) error { runs.Add(1); return nil })).State(0).Parallelism(3).FieldsGrouping("in", byK)
	b.SetBolt("typed", counter(nil)).State(0).Parameter("key", topology.Parameter{Type: "string"}).FieldsGrouping("in", byK)
	b.SetBolt("pairs", counter(nil)).State(0).Parallelism(2).FieldsGrouping("in", []string{"k", "j"})
	b.SetBolt("total", counter(nil)).State(0).Parallelism(2).GlobalGrouping("in")
	c := newRig(t, worker.Options{}).serve(b)
	source.awaitCommitted(t, 0)

	for _, test := range []struct{ bolt, parameters, want string }{
		{"count", `{"key":42}`, `{"key":42,"value":2}`},
		{"count", `{"key":"42"}`, `{"key":"42","value":1}`},
		{"count", `{"key":7}`, `null`},
		{"count", `{"key":null}`, `{"key":null,"value":1}`},
		{"count", ``, `400 it keeps state, so a call needs the parameter "key"`},
		{"count", `{"user":"ada"}`, `400 it keeps state, so its only parameter is "key", and not "user"`},
		{"count", `[1]`, `400 the parameters must be an object`},
		{"typed", `{"key":42}`, `400 the parameter "key" must be of type string, not number`},
		{"pairs", `{"key":["ada",2]}`, `{"key":["ada",2],"value":1}`},
		{"pairs", `{"key":["ada"]}`, `400 its key is made of k and j, so give a JSON array of 2 values`},
		{"total", ``, `{"key":null,"value":6}`},
		{"total", `{"key":1}`, `400 it keeps one state for all of its tuples`},
	} {
		wantPrefix(t, test.bolt+" with "+test.parameters, c.read(test.bolt, test.parameters), test.want)
	}
	for _, test := range []struct{ bolt, text, want string }{
		{"count", `42`, `{"key":42,"value":2}`},
		{"count", `"42"`, `{"key":"42","value":1}`},
		{"count", `7`, `{"key":"7","value":1}`},
		{"count", `ada`, `{"key":"ada","value":1}`},
		{"count", ``, `null`},
		{"typed", `42`, `{"key":"42","value":1}`},
		{"pairs", `[42,1]`, `{"key":[42,1],"value":2}`},
		{"pairs", `ada`, `400 its key is made of k and j`},
	} {
		got := c.call(topology.Call{Bolt: test.bolt, Mode: topology.CallMono, TextParameters: map[string]string{"key": test.text}}, "")
		wantPrefix(t, test.bolt+" with the text "+test.text, outcomeOf(got), test.want)
	}
	wantPrefix(t, "a list", summary(c.call(topology.Call{Bolt: "count"}, `{"key":"ada"}`)), `200 rows=1 truncated=false results=[{"key":"ada","value":1}]`)
	if got := c.call(topology.Call{Bolt: "count"}, `{"key":"bob"}`); got.Results == nil || len(got.Results) > 0 {
		t.Errorf("a list of a key without state gives %s", summary(got))
	}
	wantPrefix(t, "an execute", outcomeOf(c.call(topology.Call{Bolt: "count", Mode: topology.CallExecute}, `{"key":42}`)), "400 it keeps state, which only its inputs change")
	if runs.Load() != 6 {
		t.Errorf("the bolt ran %d times for 6 tuples", runs.Load())
	}
}

// scattering keeps a tuple's field part as its part 5, or sets the timer that it names.
type scattering struct{ presents bool }

func (scattering) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "scattering", Timers: true}
}
func (scattering) Streams() []topology.Stream { return nil }

func (s scattering) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	bolt := topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		if name, isTimer := t.Get("timer").Text(); isTimer {
			out.State().Timers().Set(name, time.Date(2200, 1, 2, 0, 0, 0, 0, time.UTC))
		} else {
			out.State().Part(5).Set(t.Get("part"))
		}
		return nil
	})
	if s.presents {
		return presenting{bolt}, nil
	}
	return bolt, nil
}

type presenting struct{ topology.Bolt }

func (presenting) ReadState(state topology.State) (v value.Value, _ error) {
	for _, v = range state.Parts() {
		state.Part(5).Delete()
	}
	switch v.Plain() {
	case "fail":
		return v, errors.New("no way")
	case "panic":
		panic("worse")
	}
	if state.Timers().Has("remind") {
		return value.String("waiting"), nil
	}
	return v, nil
}

func TestPartsAndTimersAreBrowsedOrPresented(t *testing.T) {
	b, source := endless(`{"k":1,"part":"x"}`, `{"k":2,"timer":"remind"}`, `{"k":3,"part":"fail"}`, `{"k":4,"part":"panic"}`)
	b.SetBolt("raw", scattering{}).State(0).FieldsGrouping("in", byK)
	b.SetBolt("nice", scattering{presents: true}).State(0).FieldsGrouping("in", byK)
	b.SetBolt("plain", relay()).ShuffleGrouping("in")
	c := newRig(t, worker.Options{}).serve(b)
	source.awaitCommitted(t, 0)

	wantPrefix(t, "a key without part 0", c.read("raw", `{"key":1}`), "null")
	for key, want := range map[string]string{
		"1": `[{"key":1,"value":null,"parts":{"5":"x"}}]`,
		"2": `[{"key":2,"value":null,"timers":[{"name":"remind","time":"2200-01-02T00:00:00Z"}]}]`,
	} {
		entries, _ := c.browse("raw", call.Query{Key: &key})
		wantPrefix(t, "browsing the key "+key, fmt.Sprint(entries), want)
	}
	if entries, _ := c.browse("raw", call.Query{}); len(entries) != 4 {
		t.Errorf("the entries are %s, want 4", entries)
	}
	for range 2 { // the reader's delete is discarded
		wantPrefix(t, "a reader", c.read("nice", `{"key":1}`), `{"key":1,"value":"x"}`)
	}
	wantPrefix(t, "a reader of timers", c.read("nice", `{"key":2}`), `{"key":2,"value":"waiting"}`)
	wantPrefix(t, "a reader that fails", c.read("nice", `{"key":3}`), "500 reading the state of the key 3: no way")
	wantPrefix(t, "a reader that panics", c.read("nice", `{"key":4}`), "500 reading the state of the key 4:")
	_, err := c.Browse(t.Context(), "test/plain", call.Query{}, nil)
	wantPrefix(t, "a bolt without state", fmt.Sprint(err), "calling test/plain: it keeps no state")
}

func TestABoltReadsItsOwnStateAsItIsStored(t *testing.T) {
	b, source := endless()
	out := &sink{}
	b.SetBolt("count", topology.Func(func(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
		out.State().Set(t.Get("n"))
		response := out.Call(ctx, topology.Call{Bolt: "count", Mode: topology.CallMono, Parameters: value.MustParse(`{"key":0}`)})
		out.Emit(topology.DefaultStream, response.Result.With("n", t.Get("n")))
		return response.Err()
	}, anyFields)).State(0).FieldsGrouping("in", byK)
	b.SetBolt("out", out.config()).ShuffleGrouping("count")
	newRig(t, worker.Options{}).start(b)
	for n := range 3 {
		source.addNumbered(n, n+1, 1)
		out.await(t, n+1)
	}
	if got := out.all(); !got[0].Get("value").IsNull() || got[1].Get("value").JSON() != "0" || got[2].Get("value").JSON() != "1" {
		t.Errorf("the bolt has read %q, want nothing, 0 and 1", out.column("value"))
	}
}

func TestAValuePastItsTTLIsNotRead(t *testing.T) {
	clock := &jumping{Clock: clockwork.NewFakeClockAt(time.Now())}
	b, _ := endless(`{"k":0}`)
	out := &sink{}
	b.SetBolt("count", counter(nil)).State(time.Hour).FieldsGrouping("in", byK)
	b.SetBolt("out", out.config()).ShuffleGrouping("count")
	c := newRig(t, worker.Options{Clock: clock}).serve(b)
	out.await(t, 1)
	clock.by.Store(int64(59 * time.Minute))
	wantPrefix(t, "a fresh value", c.read("count", `{"key":0}`), `{"key":0,"value":1}`)
	clock.by.Store(int64(time.Hour))
	wantPrefix(t, "an old value", c.read("count", `{"key":0}`), "null")
	if entries, _ := c.browse("count", call.Query{}); len(entries) > 0 {
		t.Errorf("the entries are %s", entries)
	}
}

// jumping is a clock that moves without firing timers, so that nothing gets to delete old values.
type jumping struct {
	clockwork.Clock
	by atomic.Int64
}

func (c *jumping) Now() time.Time { return c.Clock.Now().Add(time.Duration(c.by.Load())) }

func TestAChangeIsNotReadBeforeItIsStored(t *testing.T) {
	b, source := endless(`{"k":0}`)
	b.SetBolt("count", counter(nil)).State(0).FieldsGrouping("in", byK)
	r := newRig(t, worker.Options{})
	c := r.serve(b)
	source.awaitCommitted(t, 0)

	js, err := jetstream.New(c.Conn)
	var config jetstream.StreamConfig
	for info := range js.ListStreams(t.Context()).Info() {
		if strings.Contains(info.Config.Subjects[0], "state-count") {
			config = info.Config
		}
	}
	limit := func(bytes int32) {
		config.MaxMsgSize = bytes
		if _, updateErr := js.UpdateStream(t.Context(), config); errors.Join(err, updateErr) != nil {
			t.Fatal(err, updateErr)
		}
	}
	limit(1)
	source.add(0, 0, `{"k":1}`)
	r.awaitStatus("count", "has the change", func(c worker.ComponentStatus) bool { return c.StateKeys == 2 })
	c.wantUnanswered(1)
	limit(-1)
	wantPrefix(t, "the stored change", c.read("count", `{"key":1}`), `{"key":1,"value":1}`)
}

// twoMembers runs a topology on two members, each with one task of the bolt count, and returns their leases.
func twoMembers(t *testing.T, b *topology.Builder) (client, [2]*control.LeaseGate) {
	session, err := natsconn.OpenScratch(t.Context(), zap.NewNop())
	plan, planErr := b.Build()
	if err := errors.Join(err, planErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	var leases [2]*control.LeaseGate
	var members []*run.Instance
	for me := range leases {
		leases[me] = control.NewLeaseGate()
		leases[me].Extend(time.Now().Add(time.Hour))
		host := &run.Host{Session: session, Log: zap.NewNop(), Clock: clockwork.NewRealClock()}
		in := host.New(run.Options{
			Plan: plan, Role: run.Member, Round: 1, Lease: leases[me],
			Assignment: graph.Assignment{Homes: map[string][]int{"in": {0}, "count": {0, 1}}, Me: me, Members: 2},
		})
		t.Cleanup(func() { in.Abort(); _ = in.Close() })
		if err := in.Open(); err != nil {
			t.Fatal(err)
		}
		members = append(members, in)
	}
	for _, in := range members {
		in.Start()
	}
	return client{call.Client{Conn: session.Store.Conn(), Store: session.Store}, t}, leases
}

func TestEachKeyIsReadFromItsOwnerWhileThatHasItsLease(t *testing.T) {
	const keys = 3000
	b, source := endless()
	source.addNumbered(0, keys, keys)
	b.SetBolt("count", counter(nil)).State(0).Parallelism(2).FieldsGrouping("in", byK)
	c, leases := twoMembers(t, b)
	source.awaitCommitted(t, 0)
	for key := range 40 {
		wantPrefix(t, "a key", c.read("count", fmt.Sprintf(`{"key":%d}`, key)), fmt.Sprintf(`{"key":%d,"value":1}`, key))
	}

	all, _ := c.browse("count", call.Query{})
	var paged []string
	for q := (call.Query{Limit: 77}); ; {
		page, resume := c.browse("count", q)
		if paged, q.From = append(paged, page...), resume; resume == 0 {
			break
		} else if len(page) != q.Limit {
			t.Fatalf("a page before the last has %d entries", len(page))
		}
	}
	distinct := map[string]bool{}
	for _, entry := range all {
		distinct[entry] = true
	}
	if len(all) != keys || len(distinct) != keys || fmt.Sprint(paged) != fmt.Sprint(all) {
		t.Errorf("browsing gives %d entries, %d of them distinct, and in pages %d; want %d", len(all), len(distinct), len(paged), keys)
	}

	keyOf := func(entry string) int { key, _ := value.MustParse(entry).Get("key").Int(); return int(key) }
	first, last := keyOf(all[0]), keyOf(all[keys-1]) // of the first task, and of the second
	leases[1].Extend(time.Now())
	c.wantUnanswered(last)
	wantPrefix(t, "a key of the member that has its lease", c.read("count", fmt.Sprintf(`{"key":%d}`, first)), all[0])
	answered := make(chan string)
	go func() { answered <- c.read("count", fmt.Sprintf(`{"key":%d}`, last)) }()
	leases[1].Extend(time.Now().Add(time.Hour))
	wantPrefix(t, "a key whose member has its lease again", <-answered, all[keys-1])
}
