package window_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/galestream/gale/topology/value"
)

// The aggregates that the model computes. The first release had the basic ones.
const (
	basicAggregates = `"count":{"count":".v"},"sum":{"sum":".v"},"min":{"min":".v"},"max":{"max":".v"},` +
		`"first":{"first":".v"},"last":{"last":".v"},"avg":{"avg":".v"},"collect":{"collect":".id"}`
	furtherAggregates = `,"users":{"distinct":".user"},"payers":{"distinct":"select(.v > 0) | .user"},"about":{"approx_distinct":".user"},` +
		`"p":{"percentile":".v","at":75},"top":{"top":".id[:4]","by":".v | select(. != null) | floor","n":3},` +
		`"tied":{"top":".id[:4]","by":".v | select(. != null) | floor","n":2,"ties":true}`
)

type event struct {
	time  int64
	cents *int64
	id    string
	user  int
	// serial is its place in the order of arrival.
	serial int64
}

func (e event) fields() string {
	v := "null"
	if e.cents != nil {
		v = big.NewRat(*e.cents, 100).FloatString(2)
	}
	return fmt.Sprintf(`{"id":%q,"v":%s,"user":%d%s}`, e.id, v, e.user, []string{"", ".0"}[e.serial%2])
}

// span is a window of the model, with all of its events.
type span struct {
	start, end int64
	events     []event
	fired      bool
	// changed says that it owes a running row.
	changed bool
}

// model keeps every window of one key for ever. Its kind is size, count, gap or endless.
type model struct {
	key, kind    string
	length, step int64
	// further says that it has the further aggregates, and running that its rows say whether they are final.
	further, running bool
	spans            []*span
	seen             int64
}

func (m *model) span(start int64) *span {
	if i := slices.IndexFunc(m.spans, func(s *span) bool { return s.start == start }); i >= 0 {
		return m.spans[i]
	}
	m.spans = append(m.spans, &span{start: start, end: start + m.length})
	return m.spans[len(m.spans)-1]
}

// add returns what the event gives at once, but for running rows.
func (m *model) add(e event, watermark int64) []string {
	var in []*span
	switch m.seen++; m.kind {
	case "size":
		for start := e.time - m.length + 1; start <= e.time; start++ {
			if start%m.step == 0 && start+m.length > watermark {
				in = append(in, m.span(start))
			}
		}
	case "count":
		for end := m.seen; end < m.seen+m.length; end++ {
			if end%m.step == 0 {
				in = append(in, m.span(end-m.length))
			}
		}
	case "gap":
		in = m.join(e, watermark)
	default:
		in = append(in, m.span(0))
	}
	if len(in) == 0 {
		return []string{"late"}
	}
	for _, s := range in {
		s.events = append(s.events, e)
	}
	in[0].changed = true
	if m.kind == "count" {
		return m.fire(m.seen)
	}
	return nil
}

// join returns the session of an event, unless that is late.
func (m *model) join(e event, watermark int64) []*span {
	joined := &span{start: e.time, end: e.time + m.length}
	late := joined.end <= watermark
	var others []*span
	for _, s := range m.spans {
		switch {
		case s.start >= e.time+m.length || s.end <= e.time:
			others = append(others, s)
		case s.end <= watermark:
			return nil
		default:
			late = late && e.time < s.start
			joined = &span{start: min(s.start, joined.start), end: max(s.end, joined.end), events: slices.Concat(joined.events, s.events)}
		}
	}
	if late {
		return nil
	}
	m.spans = append(others, joined)
	return []*span{joined}
}

func (m *model) byTime() bool { return m.kind == "size" || m.kind == "gap" }

func (m *model) fire(upTo int64) (rows []string) {
	for _, s := range m.spans {
		if !s.fired && s.end <= upTo && m.kind != "endless" {
			s.fired, rows = true, append(rows, m.row(*s, true))
		}
	}
	return rows
}

// changes returns the running rows of the open windows that have changed since it was last called.
func (m *model) changes(watermark int64) (rows []string) {
	for _, s := range m.spans {
		if s.changed && !s.fired && (!m.byTime() || s.end > watermark) {
			rows = append(rows, m.row(*s, false))
		}
		s.changed = false
	}
	return rows
}

// open returns the rows of the windows that have not fired, earliest first.
func (m *model) open() (rows []string) {
	slices.SortFunc(m.spans, func(a, b *span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range m.spans {
		if !s.fired {
			rows = append(rows, m.row(*s, false))
		}
	}
	return rows
}

func (m *model) row(s span, final bool) string {
	slices.SortStableFunc(s.events, func(a, b event) int { return cmp.Compare(a.time, b.time) })
	if !m.byTime() {
		s.start, s.end = s.events[0].time, s.events[len(s.events)-1].time
	}
	var ids []string
	var cents []int64
	var total int64
	for _, e := range s.events {
		if ids = append(ids, `"`+e.id+`"`); e.cents != nil {
			cents, total = append(cents, *e.cents), total+*e.cents
		}
	}
	numbers := `"sum":null,"min":null,"max":null,"first":null,"last":null,"avg":null`
	if n := len(cents); n > 0 {
		numbers = fmt.Sprintf(`"sum":%de-2,"min":%de-2,"max":%de-2,"first":%de-2,"last":%de-2,"avg":%s`,
			total, slices.Min(cents), slices.Max(cents), cents[0], cents[n-1], big.NewRat(total, int64(100*n)).FloatString(30))
	}
	if m.further {
		numbers += further(s.events)
	}
	if m.running {
		numbers += fmt.Sprint(`,"final":`, final)
	}
	stamp := func(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
	return fmt.Sprintf(`{"key":%s,"start":%q,"end":%q,"count":%d,%s,"collect":[%s]}`, m.key, stamp(s.start), stamp(s.end), len(cents), numbers, strings.Join(ids, ","))
}

// further computes the further aggregates of events that are in order of time.
func further(events []event) string {
	users, payers := map[int]bool{}, map[int]bool{}
	var valued []event
	for _, e := range events {
		if users[e.user] = true; e.cents != nil {
			valued = append(valued, e)
		}
		if e.cents != nil && *e.cents > 0 {
			payers[e.user] = true
		}
	}
	whole := func(e event) float64 { return math.Floor(float64(*e.cents) / 100) }
	slices.SortStableFunc(valued, func(a, b event) int { return cmp.Compare(whole(b), whole(a)) })
	var top, tied []string
	for i, e := range valued {
		id := `"` + e.id[:min(4, len(e.id))] + `"`
		if i < 3 {
			top = append(top, id)
		}
		if i < 2 || whole(e) == whole(valued[1]) {
			tied = append(tied, id)
		}
	}
	p := "null"
	if slices.SortFunc(valued, func(a, b event) int { return cmp.Compare(*a.cents, *b.cents) }); len(valued) > 0 {
		p = fmt.Sprint(*valued[(3*len(valued)+3)/4-1].cents, "e-2")
	}
	return fmt.Sprintf(`,"users":%d,"payers":%d,"about":%[1]d,"p":%[3]s,"top":[%s],"tied":[%s]`,
		len(users), len(payers), p, strings.Join(top, ","), strings.Join(tied, ","))
}

// spelling is a row in one spelling, with the mean rounded, and with the percentile apart.
type spelling struct {
	text       string
	percentile float64
}

func spell(rows []string) (spelt []spelling) {
	for _, text := range rows {
		s := spelling{text: text}
		if row, err := value.Parse([]byte(text)); err == nil {
			if mean, ok := new(big.Rat).SetString(row.Get("avg").JSON()); ok {
				row = row.With("avg", value.String(mean.FloatString(15)))
			}
			s.percentile, _ = row.Get("p").Float()
			s.text = string(row.With("p", value.Bool(row.Get("p").IsNull())).AppendCanonical(nil))
		}
		spelt = append(spelt, s)
	}
	return spelt
}

// sameRows reports whether rows are the model's, in any order unless inOrder is set.
func sameRows(got, want []string, inOrder bool) bool {
	a, b := spell(got), spell(want)
	if byText := func(a, b spelling) int { return strings.Compare(a.text, b.text) }; !inOrder {
		slices.SortFunc(a, byText)
		slices.SortFunc(b, byText)
	}
	return slices.EqualFunc(a, b, func(a, b spelling) bool {
		return a.text == b.text && math.Abs(a.percentile-b.percentile) <= math.Abs(b.percentile)/100
	})
}
