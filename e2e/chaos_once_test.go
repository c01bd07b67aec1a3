//go:build unix

package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/testkit/testservice"
)

// The sinks with exactly_once, and each one's twin without it.
const (
	sinkAdded, sinkAddedPlainly = "add", "add_plainly" // increments in PostgreSQL
	sinkOnce                    = "once"               // a Kafka topic, which has what sinkAdded emits; its twin is sinkCopy
)

func (c *chaos) prepareOnce() {
	c.kafka.CreateTopic(c.t, "once", 2)
	c.db = testservice.Postgres(c.t)
	c.db.Exec(c.t, "CREATE TABLE hits (sink TEXT, key TEXT, n INT, times INT, PRIMARY KEY (sink, key, n))")
	address, err := url.Parse(c.db.URL)
	check(c.t, err)
	c.toDB = newChaosProxy(c.t, address.Host, nil)
	address.Host = c.toDB.addr
	c.setenv("DB_URL", address.String())
}

// tallyAt returns how often a sink has each message. It reads Kafka with kcat, which sees only what is committed.
func (c *chaos) tallyAt(sink string) map[chaosMessage]int {
	var lines []string
	if topic := map[string]string{sinkOnce: "once", sinkCopy: "copies"}[sink]; topic != "" {
		lines = strings.Split(c.kafka.Kcat(c.t, "", "-C", "-e", "-q", "-t", topic, "-X", "isolation.level=read_committed", "-f", `%k\n`), "\n")
	} else {
		lines = c.db.Column(c.t, "SELECT concat_ws(' ', key, n, times) FROM hits WHERE sink = '"+sink+"'")
	}
	tally := map[chaosMessage]int{}
	for _, line := range slices.DeleteFunc(lines, func(line string) bool { return line == "" }) {
		var m chaosMessage
		var times int
		_, err := fmt.Sscan(line, &m.key, &m.n, &times)
		check(c.t, err)
		tally[m] += times
	}
	return tally
}

// checkOnce judges all that a sink has so far, and returns how many repeats that holds.
func (l *chaosLedger) checkOnce(sink string, tally map[chaosMessage]int) (breaches []breach, repeats int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range l.keys() {
		for m := (chaosMessage{key, 0}); m.n < l.sent[key]; m.n++ {
			if times := tally[m]; m.kept() && times != 1 {
				breaches, repeats = append(breaches, breach{onceAtSinks, fmt.Sprintf("%s has %v %d times", sink, m, times)}), repeats+max(times-1, 0)
			}
		}
	}
	return breaches, repeats
}

// judgeOnce checks a round at the sinks with exactly_once. Each crash may leave a few receipts behind.
func (c *chaos) judgeOnce(crashesSoFar int) (breaches []breach) {
	for _, sink := range []string{sinkAdded, sinkOnce} {
		found, _ := c.ledger.checkOnce(sink, c.tallyAt(sink))
		breaches = append(breaches, found...)
	}
	if rows := len(c.db.Column(c.t, "SELECT name FROM gale_receipts")); rows > (crashesSoFar+1)*chaosSpoutTasks*chaosPending {
		breaches = append(breaches, breach{onceAtSinks, fmt.Sprintf("gale_receipts has grown to %d rows", rows)})
	}
	return breaches
}

func TestLedgerJudgesExactlyOnce(t *testing.T) {
	l := newChaosLedger()
	l.sent["k0"] = 3
	breaches, repeats := l.checkOnce(sinkAdded, map[chaosMessage]int{{"k0", 0}: 1, {"k0", 1}: 3})
	if got := fmt.Sprint(breaches); repeats != 2 || got != "[{7 add has k0/1 3 times} {7 add has k0/2 0 times}]" {
		t.Errorf("%d repeats, and %s", repeats, got)
	}
}
