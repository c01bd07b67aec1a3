package setting_test

import (
	"testing"
	"time"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

func TestDurationsTakeDays(t *testing.T) {
	const refused, day = -1, 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"7d": 7 * day, "1d12h30m": 36*time.Hour + 30*time.Minute, "1.5d": 36 * time.Hour, "+1d": day, "0d": 0, "90m": 90 * time.Minute,
		"106751d": 106751 * day, "106752d": refused, "106751d24h": refused,
		"d": refused, "1d2": refused, "1d1d": refused, "1h1d": refused, "1d-1h": refused, "-1d": refused, "1.2.3d": refused, "7 d": refused,
	} {
		var config struct {
			TTL time.Duration `gale:"ttl"`
		}
		_, problems := setting.Decode(value.Object(value.Field("ttl", value.String(text))), &config, setting.Options{})
		if len(problems) > 0 {
			config.TTL = refused
		}
		if config.TTL != want {
			t.Errorf("%s is read as %v (%v), want %v", text, config.TTL, problems, want)
		}
	}
}
