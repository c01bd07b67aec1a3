package window_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

func TestWindowsFollowAZonesCalendar(t *testing.T) {
	for name, c := range map[string]struct {
		settings, times string
		want            []string
	}{
		"a day of 23 hours": {
			`"size":"1d","timezone":"Europe/Berlin"`, "2026-03-28T23:30:00+01:00 2026-03-29T00:30:00+01:00 2026-03-29T23:30:00+02:00 2026-03-30T00:30:00+02:00",
			[]string{"2026-03-28T00:00:00+01:00 24h0m0s 1", "2026-03-29T00:00:00+01:00 23h0m0s 2", "2026-03-30T00:00:00+02:00 24h0m0s 1"},
		},
		"a day of 25 hours": {
			`"size":"1d","timezone":"Europe/Berlin"`, "2026-10-24T23:30:00+02:00 2026-10-25T00:30:00+02:00 2026-10-25T23:30:00+01:00 2026-10-26T00:30:00+01:00",
			[]string{"2026-10-24T00:00:00+02:00 24h0m0s 1", "2026-10-25T00:00:00+02:00 25h0m0s 2", "2026-10-26T00:00:00+01:00 24h0m0s 1"},
		},
		"an hour that is repeated is two windows": {
			`"size":"1h","timezone":"Europe/Berlin"`, "2026-10-25T02:30:00+02:00 2026-10-25T02:30:00+01:00",
			[]string{"2026-10-25T02:00:00+02:00 1h0m0s 1", "2026-10-25T02:00:00+01:00 1h0m0s 1"},
		},
		"a bound in a repeated hour is its first": {
			`"size":"2h","timezone":"Europe/Berlin"`, "2026-10-25T02:59:00+02:00 2026-10-25T02:01:00+01:00",
			[]string{"2026-10-25T02:00:00+02:00 3h0m0s 2"},
		},
		"shifts keep their hours": {
			`"size":"8h","timezone":"America/New_York"`, "2026-03-08T07:59:59-04:00 2026-03-08T08:00:00-04:00",
			[]string{"2026-03-08T00:00:00-05:00 7h0m0s 1", "2026-03-08T08:00:00-04:00 8h0m0s 1"},
		},
		"hours in Kolkata": {
			`"size":"1h","timezone":"Asia/Kolkata"`, "2026-05-01T09:59:59+05:30 2026-05-01T10:00:00+05:30 2026-05-01T10:45:00+05:30",
			[]string{"2026-05-01T09:00:00+05:30 1h0m0s 1", "2026-05-01T10:00:00+05:30 1h0m0s 2"},
		},
		"a midnight that is skipped": {
			`"size":"1d","timezone":"America/Havana"`, "2026-03-07T23:59:59-05:00 2026-03-08T01:00:00-04:00",
			[]string{"2026-03-07T00:00:00-05:00 24h0m0s 1", "2026-03-08T01:00:00-04:00 23h0m0s 1"},
		},
		"clocks that go back to the day before": {
			`"size":"1d","timezone":"America/Santiago"`, "2026-04-04T23:30:00-03:00 2026-04-04T23:30:00-04:00 2026-04-05T00:00:00-04:00",
			[]string{"2026-04-04T00:00:00-03:00 25h0m0s 2", "2026-04-05T00:00:00-04:00 24h0m0s 1"},
		},
		"weeks": {
			`"size":"1w"`, "2027-01-03T23:59:59Z 2027-01-04T00:00:00Z", []string{"2026-12-28T00:00:00Z 168h0m0s 1", "2027-01-04T00:00:00Z 168h0m0s 1"},
		},
		"weeks in a zone": {`"size":"1w","timezone":"Europe/Berlin"`, "2026-03-29T23:59:00+02:00", []string{"2026-03-23T00:00:00+01:00 167h0m0s 1"}},
		"months": {
			`"size":"1mo","timezone":"Europe/Berlin"`, "1969-12-31T23:59:59+01:00 2028-02-29T23:59:59+01:00 2028-03-01T00:00:00+01:00",
			[]string{"1969-12-01T00:00:00+01:00 744h0m0s 1", "2028-02-01T00:00:00+01:00 696h0m0s 1", "2028-03-01T00:00:00+01:00 743h0m0s 1"},
		},
		"quarters": {`"size":"3mo"`, "2026-05-20T00:00:00Z", []string{"2026-04-01T00:00:00Z 2184h0m0s 1"}},
		"sliding months": {
			`"size":"2mo","slide":"1mo"`, "2026-01-31T00:00:00Z 2026-02-01T00:00:00Z",
			[]string{"2025-12-01T00:00:00Z 1488h0m0s 1", "2026-01-01T00:00:00Z 1416h0m0s 2", "2026-02-01T00:00:00Z 1416h0m0s 1"},
		},
		"sliding days": {
			`"size":"2d","slide":"1d","timezone":"Europe/Berlin"`, "2026-03-29T23:30:00+02:00",
			[]string{"2026-03-28T00:00:00+01:00 47h0m0s 1", "2026-03-29T00:00:00+01:00 47h0m0s 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			parse := func(text string) time.Time {
				parsed, err := time.Parse(time.RFC3339, text)
				if err != nil {
					t.Fatal(err)
				}
				return parsed
			}
			ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{`+c.settings+`,"aggregate":{"n":{"count":"."}}}`))
			var fired []string
			for text := range strings.FieldsSeq(c.times) { // a watermark at a tuple's time does not make it late
				fired = append(fired, rows(k.Expire(ctx, parse(text).UnixMilli()))...)
				expect(t, k.Execute(ctx, at(parse(text).UnixMilli(), "1")))
			}
			var got []string
			for _, text := range append(fired, rows(k.Expire(ctx, topology.Forever))...) {
				row := value.MustParse(text)
				got = append(got, fmt.Sprint(row.Get("start").Plain(), " ", parse(row.Get("end").Plain()).Sub(parse(row.Get("start").Plain())), " ", row.Get("n")))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}
