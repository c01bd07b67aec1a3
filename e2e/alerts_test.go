//go:build unix

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/standin"
	"github.com/galestream/gale/internal/testkit/testservice"
)

const hookSecret = "the webhooks' secret"

// createTables runs the statements that an example gives in its comments.
func createTables(t *testing.T, db *testservice.Database, file string) {
	db.Exec(t, regexp.MustCompile(`CREATE TABLE .*`).FindAllString(file, -1)...)
}

// postSigned posts events with a signature as GitHub makes it, and returns the status.
func postSigned(t *testing.T, url, secret string, events []string) int {
	t.Helper()
	body, mac := strings.Join(events, "\n"), hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	check(t, response.Body.Close())
	return response.StatusCode
}

// The first half runs the example as written, so that no alert is due before its acknowledgement
// however slow the machine is. The second half shortens the delay, to see alerts escalate.
func TestAlertsExampleThroughKills(t *testing.T) {
	s, db, mail := newSite(t), testservice.Postgres(t), testservice.Mailpit(t)
	file, group := example(t, "alerts/alerts.yaml"), scale(100, 2000)
	createTables(t, db, file)
	db.Exec(t, fmt.Sprintf(`INSERT INTO users SELECT 'u' || n, 'u' || n || '@example.com', CASE WHEN n %% 2 = 1 THEN '+1500555' || n END
		FROM generate_series(0, %d) AS n`, 3*group))
	var gateway standin.Gateway
	gatewayURL, stopGateway, err := gateway.Listen("127.0.0.1:0")
	check(t, err)
	t.Cleanup(stopGateway)
	s.env = []string{
		"DATABASE_URL=" + db.URL, "SMTP_URL=" + mail.URL, "HOOK_SECRET=" + hookSecret, "LISTEN=127.0.0.1:0",
		"SMS_URL=" + gatewayURL, "SMS_ACCOUNT=" + standin.Account, "SMS_TOKEN=" + standin.Token,
	}

	// events makes one for each number from first on. The format may use that number, and the same plus two groups.
	events := func(format string, first int) (all []string) {
		for n := first; n < first+group; n++ {
			all = append(all, fmt.Sprintf(format, n, n+2*group))
		}
		return all
	}
	const (
		alert   = `{"type":"alert","id":"a%[1]d","user":"u%[1]d","text":"Alert %[1]d"}`
		tooSoon = `{"type":"alert","id":"b%[1]d","user":"u%[1]d","text":"Too soon"}`
		// A repeat names a user who has had no alert, so that the throttle would not stop it.
		repeat = `{"type":"alert","id":"a%[1]d","user":"u%[2]d","text":"Repeat"}`
		ack    = `{"type":"ack","id":"a%[1]d"}`
	)
	var gale *process
	send := func(events []string) {
		t.Helper()
		if status := postSigned(t, gale.logged(`listening .*"url": "(.*?)"`), hookSecret, events); status != http.StatusAccepted {
			t.Fatalf("the webhook was answered with %d", status)
		}
	}
	arrived := func() (all []string) {
		for _, m := range mail.Messages(t) {
			all = append(all, m.To[0]+" "+m.Subject)
		}
		for _, m := range gateway.Messages() {
			all = append(all, m.To+" "+m.Text)
		}
		return all
	}
	awaitWaiting := func(n int) {
		t.Helper()
		gale.awaitPage("/metrics", fmt.Sprintf(`(?m)^gale_state_timers{component="unanswered"\S* %d$`, n))
	}

	s.write("alerts.yaml", file)
	gale = s.start("run", "alerts.yaml")
	if status := postSigned(t, gale.logged(`listening .*"url": "(.*?)"`), "another secret", events(alert, 2*group)); status != http.StatusUnauthorized {
		t.Fatalf("a wrong signature was answered with %d", status)
	}
	send(events(alert, 0))
	await.Until(t, "the first SMS has arrived", func() bool { return gateway.Count() > 0 })
	gale.kill()
	gale = s.start("run", "alerts.yaml")
	awaitWaiting(group)
	send(events(ack, 0))
	send(events(ack, 0))
	awaitWaiting(0)
	gale.terminate()

	s.write("alerts.yaml", strings.Replace(file, "for: 15m", "for: 2s", 1))
	gale = s.start("run", "alerts.yaml")
	send(events(repeat, 0))
	send(events(tooSoon, 0))
	send(events(alert, group))
	await.Until(t, "the second group's first SMS has arrived", func() bool {
		return strings.Contains(fmt.Sprint(gateway.Messages()), fmt.Sprintf("Alert %d}", group+1))
	})
	gale.kill()
	gale = s.start("run", "alerts.yaml")

	want := events("oncall@example.com No answer from u%[1]d: Alert %[1]d", group)
	for n := range 2 * group {
		want = append(want, fmt.Sprintf([]string{"u%d@example.com Alert %[1]d", "+1500555%d Alert %[1]d"}[n%2], n))
	}
	await.Until(t, "every message has arrived", func() bool { return distinct(arrived()) >= len(want) })
	gale.terminate()
	t.Logf("the kills repeated %d messages", tally(t, "mail and SMS", want, arrived()))
	// A mail that a kill repeats keeps its id. One with a new id would be a second alert.
	ids := map[string]string{}
	for _, m := range mail.Messages(t) {
		if id, seen := ids[m.Subject]; seen && id != m.MessageID {
			t.Errorf("%q was mailed with two ids", m.Subject)
		}
		ids[m.Subject] = m.MessageID
	}
	if dead := s.dead("alerts"); len(dead) > 0 {
		t.Errorf("%d dead letters, the first: %+v", len(dead), dead[0])
	}
}
