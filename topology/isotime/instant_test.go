package isotime_test

import (
	"strings"
	"testing"

	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/topology/value"
)

func TestEventTimes(t *testing.T) {
	const instant = 1772321400000
	for text, want := range map[string]int64{
		`"2026-02-28T23:30:00Z"`: instant, `"2026-03-01T00:30:00+0100"`: instant, `"2026-03-01 00:30:00+01"`: instant,
		`"20260301T003000+0100"`: instant, `"2026-W09-7T00:30+01:00"`: instant, `"2026-02-28T23:30:00,25Z"`: instant + 250,
		`"2026-03-01"`: 1772323200000, `1772321400000`: instant, `"1772321400000"`: instant, `1.7723214e12`: instant,
		`1772321400000.7`: instant, `1772321400122.9998`: instant + 123,
		`0`: 0, `60000`: 60000, `-1.5`: -2, `19800000`: 19800000, `86400000`: 86400000, `946684800000`: 946684800000,
	} {
		if got, err := isotime.Read(value.MustParse(text)); err != nil || got.UnixMilli() != want {
			t.Errorf("%s: got %d, %v, want %d", text, got.UnixMilli(), err, want)
		}
	}
}

func TestValuesThatAreNoEventTime(t *testing.T) {
	for text, want := range map[string]string{
		`20260301`: "looks like a date", `"20260301"`: "looks like a date", `2026030112`: "looks like",
		`202603011230`: "looks like a date", `20260301123000`: "looks like a date", `"20260301123000.5"`: "looks like a date",
		`20260301123000123`: "looks like a date",
		`1772321400`:        "multiply it by 1000", `"1772321400.25"`: "multiply it by 1000",
		`1772321400000000`: "microseconds; divide it by 1000", `1772321400000000000`: "nanoseconds; divide it by 1000000",
		`"2026-03-01T00:30:00"`: "has no offset", `"01/02/2026"`: "parseTime", `"2026-02-30T00:00:00Z"`: "not a time",
		`"NaN"`: "not", `1e300`: "not", `true`: "not a time", `null`: "null",
	} {
		if got, err := isotime.Read(value.MustParse(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v, want an error with %q", text, got, err, want)
		}
	}
}
