package builtin

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/topology/timezone"
	"github.com/galestream/gale/topology/value"
)

// Unlike gojq's, these functions do not go by the worker's zone, do not take any abbreviation for
// UTC, and read every spelling of a time.

// failAs fails with an error that names the function.
func failAs(r *data.Run, label string, err error) data.Value {
	return r.Fail(fmt.Errorf("%s: %w", label, err))
}

func seconds(t time.Time) data.Value {
	return data.Float(float64(t.Unix()) + float64(t.Nanosecond())/1e9)
}

func now(*data.Run, data.Value) data.Value { return seconds(time.Now()) }

func fromDate(r *data.Run, in data.Value) data.Value {
	text, err := inputText(r, in)
	if err != nil {
		return failAs(r, "fromdate", err)
	}
	t, err := isotime.Instant(text)
	if err != nil {
		return failAs(r, "fromdate", err)
	}
	return seconds(t)
}

func gmtime(r *data.Run, in data.Value) data.Value {
	t, err := timeOf(r, in)
	if err != nil {
		return failAs(r, "gmtime", err)
	}
	return brokenDown(r, t)
}

// mktime reads a broken-down time in UTC.
func mktime(r *data.Run, in data.Value) data.Value {
	var parts [8]int
	elements, nanoseconds := in.Elements(r), 0
	for i, element := range elements[:min(len(elements), len(parts))] {
		f, isNumber := element.Float(r)
		if !isNumber || !(f >= math.MinInt && f < math.MaxInt) {
			return data.Refused
		}
		if parts[i], _ = element.Whole(r); i == 5 { // the second
			parts[i], nanoseconds = int(math.Floor(f)), int((f-math.Floor(f))*1e9)
		}
	}
	if in.Kind() != value.KindArray {
		return data.Refused
	}
	return seconds(time.Date(parts[0], time.Month(parts[1]+1), parts[2], parts[3], parts[4], parts[5], nanoseconds, time.UTC))
}

// lastLayout remembers the format that one place in a query has used last.
type lastLayout struct{ atomic.Pointer[checkedLayout] }

type checkedLayout struct {
	format string
	layout timezone.Layout
	err    error
}

func (last *lastLayout) write(r *data.Run, label string, t time.Time, format string) data.Value {
	checked := last.Load()
	if checked == nil || checked.format != format {
		checked = &checkedLayout{format: strings.Clone(format)}
		checked.layout, checked.err = timezone.NewLayout(checked.format)
		last.Store(checked)
	}
	if checked.err != nil {
		return failAs(r, label, checked.err)
	}
	return r.KeepText(checked.layout.Append(r.Scratch(), t))
}

func strftime() Func1 {
	const label = "formatting a time"
	var last lastLayout
	return func(r *data.Run, in, arg data.Value) data.Value {
		format, err := argumentText(r, "format", arg)
		if err != nil {
			return failAs(r, label, err)
		}
		t, err := timeOf(r, in)
		if err != nil {
			return failAs(r, label, err)
		}
		return last.write(r, label, t, format)
	}
}

func formatTime() FuncN {
	var last lastLayout
	return func(r *data.Run, in data.Value, args []data.Value) data.Value {
		var t time.Time
		format, zone, err := formatAndZone(r, args)
		if text, isText := in.Text(r); err == nil && isText {
			t, err = isotime.Instant(text)
		} else if err == nil {
			t, err = timeOf(r, in)
		}
		if err != nil {
			return failAs(r, "formatTime", err)
		}
		return last.write(r, "formatTime", t.In(zone), format)
	}
}

func strptime(r *data.Run, in, arg data.Value) data.Value {
	format, err := argumentText(r, "format", arg)
	if err != nil {
		return failAs(r, "strptime", err)
	}
	text, err := inputText(r, in)
	if err != nil {
		return failAs(r, "strptime", err)
	}
	t, err := timezone.ParsePartial(text, format)
	if err != nil {
		return failAs(r, "strptime", err)
	}
	return brokenDown(r, t.UTC())
}

// parseTime gives the text that JavaScript's gives as a result.
func parseTime(r *data.Run, in data.Value, args []data.Value) data.Value {
	format, zone, err := formatAndZone(r, args)
	if err != nil {
		return failAs(r, "parseTime", err)
	}
	text, err := inputText(r, in)
	if err != nil {
		return failAs(r, "parseTime", err)
	}
	t, err := timezone.Parse(text, format, zone)
	if err != nil {
		return failAs(r, "parseTime", err)
	}
	layout := "2006-01-02T15:04:05.000Z"
	if t.Nanosecond()%1e6 != 0 {
		layout = "2006-01-02T15:04:05.000000Z"
	}
	return r.KeepText(t.UTC().AppendFormat(r.Scratch(), layout))
}

func formatAndZone(r *data.Run, args []data.Value) (string, *time.Location, error) {
	format, err := argumentText(r, "format", args[0])
	if err != nil {
		return "", nil, err
	}
	name, err := argumentText(r, "zone", args[1])
	if err != nil {
		return "", nil, err
	}
	zone, err := timezone.Load(strings.Clone(name)) // which keeps the name
	return format, zone, err
}

func inputText(r *data.Run, in data.Value) (string, error) {
	if text, ok := in.Text(r); ok {
		return text, nil
	}
	return "", fmt.Errorf("it needs text, not %s", data.Preview(r, in))
}

func argumentText(r *data.Run, parameter string, arg data.Value) (string, error) {
	if text, ok := arg.Text(r); ok {
		return text, nil
	}
	return "", fmt.Errorf("the %s must be text, not %s", parameter, data.Preview(r, arg))
}

var makingTime = data.NewOriginal("mktime")

// timeOf reads the two forms that jq has for a time: seconds since 1970, and an array of its parts.
func timeOf(r *data.Run, in data.Value) (time.Time, error) {
	if seconds, isNumber := in.Float(r); isNumber {
		return isotime.FromSeconds(seconds)
	} else if in.Kind() != value.KindArray {
		return time.Time{}, fmt.Errorf("it needs seconds since 1970, not %s; use fromdate on a time as text, and tonumber on digits", data.Preview(r, in))
	}
	seconds, ok := mktime(r, in).Float(r)
	if !ok {
		r.Refuse(makingTime, in)
		return time.Time{}, r.Err()
	}
	return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC(), nil
}

// brokenDown counts months, weekdays and days of the year from zero, as jq does.
func brokenDown(r *data.Run, t time.Time) data.Value {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return r.NewArray(data.Int(year), data.Int(int(month)-1), data.Int(day), data.Int(hour), data.Int(minute),
		data.Float(float64(second)+float64(t.Nanosecond())/1e9), data.Int(int(t.Weekday())), data.Int(t.YearDay()-1))
}
