//go:build linux

package wide

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/internal/testkit/testservice"
)

func everydayTrials() []trial {
	return []trial{packedFolder(), datedFiles(), csvFile(), natsSpout(), natsBolt()}
}

func packedFolder() trial {
	c := copying("file spout: a folder of gzip files", "{type: file, path: part-*.gz}")
	c.prepare = func(_ testing.TB, r *run) func() []string {
		lines := slices.Collect(bytes.Lines(must(os.ReadFile(r.path("input")))))
		for i, part := range slices.Collect(slices.Chunk(lines, 1000)) {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			must(w.Write(bytes.Join(part, nil)))
			check(w.Close())
			r.replace(fmt.Sprintf("part-%06d.gz", i), packed.Bytes())
		}
		return nil
	}
	c.floor = func(r *run) {
		for _, path := range must(filepath.Glob(r.path("part-*.gz"))) {
			file := must(os.Open(path))
			for lines := bufio.NewScanner(must(gzip.NewReader(file))); lines.Scan(); {
				if jsontext.Value(lines.Bytes()).IsValid(lenient) {
					r.writeLine(lines.Bytes())
				}
			}
			check(file.Close())
		}
	}
	return c
}

func datedFiles() trial {
	return trial{name: "file bolt: gzip files by a template",
		bolts: `it: {type: file, inputs: [in], path: "out-{{ .<order>.qty }}.gz", value: "{{ .body }}"}`,
		prepare: func(_ testing.TB, r *run) func() []string {
			return func() (lines []string) {
				for _, path := range must(filepath.Glob(r.path("out-*.gz"))) {
					text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
					lines = append(lines, strings.Split(strings.TrimSpace(string(text)), "\n")...)
				}
				return lines
			}
		},
		floor: func(r *run) {
			files := map[int]*gzip.Writer{}
			for line := range r.lines() {
				qty := r.Shape.decode(line).Qty
				if files[qty] == nil {
					files[qty] = gzip.NewWriter(must(os.Create(r.path(fmt.Sprint("out-", qty, ".gz")))))
				}
				must(fmt.Fprintf(files[qty], "%s\n", line))
			}
			for _, w := range files {
				check(w.Close())
			}
		}}
}

func csvFile() trial {
	return trial{name: "file bolt: csv", out: `inputs: [in], format: csv, columns: [id, user, email], value: "{{ .<order> }}"`, floor: func(r *run) {
		w := csv.NewWriter(r.output)
		check(w.Write([]string{"id", "user", "email"}))
		for o := range r.orders() {
			check(w.Write([]string{strconv.Itoa(o.ID), o.User, o.Email}))
		}
		w.Flush()
	}}
}

const natsIntegration = "{type: nats, url: '<url>'}"

func newStream(t testing.TB, r *run) *testservice.Bus {
	bus := testservice.NATS(t)
	r.URL = bus.URL
	bus.AddStream(t, "S", "s")
	return bus
}

// store publishes the input, and waits for the stream to confirm every 1,000.
func store(r *run) {
	conn := must(nats.Connect(r.URL))
	defer conn.Close()
	js := must(jetstream.New(conn, jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { panic(err) })))
	n := 0
	for line := range r.lines() {
		must(js.PublishAsync("s", bytes.Clone(line), jetstream.WithMsgID(fmt.Sprint(n))))
		if n++; n%1000 == 0 || n == r.N {
			<-js.PublishAsyncComplete()
		}
	}
}

func natsSpout() trial {
	c := copying("nats spout", "{type: nats, integration: to, subject: s, until: {records: <n>}}")
	c.integration = natsIntegration
	c.prepare = func(t testing.TB, r *run) func() []string {
		newStream(t, r)
		store(r)
		return nil
	}
	c.floor = func(r *run) {
		conn := must(nats.Connect(r.URL))
		defer conn.Close()
		consumer := must(must(jetstream.New(conn)).CreateConsumer(context.Background(), "S", jetstream.ConsumerConfig{Durable: "floor"}))
		messages := must(consumer.Messages())
		for range r.N {
			m := must(messages.Next())
			r.writeLine(m.Data())
			check(m.Ack())
		}
	}
	return c
}

func natsBolt() trial {
	return trial{name: "nats bolt", integration: natsIntegration, floor: store,
		bolts: `it: {type: nats, integration: to, inputs: [in], subject: s, value: "{{ .body }}"}`,
		prepare: func(t testing.TB, r *run) func() []string {
			bus := newStream(t, r)
			return func() (lines []string) {
				for _, m := range bus.Messages(t, "S") {
					lines = append(lines, string(m.Data))
				}
				return lines
			}
		}}
}
