//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func TestNotifyFromNATSSurvivesAKillAndARestartOfTheServer(t *testing.T) {
	n, bus := newNotify(t), testservice.NATS(t)
	n.startGateway()
	n.setenv("NATS_BUS", bus.URL)
	n.write("notify.yaml", strings.NewReplacer(
		"type: rabbitmq", "type: nats", "AMQP_URL", "NATS_BUS", "queue: notifications", "subject: notifications",
	).Replace(strings.Join(n.lines("notify.yaml"), "\n")))
	bus.AddStream(t, "NOTIFY", "notifications")
	bus.Publish(t, "notifications", n.compose(scale(3000, 10_000))...)

	gale := n.start("run", "notify.yaml")
	n.awaitMail(len(n.emails) / 10)
	gale.kill()
	gale = n.start("run", "notify.yaml")
	n.awaitMail(n.mail.Count(t) + len(n.emails)/10)
	bus.Stop()
	bus.Start(t)
	bus.Publish(t, "notifications", n.compose(200)...)

	bus.AwaitConsumed(t, "NOTIFY", "notify~inbox")
	await.Until(t, "every message has arrived", func() bool {
		emails, texts := n.arrived()
		return distinct(emails) == len(n.emails) && distinct(texts) == len(n.texts)
	})
	const maxPending = 1000
	if repeats := n.finish(gale); repeats > maxPending {
		t.Errorf("%d messages were repeated, which is more than one kill explains", repeats)
	}
}
