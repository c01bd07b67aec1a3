package setting

import (
	"errors"
	"math"
	"regexp"
	"time"
)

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
