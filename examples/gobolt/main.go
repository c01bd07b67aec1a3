// Command notify is examples/notify/notify.yaml as a Go program, with a filter
// bolt of its own. It has gale's commands, without the FILE:
//
//	go run . graph
//	AMQP_URL=... SMTP_URL=... SMS_URL=... SMS_ACCOUNT=... SMS_TOKEN=... go run . run
package main

import (
	"context"
	"strings"

	"github.com/galestream/gale/bolt/email"
	smsbolt "github.com/galestream/gale/bolt/sms"
	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/integration/sms"
	"github.com/galestream/gale/integration/smtp"
	rabbitspout "github.com/galestream/gale/spout/rabbitmq"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
)

// Route sends a message to the stream email if it begins with Prefix, and to sms
// otherwise. Registered with cmd.Main, it would serve topology files as type route.
type Route struct {
	Prefix string `gale:"prefix,required" doc:"What the text of an email begins with."`
}

func (Route) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "route", Doc: "Tells email from SMS by a prefix."}
}

func (Route) Streams() []topology.Stream {
	return []topology.Stream{{Name: "email", Passes: true}, {Name: "sms", Passes: true}}
}

func (r Route) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		if text, _ := t.Get("body").Text(); strings.HasPrefix(text, r.Prefix) {
			out.Forward("email")
		} else {
			out.Forward("sms")
		}
		return nil
	}), nil
}

func main() {
	b := topology.NewBuilder("notify")
	b.SetIntegration("broker", rabbitmq.Config{URL: "${AMQP_URL}"})
	b.SetIntegration("mail", smtp.Config{URL: "${SMTP_URL}"})
	b.SetIntegration("gateway", sms.Config{URL: "${SMS_URL}", Account: "${SMS_ACCOUNT}", Token: "${SMS_TOKEN}"})

	b.SetSpout("inbox", rabbitspout.Config{Queue: "notifications", Format: topology.FormatText}).Integration("broker")
	b.SetBolt("route", Route{Prefix: "Email:"}).Parallelism(2).ShuffleGrouping("inbox")
	b.SetBolt("email", email.Config{
		From:    expr.Template("gale@example.com"),
		To:      []expr.Value{expr.Template("oncall@example.com")},
		Subject: expr.Template("Notification"),
		Text:    expr.Template("{{ .body }}"),
	}).Integration("mail").Placement("role", "email").LocalOrShuffleGrouping("route", "email")
	b.SetBolt("sms", smsbolt.Config{
		From: expr.Template("+15005550006"),
		To:   expr.Template("+15005550001"),
		Text: expr.Template("{{ .body }}"),
	}).Integration("gateway").Placement("role", "sms").LocalOrShuffleGrouping("route", "sms")

	cmd.MainFor(b)
}
