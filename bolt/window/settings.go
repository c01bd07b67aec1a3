package window

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

const week = 7 * 24 * time.Hour

// Length is how long a window by time is. At most one of its fields is set.
type Length struct {
	Time time.Duration
	// Weeks begin on Monday, and Months on the first.
	Weeks, Months int
}

// The bounds keep a length below the 290 years that a duration can have.
const mostWeeks, mostMonths = 15_000, 3_400

var calendarLength = regexp.MustCompile(`^\+?([0-9]+)(w|mo)$`)

// parseLength reports whether the text is a length, which may be negative.
func parseLength(text string) (Length, bool) {
	match := calendarLength.FindStringSubmatch(text)
	if match == nil {
		d, err := setting.ParseDuration(text)
		return Length{Time: d}, err == nil
	}
	n, err := strconv.Atoi(match[1])
	if match[2] == "w" {
		return Length{Weeks: n}, err == nil && n <= mostWeeks
	}
	return Length{Months: n}, err == nil && n <= mostMonths
}

// millis returns the length, with days of 24 hours. A month counts as its longest.
func (l Length) millis() int64 {
	return (l.Time + time.Duration(l.Weeks)*week + time.Duration(l.Months)*31*24*time.Hour).Milliseconds()
}

// DecodeSetting implements [setting.Custom].
func (l *Length) DecodeSetting(v value.Value, _ setting.Expander) error {
	length, ok := parseLength(v.Plain())
	switch {
	case !ok:
		return errors.New("must be a duration with a unit, such as 30s, 5m or 1d, or a whole number of weeks or months, such as 1w or 3mo")
	case length.millis() < 1:
		return fmt.Errorf("must be at least 1ms, not %s", v)
	}
	*l = length
	return nil
}

// EncodeSetting implements [setting.Custom].
func (l Length) EncodeSetting() value.Value {
	switch {
	case l.Months != 0:
		return value.String(fmt.Sprint(l.Months, "mo"))
	case l.Weeks != 0:
		return value.String(fmt.Sprint(l.Weeks, "w"))
	case l.Time != 0:
		return value.String(l.Time.String())
	}
	return value.Null
}

// SettingType implements [setting.Custom].
func (Length) SettingType() string { return "duration, weeks or months" }

// Slide is the distance between overlapping windows. At most one of its fields is set.
type Slide struct {
	Time          time.Duration
	Tuples        int
	Weeks, Months int
}

func (s Slide) length() Length { return Length{s.Time, s.Weeks, s.Months} }

// DecodeSetting implements [setting.Custom].
func (s *Slide) DecodeSetting(v value.Value, _ setting.Expander) error {
	tuples, err := strconv.Atoi(v.Plain())
	length, isLength := parseLength(v.Plain())
	switch {
	case err == nil && tuples > 0:
		*s = Slide{Tuples: tuples}
	case isLength && (length.Time > 0 || length.millis() > 0):
		*s = Slide{Time: length.Time, Weeks: length.Weeks, Months: length.Months}
	default:
		return errors.New("must be a duration with a unit, such as 30s, 5m, 1w or 1mo, or a whole number of tuples, and above zero")
	}
	return nil
}

// EncodeSetting implements [setting.Custom].
func (s Slide) EncodeSetting() value.Value {
	if s.Tuples != 0 {
		return value.Int(int64(s.Tuples))
	}
	return s.length().EncodeSetting()
}

// SettingType implements [setting.Custom].
func (Slide) SettingType() string { return "duration or integer" }

// Emit says when a window emits its running row. At most one of its fields is set.
type Emit struct {
	// Each is after each tuple.
	Each bool
	// Changes is after each tuple but those that leave the aggregates as they were.
	Changes bool
	// Every is that long, by the clock, after a tuple has changed the row.
	Every time.Duration
}

// DecodeSetting implements [setting.Custom].
func (e *Emit) DecodeSetting(v value.Value, _ setting.Expander) error {
	every, err := setting.ParseDuration(v.Plain())
	switch {
	case v.Plain() == "each":
		*e = Emit{Each: true}
	case v.Plain() == "changes":
		*e = Emit{Changes: true}
	case err == nil && every >= time.Millisecond:
		*e = Emit{Every: every}
	default:
		return errors.New(`must be "each", "changes", or a duration of at least 1ms with a unit, such as 10s`)
	}
	return nil
}

// EncodeSetting implements [setting.Custom].
func (e Emit) EncodeSetting() value.Value {
	switch {
	case e.Each:
		return value.String("each")
	case e.Changes:
		return value.String("changes")
	}
	return Length{Time: e.Every}.EncodeSetting()
}

// SettingType implements [setting.Custom].
func (Emit) SettingType() string { return "each, changes or duration" }
