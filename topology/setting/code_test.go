package setting_test

import (
	"testing"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

func TestCodeIsTakenAsWritten(t *testing.T) {
	set := func(string) (string, bool) { return "expanded", true }
	for _, env := range []setting.Env{nil, set} {
		for _, source := range []string{"${row.name}", "$${price}", "${price}"} {
			var config struct {
				Script string `gale:"script,code"`
			}
			_, problems := setting.Decode(value.Object(value.Field("script", value.String(source))), &config, setting.Options{Env: env})
			if config.Script != source || problems != nil {
				t.Errorf("%s became %q, with the problems %v", source, config.Script, problems)
			}
		}
	}
}
