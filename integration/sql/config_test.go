package sql

import (
	"strings"
	"testing"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

func decode(url, more string) (config Config, problems setting.Problems) {
	env := func(string) (string, bool) { return url, true }
	_, problems = setting.Decode(value.MustParse(`{"url":"${URL}"`+more+`}`), &config, setting.Options{Env: env, Dir: "/base"})
	return config, problems
}

func TestRelativeFileStartsFromTheTopologysFolder(t *testing.T) {
	for url, want := range map[string]string{
		"sqlite:data/shop.db": "sqlite:/base/data/shop.db", "sqlite:/shop.db": "sqlite:/shop.db", "sqlite:///shop.db": "sqlite:///shop.db",
		"postgresql://u@127.0.0.1/db": "postgresql://u@127.0.0.1/db",
	} {
		if config, problems := decode(url, ""); config.URL != want || problems != nil {
			t.Errorf("%s became %s, with %v", url, config.URL, problems)
		}
	}
}

func TestBadURLsAreRefusedWithoutBeingShown(t *testing.T) {
	for _, c := range []struct{ url, more, want string }{
		{"oracle://u:hunter2@127.0.0.1/db", "", "must start with"},
		{"u:hunter2@tcp(127.0.0.1)/db", "", "must start with"},
		{"postgres://u:12/hunter2@127.0.0.1/db", "", "percent-encode"},
		{"mysql://u:12#hunter2@127.0.0.1/db", "", "percent-encode"},
		{"mysql://u:hunter2%@127.0.0.1/db", "", "percent-encode"},
		{"mysql://u:hunter2@127.0.0.1/db?multiStatements=true", "", "only the options"},
		{"mysql://u:hunter2@127.0.0.1/db?sslmode=yes", "", "verify-full"},
		{"mysql:///db", "", "must name a host"},
		{"postgres://u:hunter2@127.0.0.1/db?TimeZone=EST", "", "always UTC"},
		{"postgres://u:hunter2@127.0.0.1/db?sslmode=disable", `,"tls":{}`, "keep one"},
		{"postgres://u:hunter2@127.0.0.1/db", `,"create":true`, "only for those"},
		{"postgres://u:hunter2@127.0.0.1/db?sslmode=yes&password=hunter2", "", "sslmode"},
		{"sqlite:", "", "must name a file"},
		{"sqlite::memory:", "", "must name a file"},
		{"sqlite://shop.db", "", "two slashes"},
		{"sqlite:shop.db?mode=rwc", "", "without options"},
	} {
		config, problems := decode(c.url, c.more)
		var err error = problems
		if problems == nil {
			_, err = config.Open(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", c.url, err, c.want)
		}
	}
}
