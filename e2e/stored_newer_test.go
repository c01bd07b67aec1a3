//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/internal/testkit/await"
)

func newerBinary(data []byte) []byte { return append([]byte{9}, data[1:]...) }

func newerJSON(data []byte) []byte {
	return bytes.Replace(data, []byte(`"format":1`), []byte(`"format":9`), 1)
}

func newerPlaceInFile(data []byte) []byte {
	place, _ := json.Marshal([]byte(`{"Version":9,"File":"in another shape"}`)) // bytes always encode
	return regexp.MustCompile(`"data":".*?"`).ReplaceAll(data, append([]byte(`"data":`), place...))
}

func TestNewerFormatIsRefusedByNameAndLeftAlone(t *testing.T) {
	for _, c := range []struct {
		subject string // what the subjects of the data begin with
		newer   func([]byte) []byte
		command string
		names   string
	}{
		{"table.fleet.plan.topology.t", newerJSON, "status t", `record fleet.plan.topology.t`},
		{"table.checkpoint.t.lines", newerJSON, "status t", `"lines".*record checkpoint.t.lines`},
		{"table.checkpoint.t.lines.0", newerPlaceInFile, "status t", `"lines".*the saved place in`},
		{"log.t.revisions", newerJSON, "history t", `log "revisions" of t`},
		{"log.t.dead", newerBinary, "dead purge t --yes", `log "dead" of t`},
		{"log.t.resume", newerBinary, "status t", `log "resume" of t`},
		{"log.t.queue-web", newerBinary, "status t", `"web".*log "queue-web-0" of t`},
		{"log.t.durable-out", newerBinary, "status t", `"out".*log "durable-out-count-default" of t`},
		{"log.t.state-count", newerBinary, "status t", `"count".*state-count`},
		{"log.t.join-paid", newerBinary, "status t", `"paid".*join-paid`},
	} {
		t.Run(c.subject, func(t *testing.T) {
			t.Parallel()
			f, _, _ := openStored(t)
			<-f.start("resume", "t", "--wait", "1ms").exited // the request stands
			subject := "gale.default." + c.subject
			f.rewrite(subject, c.newer)
			before := f.storedUnder(subject)
			f.join("older --drain 1s")
			refusal := regexp.MustCompile(c.names + `.* format 9, and this gale reads format [12]; use a newer gale`)
			var said string
			defer func() {
				if t.Failed() {
					t.Log(said)
				}
			}()
			await.Until(t, "gale says "+refusal.String(), func() bool {
				p := f.start(strings.Fields(c.command)...)
				<-p.exited
				said = p.stdout.String() + p.stderr.String()
				return refusal.MatchString(said)
			})
			f.workers["older"].terminate()
			if after := f.storedUnder(subject); len(before) == 0 || len(after) < len(before) || !slices.Equal(after[:len(before)], before) {
				t.Errorf("the data was\n%q\nand is now\n%q", before, after)
			}
		})
	}
}

// streamUnder returns the stream that has subjects with a prefix, and those of its messages.
func streamUnder(t *testing.T, js jetstream.JetStream, prefix string) (config jetstream.StreamConfig, messages []*jetstream.RawStreamMsg) {
	for info := range js.ListStreams(t.Context()).Info() {
		if own := info.Config.Subjects[0]; !strings.HasPrefix(own, prefix) && !strings.HasPrefix(prefix, strings.TrimSuffix(own, ">")) {
			continue
		}
		stream, err := js.Stream(t.Context(), info.Config.Name)
		check(t, err)
		for seq := info.State.FirstSeq; seq <= info.State.LastSeq; seq++ {
			m, err := stream.GetMsg(t.Context(), seq)
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				continue
			}
			if check(t, err); strings.HasPrefix(m.Subject, prefix) {
				messages = append(messages, m)
			}
		}
		config = info.Config
	}
	return config, messages
}

func (s *site) storedUnder(prefix string) (data []string) {
	s.withJetStream(func(js jetstream.JetStream) {
		_, messages := streamUnder(s.t, js, prefix)
		for _, m := range messages {
			data = append(data, string(m.Data))
		}
	})
	return data
}

// rewrite changes stored messages, as if another release had written them.
func (s *site) rewrite(prefix string, change func([]byte) []byte) {
	s.withJetStream(func(js jetstream.JetStream) {
		ctx := s.t.Context()
		config, messages := streamUnder(s.t, js, prefix)
		if config.MaxMsgsPerSubject != 1 { // unlike a row of the table, a record cannot be replaced
			check(s.t, js.DeleteStream(ctx, config.Name))
			_, err := js.CreateStream(ctx, config)
			check(s.t, err)
		}
		for _, m := range messages {
			changed := &nats.Msg{Subject: m.Subject, Header: nats.Header{"Gale-Link": m.Header["Gale-Link"]}}
			if len(m.Data) > 0 {
				changed.Data = change(m.Data)
			}
			_, err := js.PublishMsg(ctx, changed)
			check(s.t, err)
		}
	})
}
