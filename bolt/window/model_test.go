package window_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// The property is seeded. -rapid.seed=0 and -rapid.checks=N explore further.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

type event struct {
	time  int64
	cents *int64
	id    string
}

// span is a window of the model, with all of its events.
type span struct {
	start, end int64
	events     []event
	fired      bool
}

// model keeps every window of one key for ever.
type model struct {
	key, kind    string
	length, step int64
	spans        []*span
	seen         int64
}

func (m *model) span(start int64) *span {
	if i := slices.IndexFunc(m.spans, func(s *span) bool { return s.start == start }); i >= 0 {
		return m.spans[i]
	}
	m.spans = append(m.spans, &span{start: start, end: start + m.length})
	return m.spans[len(m.spans)-1]
}

// add returns what the event gives at once.
func (m *model) add(e event, watermark int64) []string {
	late := true
	switch m.kind {
	case "size":
		for start := e.time - m.length + 1; start <= e.time; start++ {
			if start%m.step == 0 && start+m.length > watermark {
				s := m.span(start)
				s.events, late = append(s.events, e), false
			}
		}
	case "count":
		m.seen++
		for end := m.seen; end < m.seen+m.length; end++ {
			if end%m.step == 0 {
				s := m.span(end - m.length)
				s.events = append(s.events, e)
			}
		}
		return m.fire(m.seen)
	case "gap":
		joined := &span{start: e.time, end: e.time + m.length}
		late = joined.end <= watermark
		var others []*span
		for _, s := range m.spans {
			switch {
			case s.start >= e.time+m.length || s.end <= e.time:
				others = append(others, s)
			case s.end <= watermark:
				return []string{"late"}
			default:
				late = late && e.time < s.start
				joined = &span{start: min(s.start, joined.start), end: max(s.end, joined.end), events: slices.Concat(joined.events, s.events)}
			}
		}
		if joined.events = append(joined.events, e); !late {
			m.spans = slices.Concat(others, []*span{joined})
		}
	}
	if late {
		return []string{"late"}
	}
	return nil
}

func (m *model) fire(upTo int64) (rows []string) {
	for _, s := range m.spans {
		if !s.fired && s.end <= upTo {
			s.fired, rows = true, append(rows, m.row(*s))
		}
	}
	return rows
}

func (m *model) row(s span) string {
	slices.SortStableFunc(s.events, func(a, b event) int { return cmp.Compare(a.time, b.time) })
	if m.kind == "count" {
		s.start, s.end = s.events[0].time, s.events[len(s.events)-1].time
	}
	var ids []string
	var cents []int64
	var total int64
	for _, e := range s.events {
		if ids = append(ids, e.id); e.cents != nil {
			cents, total = append(cents, *e.cents), total+*e.cents
		}
	}
	numbers := `"sum":null,"min":null,"max":null,"first":null,"last":null,"avg":null`
	if n := len(cents); n > 0 {
		numbers = fmt.Sprintf(`"sum":%de-2,"min":%de-2,"max":%de-2,"first":%de-2,"last":%de-2,"avg":%s`,
			total, slices.Min(cents), slices.Max(cents), cents[0], cents[n-1], big.NewRat(total, int64(100*n)).FloatString(30))
	}
	stamp := func(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
	return fmt.Sprintf(`{"key":%s,"start":%q,"end":%q,"count":%d,%s,"collect":[%s]}`, m.key, stamp(s.start), stamp(s.end), len(cents), numbers, strings.Join(ids, ","))
}

// normal spells rows in one way, with the mean rounded, and sorts them.
func normal(rows []string) (normal []string) {
	for _, text := range rows {
		if row, err := value.Parse([]byte(text)); err == nil {
			if mean, ok := new(big.Rat).SetString(row.Get("avg").JSON()); ok {
				row = row.With("avg", value.String(mean.FloatString(15)))
			}
			text = string(row.AppendCanonical(nil))
		}
		normal = append(normal, text)
	}
	slices.Sort(normal)
	return normal
}

func TestAllKindsAgreeWithANaiveModel(t *testing.T) {
	const aggregates = `"aggregate":{"count":{"count":".v"},"sum":{"sum":".v"},"min":{"min":".v"},"max":{"max":".v"},` +
		`"first":{"first":".v"},"last":{"last":".v"},"avg":{"avg":".v"},"collect":{"collect":".id"}}`
	for kind, form := range map[string]string{"size": `"size":"%dms","slide":"%dms"`, "count": `"count":%d,"slide":%d`, "gap": `"gap":"%dms","idle":"%ds"`} {
		t.Run(kind, func(outer *testing.T) {
			rapid.Check(outer, func(t *rapid.T) {
				length := rapid.Int64Range(1, 9).Draw(t, "length")
				step := length - rapid.Int64Range(0, length-1).Draw(t, "overlap")
				ctx, k := t.Context(), topologytest.NewKeeper(open(outer, "{"+fmt.Sprintf(form, length, step)+","+aggregates+"}"))
				models := []*model{{key: `"a"`, kind: kind, length: length, step: step}, {key: "null", kind: kind, length: length, step: step}}
				var got, want []string
				agree := func() {
					if !slices.Equal(normal(got), normal(want)) {
						t.Fatalf("at watermark %d\ngot  %s\nwant %s", k.Watermark, got, want)
					}
					got, want = nil, nil
				}
				clock, ids := rapid.Int64Range(-60, 20).Draw(t, "clock"), 0
				for range rapid.IntRange(1, 40).Draw(t, "batches") {
					var inputs []topologytest.Input
					for range rapid.IntRange(1, 5).Draw(t, "tuples") {
						ids++
						m := models[rapid.IntRange(0, 4).Draw(t, "key")/4]
						e := event{
							clock + rapid.Int64Range(-15, 30).Draw(t, "offset"), rapid.Ptr(rapid.Int64Range(-500, 500), true).Draw(t, "cents"),
							fmt.Sprintf(`"%d%s"`, ids, strings.Repeat("x", 170*rapid.IntRange(0, 3).Draw(t, "padding"))),
						}
						v := "null"
						if e.cents != nil {
							v = big.NewRat(*e.cents, 100).FloatString(2)
						}
						inputs = append(inputs, topologytest.Input{Key: m.key, Time: e.time, Fields: `{"id":` + e.id + `,"v":` + v + `}`})
						want = append(want, m.add(e, k.Watermark)...)
					}
					got = rows(k.Execute(ctx, inputs...))
					agree()
					clock += rapid.Int64Range(0, 12).Draw(t, "advance")
					// Tuples may come before the windows that are due. One that ends at zero is due at 1.
					if k.Watermark = clock; rapid.Bool().Draw(t, "expire") && clock != 0 {
						if got = rows(k.Expire(ctx, clock)); kind != "count" {
							want = append(models[0].fire(clock), models[1].fire(clock)...)
						}
						agree()
					}
				}
				end := topology.Forever
				if kind != "count" && rapid.Bool().Draw(t, "unending") {
					end = clock + 100
				}
				got, want = rows(k.Expire(ctx, end)), append(models[0].fire(end), models[1].fire(end)...)
				if agree(); k.Len() != 0 {
					t.Fatalf("%d values are left in the state", k.Len())
				}
			})
		})
	}
}
