package timezone

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/galestream/gale/topology/isotime"
)

// The letters that may follow a %, and those that bring a year, a day of the month or an abbreviation.
const (
	knownLetters = "YyCgGmBbhAawuVUWedjkHlIPpMSsfZztn%c+vrFDxTXR"
	yearLetters  = "YygGsc+vFDx"
	dayLetters   = "edc+vFDx"
	nameLetters  = "Z+"
)

// longestFormat bounds a result, since a directive may ask for a width of 1,024.
const longestFormat = 4096

// rewrite replaces each directive of a format, such as %-d, whose flags are "-" and
// whose letter is d. It also returns all the letters.
func rewrite(format string, replace func(directive, flags string, letter byte) string) (rewritten, letters string, err error) {
	if len(format) > longestFormat {
		return "", "", fmt.Errorf("the format is longer than %d bytes", longestFormat)
	}
	var out, seen []byte
	for {
		start := strings.IndexByte(format, '%')
		if start < 0 {
			return string(append(out, format...)), string(seen), nil
		}
		end := len(format) - len(strings.TrimLeft(format[start+1:], "-_^#:0123456789"))
		if end == len(format) || strings.IndexByte(knownLetters, format[end]) < 0 {
			return "", "", fmt.Errorf("%s is not part of a time's format; write %%3f for milliseconds, and %%%% for a percent sign",
				strings.ToValidUTF8(format[start:min(end+1, len(format))], ""))
		}
		out = append(append(out, format[:start]...), replace(format[start:end+1], format[start+1:end], format[end])...)
		seen, format = append(seen, format[end]), format[end+1:]
	}
}

// Format writes a time in its own zone, with the directives of strftime. %3f gives
// three digits of the second's fraction, and likewise from %1f to %9f.
func Format(t time.Time, format string) (string, error) {
	layout, err := NewLayout(format)
	if err != nil {
		return "", err
	}
	return string(layout.Append(nil, t)), nil
}

// Layout is a format that has been checked, for writing many times.
type Layout struct {
	format string
	// fractions says that it has directives such as %3f, which the library lacks.
	fractions bool
}

// NewLayout checks a format as for [Format].
func NewLayout(format string) (Layout, error) {
	l := Layout{format: format}
	_, letters, err := rewrite(format, func(_, flags string, letter byte) string {
		l.fractions = l.fractions || isFraction(flags, letter)
		return ""
	})
	if err == nil && letters == "" {
		err = fmt.Errorf("the format %.60q shows nothing of the time; write one such as %%Y-%%m-%%d %%H:%%M", format)
	}
	return l, err
}

func isFraction(flags string, letter byte) bool {
	return letter == 'f' && len(flags) == 1 && flags >= "1" && flags <= "9"
}

// Append appends what [Format] gives.
func (l Layout) Append(dst []byte, t time.Time) []byte {
	format := l.format
	if l.fractions {
		format, _, _ = rewrite(format, func(directive, flags string, letter byte) string {
			if isFraction(flags, letter) {
				return strconv.Itoa(1e9 + t.Nanosecond())[1 : 1+flags[0]-'0']
			}
			return directive
		})
	}
	return timefmt.AppendFormat(dst, t, format)
}

// unstated is the zone of a parsed time whose text names none.
var unstated = time.FixedZone("", 0)

// Parse reads a time with a format as for [Format]. Text without an offset is a
// reading of the zone's clocks: the first of two if daylight saving repeats it, and
// moved on by the change if it is skipped. An abbreviation such as CET must be what
// the zone used at that time.
func Parse(text, format string, zone *time.Location) (time.Time, error) {
	t, letters, err := parse(text, format, zone)
	if err == nil && !strings.ContainsAny(letters, yearLetters) {
		err = fmt.Errorf("the format %.60q has no year; add one to the text, and %%Y to the format", format)
	}
	return t, err
}

// ParsePartial is [Parse] in UTC for a format that may lack the year, which is then 1900.
func ParsePartial(text, format string) (time.Time, error) {
	t, _, err := parse(text, format, time.UTC)
	return t, err
}

func parse(text, format string, zone *time.Location) (t time.Time, letters string, err error) {
	// Padding and width matter only in writing, and the library refuses them here.
	plain, letters, err := rewrite(format, func(directive, _ string, letter byte) string {
		if letter == 'z' {
			return directive
		}
		return "%" + string(letter)
	})
	if err != nil {
		return t, "", err
	}
	if t, err = timefmt.ParseInLocation(text, plain, unstated); err != nil {
		return t, "", fmt.Errorf("%.60q does not fit the format %.60q: %.100w", text, format, errors.Unwrap(err))
	}
	switch {
	case strings.Contains(letters, "s"):
		_, err = isotime.FromSeconds(float64(t.Unix()))
	case overflowed(t, text, plain, letters):
		err = fmt.Errorf("%.60q is not a time: there is no such day", text)
	case !strings.Contains(letters, "z"):
		t, err = place(t, zone, strings.ContainsAny(letters, nameLetters))
	}
	return t, letters, err
}

// overflowed reports whether the library took a day that does not exist, such as 30
// February, for one of the next month or year. It reads the text again with a month
// or a year appended that is long enough for any day.
func overflowed(t time.Time, text, format, letters string) bool {
	switch {
	case t.Day() > 3:
	case strings.ContainsAny(letters, dayLetters):
		inJanuary, _ := timefmt.ParseInLocation(text+"|01", format+"|%m", unstated)
		return inJanuary.Day() != t.Day()
	case strings.Contains(letters, "j"):
		inLeapYear, _ := timefmt.ParseInLocation(text+"|2000", format+"|%Y", unstated)
		return inLeapYear.YearDay() != t.YearDay()
	}
	return false
}

// place returns the instant of a time that was read without an offset. The library
// gives such a time the offset zero, whatever name stood for its zone.
func place(t time.Time, zone *time.Location, named bool) (time.Time, error) {
	reading := t.UTC()
	name, _ := t.Zone()
	if name == "UTC" || name == "GMT" {
		return reading, nil
	}
	if offset, err := time.Parse("-07", name); err == nil { // as zones without an abbreviation are written
		_, seconds := offset.Zone()
		return reading.Add(-time.Duration(seconds) * time.Second), nil
	}
	found, skipped := instants(reading, zone)
	for _, instant := range found {
		if used, _ := instant.Zone(); !named || used == name {
			return instant, nil
		}
	}
	if named {
		return t, fmt.Errorf("%.20q is not what the zone %s calls its time on that date; give parseTime a zone that uses it, such as Europe/Berlin for CET in winter", name, zone)
	}
	return skipped, nil
}
