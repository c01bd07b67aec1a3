package isotime

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/galestream/gale/topology/value"
)

// The years 1 to 9999, which RFC 3339 can write, in seconds since 1970.
const firstSecond, endSecond = -62135596800, 253402300800

// Read takes what [FromMillis] or [Instant] does. It also takes digits in a string, which is all that CSV has.
func Read(v value.Value) (time.Time, error) {
	if v.IsNull() {
		return time.Time{}, errors.New("it is null for this tuple")
	}
	if millis, isWhole := v.Int(); isWhole {
		return FromMillis(float64(millis))
	}
	text := v.Plain()
	if !strings.Contains(text, ":") { // which saves most times as text a failed parse
		if millis, err := strconv.ParseFloat(text, 64); err == nil {
			return FromMillis(millis)
		}
	}
	return Instant(text)
}

// Instant reads text that names one instant: a time with its offset, or a date
// alone, which stands for its midnight in UTC.
func Instant(text string) (time.Time, error) {
	switch t, ok := Parse(text); {
	case !ok:
		return time.Time{}, fmt.Errorf("%.60q is not a time such as 2026-01-02T15:04:05Z; read other forms with parseTime", text)
	case t.HasClock && !t.HasOffset:
		return time.Time{}, fmt.Errorf(`%.60q has no offset, so it could be in any zone; add "Z" if it is in UTC, or name its zone with parseTime`, text)
	default:
		return t.Time, nil
	}
}

// FromMillis reads milliseconds since 1970. It refuses a number that is almost
// surely in another unit, or is the digits of a date.
func FromMillis(n float64) (time.Time, error) {
	if n >= 1e9 && n < 1e10 { // as seconds, the years 2001 to 2286
		return time.Time{}, fmt.Errorf("%s looks like seconds, since as milliseconds it lies in 1970; multiply it by 1000", show(n))
	}
	return fromNumber(n, 1e3, "milliseconds")
}

// FromSeconds is [FromMillis] for seconds since 1970.
func FromSeconds(n float64) (time.Time, error) { return fromNumber(n, 1, "seconds") }

func fromNumber(n, perSecond float64, unit string) (time.Time, error) {
	if isDate(n) {
		return time.Time{}, fmt.Errorf("%s looks like a date, and not like %s since 1970; read it as text with parseTime and a format such as %%Y%%m%%d", show(n), unit)
	}
	if n >= firstSecond*perSecond && n < endSecond*perSecond {
		// A float holds today's times to about a microsecond, so further digits are noise.
		whole, fraction := math.Modf(n)
		micros := 1e6 / perSecond
		return time.UnixMicro(int64(whole)*int64(micros) + int64(math.Round(fraction*micros))).UTC(), nil
	}
	for i, finer := range []string{"milliseconds", "microseconds", "nanoseconds"} {
		if scale := math.Pow(1000, float64(i+1)); n/scale >= 1e8 && n/scale < 1e11 {
			return time.Time{}, fmt.Errorf("%s is too large for %s since 1970, and looks like %s; divide it by %.0f", show(n), unit, finer, scale/perSecond)
		}
	}
	return time.Time{}, fmt.Errorf("%s is not %s since 1970 within the years 1 to 9999", show(n), unit)
}

// isDate reports whether a number spells a date from 1900 to 2099, alone or with
// its minute, second or millisecond, as 20260301 and 202603011230 do.
func isDate(n float64) bool {
	for _, form := range [...]struct {
		afterYear float64
		layout    string
	}{{1e4, "20060102"}, {1e8, "200601021504"}, {1e10, "20060102150405"}, {1e13, "20060102150405"}} {
		if n >= 1900*form.afterYear && n < 2100*form.afterYear {
			_, err := time.Parse(form.layout, strconv.FormatInt(int64(n), 10)[:len(form.layout)])
			return err == nil
		}
	}
	return false
}

func show(n float64) string {
	if math.Abs(n) >= 1e21 {
		return fmt.Sprint(n)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
