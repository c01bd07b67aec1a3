package cmd

import (
	dedupebolt "github.com/galestream/gale/bolt/dedupe"
	delaybolt "github.com/galestream/gale/bolt/delay"
	discardbolt "github.com/galestream/gale/bolt/discard"
	emailbolt "github.com/galestream/gale/bolt/email"
	filebolt "github.com/galestream/gale/bolt/file"
	filterbolt "github.com/galestream/gale/bolt/filter"
	httpbolt "github.com/galestream/gale/bolt/http"
	jqbolt "github.com/galestream/gale/bolt/jq"
	kafkabolt "github.com/galestream/gale/bolt/kafka"
	logbolt "github.com/galestream/gale/bolt/log"
	matchbolt "github.com/galestream/gale/bolt/match"
	natsbolt "github.com/galestream/gale/bolt/nats"
	rabbitmqbolt "github.com/galestream/gale/bolt/rabbitmq"
	scriptbolt "github.com/galestream/gale/bolt/script"
	shellbolt "github.com/galestream/gale/bolt/shell"
	smsbolt "github.com/galestream/gale/bolt/sms"
	sqlbolt "github.com/galestream/gale/bolt/sql"
	tablebolt "github.com/galestream/gale/bolt/table"
	throttlebolt "github.com/galestream/gale/bolt/throttle"
	windowbolt "github.com/galestream/gale/bolt/window"
	"github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/integration/sms"
	"github.com/galestream/gale/integration/smtp"
	"github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/spout/cron"
	filespout "github.com/galestream/gale/spout/file"
	httpspout "github.com/galestream/gale/spout/http"
	kafkaspout "github.com/galestream/gale/spout/kafka"
	natsspout "github.com/galestream/gale/spout/nats"
	rabbitmqspout "github.com/galestream/gale/spout/rabbitmq"
	shellspout "github.com/galestream/gale/spout/shell"
	"github.com/galestream/gale/spout/start"
	"github.com/galestream/gale/topology"
)

// Builtins returns a new registry with the types that come with Gale.
func Builtins() *topology.Registry {
	r := topology.NewRegistry()
	for _, config := range []topology.IntegrationConfig{http.Config{}, kafka.Config{}, nats.Config{}, rabbitmq.Config{}, sms.Config{}, smtp.Config{}, sql.Config{}} {
		r.AddIntegration(config)
	}
	for _, config := range []topology.SpoutConfig{
		cron.Config{}, filespout.Config{}, httpspout.Config{}, kafkaspout.Config{}, natsspout.Config{},
		rabbitmqspout.Config{}, shellspout.Config{}, start.Config{},
	} {
		r.AddSpout(config)
	}
	for _, config := range []topology.BoltConfig{
		discardbolt.Config{}, emailbolt.Config{}, filebolt.Config{}, filterbolt.Config{}, httpbolt.Config{},
		jqbolt.Config{}, kafkabolt.Config{}, logbolt.Config{}, natsbolt.Config{}, rabbitmqbolt.Config{},
		scriptbolt.Config{}, shellbolt.Config{}, smsbolt.Config{}, sqlbolt.Config{},
		dedupebolt.Config{}, delaybolt.Config{}, matchbolt.Config{}, tablebolt.Config{}, throttlebolt.Config{}, windowbolt.Config{},
	} {
		r.AddBolt(config)
	}
	return r
}
