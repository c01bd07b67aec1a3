//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/standin"
	"github.com/galestream/gale/internal/testkit/testservice"
)

const notifyQueue = "notifications"

// notify is examples/notify/notify.yaml with all that it talks to.
type notify struct {
	*site
	rabbit      *testservice.Rabbit
	mail        *testservice.Mail
	gateway     standin.Gateway
	gatewayAddr string
	stopGateway func()

	emails, texts []string // that were published
}

func newNotify(t *testing.T) *notify {
	n := &notify{site: newSite(t), rabbit: testservice.SharedRabbitMQ(t), mail: testservice.Mailpit(t)}
	file, err := os.ReadFile("../examples/notify/notify.yaml")
	check(t, err)
	n.write("notify.yaml", string(file))
	n.rabbit.Declare(t, notifyQueue, nil)
	t.Cleanup(func() { n.rabbit.Delete(t, notifyQueue) })
	n.gatewayAddr = fmt.Sprint("127.0.0.1:", testservice.Port(t))
	n.setenv("AMQP_URL", n.rabbit.URL)
	n.setenv("SMTP_URL", n.mail.URL)
	n.setenv("SMS_URL", "http://"+n.gatewayAddr)
	n.setenv("SMS_ACCOUNT", standin.Account)
	n.setenv("SMS_TOKEN", standin.Token)
	return n
}

func (n *notify) startGateway() {
	_, stop, err := n.gateway.Listen(n.gatewayAddr)
	check(n.t, err)
	n.stopGateway = stop
	n.t.Cleanup(stop)
}

func (n *notify) publish(total int) { n.rabbit.Publish(n.t, notifyQueue, n.compose(total)...) }

// compose returns further messages, which are then expected to arrive.
func (n *notify) compose(total int) (bodies []string) {
	for i := range total / 2 {
		email, text := fmt.Sprint("Email: message ", len(n.emails)), fmt.Sprint("Text message ", len(n.texts), " é", i%7)
		n.emails, n.texts, bodies = append(n.emails, email), append(n.texts, text), append(bodies, email, text)
	}
	return bodies
}

func (n *notify) arrived() (emails, texts []string) {
	for _, m := range n.mail.Messages(n.t) {
		if fmt.Sprint(m.From, m.To, m.Subject) != "gale@example.com[oncall@example.com]Notification" {
			n.t.Fatalf("a mail is addressed as %+v", m)
		}
		emails = append(emails, m.Snippet)
	}
	for _, m := range n.gateway.Messages() {
		if m.To != "+15005550001" {
			n.t.Fatalf("an SMS went to %s", m.To)
		}
		texts = append(texts, m.Text)
	}
	return emails, texts
}

func (n *notify) awaitMail(count int) {
	n.t.Helper()
	await.Until(n.t, fmt.Sprint(count, " mails have arrived"), func() bool { return n.mail.Count(n.t) >= count })
}

// finish waits for everything, stops gale, and returns the number of repeats.
func (n *notify) finish(gale *process) (repeats int) {
	t := n.t
	t.Helper()
	n.awaitMail(len(n.emails))
	await.Until(t, "every SMS has arrived", func() bool { return n.gateway.Count() >= len(n.texts) })
	n.rabbit.AwaitCounts(t, notifyQueue, 0, 0)
	gale.terminate()
	if ready, unacknowledged := n.rabbit.Counts(t, notifyQueue); ready+unacknowledged > 0 {
		t.Errorf("the queue ends with %d messages", ready+unacknowledged)
	}
	if dead := n.dead("notify"); len(dead) > 0 {
		t.Errorf("%d dead letters, the first: %+v", len(dead), dead[0])
	}
	emails, texts := n.arrived()
	return tally(t, "mail", n.emails, emails) + tally(t, "SMS", n.texts, texts)
}

func (n *notify) finishWithoutRepeats(gale *process) {
	n.t.Helper()
	if repeats := n.finish(gale); repeats > 0 {
		n.t.Errorf("%d messages were repeated", repeats)
	}
}

func TestNotifyDeliversEachMessageOnce(t *testing.T) {
	n := newNotify(t)
	n.startGateway()
	n.publish(scale(2000, 10_000))
	n.finishWithoutRepeats(n.start("run", "notify.yaml"))
}

func TestNotifyLosesNothingToKills(t *testing.T) {
	const kills, maxPending = 3, 1000
	n := newNotify(t)
	n.startGateway()
	n.publish(scale(4000, 10_000))
	for range kills {
		gale := n.start("run", "notify.yaml")
		n.awaitMail(n.mail.Count(t) + len(n.emails)/10)
		gale.kill()
	}
	repeats := n.finish(n.start("run", "notify.yaml"))
	if t.Logf("%d repeats from %d kills", repeats, kills); repeats > kills*maxPending {
		t.Error("that is more than max_pending a kill")
	}
}

func TestNotifyRepeatsNothingAfterSIGTERM(t *testing.T) {
	n := newNotify(t)
	n.startGateway()
	n.publish(scale(6000, 10_000))
	for _, drain := range []string{"10s", "2s"} {
		gale := n.start("run", "notify.yaml", "--drain", drain)
		n.awaitMail(n.mail.Count(t) + 100)
		gale.terminate()
	}
	if n.mail.Count(t) == len(n.emails) {
		t.Fatal("all was delivered before the last start, so this shows nothing")
	}
	n.finishWithoutRepeats(n.start("run", "notify.yaml"))
}

func TestNotifyWaitsOutAnSMSOutageAcrossARestart(t *testing.T) {
	half := scale(2*time.Second, 30*time.Second)
	n := newNotify(t)
	n.startGateway()
	n.publish(200)
	gale := n.start("run", "notify.yaml")
	n.awaitMail(100)
	n.rabbit.AwaitCounts(t, notifyQueue, 0, 0)

	n.stopGateway()
	n.publish(scale(3000, 10_000))
	gale.awaitPage("/healthz", `^503 notify/sms: .*refused`)
	time.Sleep(half) // the length of the outage is the scenario
	gale.terminate()
	gale.logged(`parked tuples.*"component": "sms"`)
	gale = n.start("run", "notify.yaml")
	gale.awaitPage("/healthz", `^503 notify/sms: `)
	time.Sleep(half)

	n.startGateway()
	gale.awaitPage("/healthz", `^200`)
	n.finishWithoutRepeats(gale)
}

func TestNotifyDeliversAllEmailWhileTheSMSGatewayIsDown(t *testing.T) {
	n := newNotify(t)
	n.publish(scale(5000, 50_000))
	gale := n.start("run", "notify.yaml")
	for part := 1; part <= 10; part++ { // each wait has its own patience
		n.awaitMail(len(n.emails) * part / 10)
	}
	n.rabbit.AwaitCounts(t, notifyQueue, 0, 0)
	gale.awaitPage("/metrics", fmt.Sprintf(`(?m)^gale_backlog_tuples{component="sms",topology="notify"} %d$`, len(n.texts)))
	n.startGateway()
	n.finishWithoutRepeats(gale)
}

func TestNotifyReplaysARefusedMessageThroughItsBoltAlone(t *testing.T) {
	for _, running := range []bool{true, false} {
		t.Run(fmt.Sprint("running=", running), func(t *testing.T) {
			n := newNotify(t)
			var fixed atomic.Bool
			n.gateway.Refuse = func(m standin.Message) string {
				if strings.HasPrefix(m.Text, "Text message 3 ") && !fixed.Load() {
					return "The 'To' number is blocked"
				}
				return ""
			}
			n.startGateway()
			n.publish(20)
			gale := n.start("run", "notify.yaml")
			n.awaitMail(10)
			gale.awaitPage("/metrics", `(?ms)^gale_backlog_tuples\S* 0$.*^gale_dead_letters_total{component="sms"\S* 1$`)
			if !running {
				gale.terminate()
			}
			n.run(3, "dead", "replay", "notify")
			dead := n.dead("notify")
			if len(dead) != 1 || dead[0].Component != "sms" || !strings.Contains(dead[0].Reason, "number is blocked") {
				t.Fatalf("dead letters: %+v", dead)
			}
			fixed.Store(true)
			n.run(0, "dead", "replay", "notify")
			if n.gateway.Count() != 10 {
				t.Errorf("%d SMS had arrived when the replay returned, want 10", n.gateway.Count())
			}
			n.finishWithoutRepeats(gale)
		})
	}
}

func TestNotifyWithItsFilterInGo(t *testing.T) {
	n := newNotify(t)
	n.binary = filepath.Join(n.dir, "notify")
	check(t, build("../examples/gobolt", n.binary))
	n.startGateway()
	n.publish(200)
	n.finishWithoutRepeats(n.start("run"))
}
