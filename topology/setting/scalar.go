package setting

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/value"
)

func (d *decoder) text(v value.Value, into reflect.Value, at place) {
	if v.Kind() == value.KindArray || v.Kind() == value.KindObject {
		d.mismatch(v, at, "text")
		return
	}
	text, err := d.expand(v.Plain(), at, true)
	if err != nil {
		d.failf(at.path, "%v", err)
		return
	}
	switch {
	case d.unexpanded[pathKey(at.path)]:
	case text == "" && at.Default == "" && !at.element:
	case at.Enum != nil && !slices.Contains(at.Enum, text):
		suggestion := ""
		if !at.Secret {
			suggestion = words.Suggest(text, at.Enum)
		}
		d.failf(at.path, "must be %s%s%s", words.List(at.Enum, "or"), not(v, at), suggestion)
		return
	case at.Path && strings.HasPrefix(text, "~/"), at.PathAfter != "" && strings.HasPrefix(text, at.PathAfter+"~/"):
		d.failf(at.path, "has a path that starts with ~, which only a shell expands; write ${HOME} instead")
		return
	case at.Path && d.Dir != "" && text != "" && text != "-" && !filepath.IsAbs(text):
		literal, _, _ := strings.Cut(text, "{{") // cleaning the path must leave a template's code alone
		text = strings.TrimSuffix(filepath.Join(d.Dir, literal+"x"), "x") + text[len(literal):]
		if !strings.Contains(text, "{{") {
			text = filepath.Clean(text)
		}
	case at.PathAfter != "" && d.Dir != "":
		if path, ok := strings.CutPrefix(text, at.PathAfter); ok && path != "" && !filepath.IsAbs(path) {
			text = at.PathAfter + filepath.Join(d.Dir, path)
		}
	}
	into.SetString(text)
}

var errMismatch = errors.New("not of this kind")

var expectations = map[Kind]string{
	KindBool:     "true or false",
	KindInteger:  "a whole number",
	KindNumber:   "a number",
	KindDuration: "a duration with a unit, such as 500ms, 30s, 5m or 2h",
	KindSize:     "a size, such as 512KiB, 16MiB or 1GB",
}

// scalar decodes a boolean, a number, a duration or a size.
func (d *decoder) scalar(v value.Value, into reflect.Value, at place) {
	expected := expectations[kindOf(into.Type())]
	if text, _ := v.Text(); HasVariable(text) {
		d.failf(at.path, "must be %s; ${VAR} works only in settings that are text", expected)
		return
	}
	parsed, err := parseScalar(v, into.Type())
	switch {
	case errors.Is(err, errMismatch):
		d.mismatch(v, at, expected)
	case err != nil:
		d.failf(at.path, "%v", err)
	case at.Min != "" && compare(parsed, at.Min) < 0:
		d.failf(at.path, "must be at least %s%s", at.Min, not(v, at))
	case at.Max != "" && compare(parsed, at.Max) > 0:
		d.failf(at.path, "must be at most %s%s", at.Max, not(v, at))
	case at.Min == "" && kindOf(into.Type()) == KindDuration && parsed.Int() < 0:
		d.failf(at.path, "must not be negative")
	case at.Enum != nil && !slices.Contains(at.Enum, v.Plain()):
		d.failf(at.path, "must be one of %s%s", strings.Join(at.Enum, ", "), not(v, at))
	default:
		into.Set(parsed)
		d.conceal(v, at)
	}
}

func parseScalar(v value.Value, t reflect.Type) (reflect.Value, error) {
	parsed := reflect.New(t).Elem()
	if v.Kind() == value.KindArray || v.Kind() == value.KindObject {
		return parsed, errMismatch
	}
	text := v.Plain()
	number, _ := value.Parse([]byte(text)) // quotes around a number do no harm
	switch kindOf(t) {
	case KindBool:
		// YAML also spells them True and TRUE, which the loader keeps as text.
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return parsed, errMismatch
		}
		parsed.SetBool(strings.EqualFold(text, "true"))
	case KindDuration:
		duration, err := ParseDuration(text)
		if err != nil {
			return parsed, errMismatch
		}
		parsed.SetInt(int64(duration))
	case KindSize:
		size, err := humanize.ParseBytes(text)
		if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") { // it would read 1,5MB as 15MB
			return parsed, errMismatch
		}
		parsed.SetInt(int64(size))
	case KindNumber:
		f, ok := number.Float()
		if !ok {
			return parsed, errMismatch
		}
		parsed.SetFloat(f)
	default:
		return parsed, parseInteger(number, parsed)
	}
	return parsed, nil
}

// parseInteger takes any spelling of a whole number: 1000, 1000.0 or 1e3.
func parseInteger(v value.Value, into reflect.Value) error {
	if v.Kind() != value.KindNumber {
		return errMismatch
	}
	number, _, err := big.ParseFloat(v.JSON(), 10, 256, big.ToNearestEven)
	if err != nil || !number.IsInt() {
		return errMismatch
	}
	if into.CanInt() {
		if n, accuracy := number.Int64(); accuracy == big.Exact && !into.OverflowInt(n) {
			into.SetInt(n)
			return nil
		}
	} else if n, accuracy := number.Uint64(); accuracy == big.Exact && !into.OverflowUint(n) {
		into.SetUint(n)
		return nil
	}
	if number.Sign() < 0 {
		return errors.New("is too small")
	}
	return errors.New("is too large")
}

// compare orders a number against the text of a min or max tag.
func compare(number reflect.Value, tag string) int {
	bound, err := parseScalar(kindOf(number.Type()).Written(tag), number.Type())
	switch {
	case err != nil:
		panic(fmt.Sprintf("setting: the bound %q is not a valid %v", tag, number.Type()))
	case number.CanInt():
		return cmp.Compare(number.Int(), bound.Int())
	case number.CanUint():
		return cmp.Compare(number.Uint(), bound.Uint())
	}
	return cmp.Compare(number.Float(), bound.Float())
}

// mismatch reports a value of the wrong kind. Where a list or a map belongs,
// text is not quoted: it may be meant for a secret within.
func (d *decoder) mismatch(v value.Value, at place, expected string) {
	if strings.HasPrefix(expected, "a list") || strings.HasPrefix(expected, "a map") {
		at.Secret = true
	}
	d.failf(at.path, "must be %s%s", expected, not(v, at))
}

// not ends a message with what was written, as far as that may be shown. It never
// shows what a variable holds.
func not(v value.Value, at place) string {
	switch kind := v.Kind(); {
	case kind == value.KindArray:
		return ", not a list"
	case kind == value.KindObject:
		return ", not a map"
	case at.Secret || at.URL:
		return ""
	case kind == value.KindString && HasVariable(v.Plain()):
		return ", not the value of " + words.Quote(v.Plain())
	case kind == value.KindString:
		return ", not " + words.Quote(v.Plain())
	}
	return ", not " + strings.Trim(words.Quote(v.JSON()), `"`)
}

var leadingDays = regexp.MustCompile(`^\+?([0-9.]+)d([0-9.].*)?$`)

// ParseDuration reads a duration as settings have it: as time.ParseDuration does, and
// with days of 24 hours at its start, as in 7d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	parts := leadingDays.FindStringSubmatch(text)
	if parts == nil {
		return time.ParseDuration(text)
	}
	asHours, daysErr := time.ParseDuration(parts[1] + "h")
	rest, restErr := time.ParseDuration("0s" + parts[2])
	if daysErr != nil || restErr != nil || asHours > (math.MaxInt64-rest)/24 {
		return 0, errors.New("it is not a duration, or is longer than 290 years")
	}
	return 24*asHours + rest, nil
}
