//go:build linux

package wide

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/wneessen/go-mail"
	"golang.org/x/sync/errgroup"

	"github.com/galestream/gale/internal/testkit/standin"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func webTrials() []trial {
	return []trial{
		httpSpout("json", "application/json", func(line []byte) []byte { return line }, func(body []byte) []byte { return body }), formSpout(),
		httpBolt("http bolt", ""), httpBolt("http bolt: rate_limit", ", rate_limit: 1000000").on(smallFlat), cachedLookup(), sms(), email(),
	}
}

// inFlight is how many requests or mails are under way at once, on both sides.
const inFlight = 16

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}

// sendAll calls send for each line, on several goroutines.
func sendAll(r *run, send func(line []byte) error) error {
	var senders errgroup.Group
	senders.SetLimit(inFlight)
	for line := range r.lines() {
		line = slices.Clone(line)
		senders.Go(func() error { return send(line) })
	}
	return senders.Wait()
}

func post(address, contentType string, body []byte) ([]byte, error) {
	response, err := client.Post(address, contentType, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return nil, fmt.Errorf("%s answered %s", address, response.Status)
	}
	return io.ReadAll(response.Body)
}

// httpSpout's floor stores nothing before it answers.
func httpSpout(format, contentType string, encode, decode func([]byte) []byte) trial {
	c := copying("http spout: "+format, "{type: http, listen: '<url>', format: "+format+", until: {records: <n>}}")
	c.prepare = func(t testing.TB, r *run) func() []string {
		r.URL = fmt.Sprint("127.0.0.1:", testservice.Port(t))
		r.meanwhile = func() error {
			for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(5 * time.Millisecond) {
				if conn, err := net.Dial("tcp", r.URL); err == nil && conn.Close() == nil {
					break
				}
			}
			defer client.CloseIdleConnections()
			return sendAll(r, func(line []byte) error {
				_, err := post("http://"+r.URL, contentType, encode(line))
				return err
			})
		}
		return nil
	}
	c.floor = func(r *run) {
		bodies := make(chan []byte, 1000)
		server := &http.Server{Addr: r.URL, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if body := decode(must(io.ReadAll(request.Body))); jsontext.Value(body).IsValid(lenient) {
				bodies <- body
			}
			w.WriteHeader(http.StatusAccepted)
		})}
		go func() { _ = server.ListenAndServe() }() // the client reports a failure
		for range r.N {
			r.writeLine(<-bodies)
		}
		check(server.Shutdown(context.Background()))
	}
	return c
}

func formSpout() trial {
	c := httpSpout("form", "application/x-www-form-urlencoded",
		func(line []byte) []byte { return []byte("order=" + url.QueryEscape(string(line))) },
		func(body []byte) []byte { return []byte(must(url.ParseQuery(string(body))).Get("order")) })
	c.out = `inputs: [in], format: text, value: "{{ .body.order }}"`
	return c.on(smallFlat)
}

// cachedLookup asks for a few different things, so that nearly every tuple is a hit.
func cachedLookup() trial {
	c := httpBolt("http bolt: cache", "")
	c.bolts = `it: {type: http, integration: to, inputs: [in], body: {v: "{{ .<order>.qty }}"}, read_only: true, cache: {ttl: 1h}}`
	c.floor = func(r *run) {
		answers := map[int][]byte{}
		for o := range r.orders() {
			if answers[o.Qty] == nil {
				answers[o.Qty] = must(post(r.URL, "application/json", fmt.Appendf(nil, `{"v":%d}`, o.Qty)))
			}
			r.writeLine(answers[o.Qty])
		}
	}
	return c
}

func httpBolt(name, settings string) trial {
	return trial{name: name, integration: "{type: http, url: '<url>'}", out: `inputs: [it], value: "{{ .httpResponse.body }}"`,
		bolts: fmt.Sprintf(`it: {type: http, integration: to, inputs: [in], concurrency: %d, body: "{{ .body }}"%s}`, inFlight, settings),
		prepare: func(t testing.TB, r *run) func() []string {
			echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				must(w.Write(must(io.ReadAll(request.Body))))
			}))
			t.Cleanup(echo.Close)
			r.URL = echo.URL
			return nil
		},
		floor: func(r *run) {
			var writing sync.Mutex
			check(sendAll(r, func(line []byte) error {
				answer, err := post(r.URL, "application/json", line)
				writing.Lock()
				defer writing.Unlock()
				r.writeLine(answer)
				return err
			}))
		}}
}

// receive starts a stand-in, and returns the function that gives what it got.
func receive(t testing.TB, r *run, inbox *standin.Inbox, listen func(string) (string, func(), error)) func() []string {
	address, stop, err := listen("127.0.0.1:0")
	check(err)
	t.Cleanup(stop)
	r.URL = address
	return func() (lines []string) {
		for _, m := range inbox.Messages() {
			lines = append(lines, m.To+" "+m.Text)
		}
		return lines
	}
}

func sms() trial {
	const from, to = "+15005550006", "+15005550001"
	return trial{name: "sms", shapes: smallFlat, integration: fmt.Sprintf("{type: sms, url: '<url>', account: %s, token: %s}", standin.Account, standin.Token),
		bolts: fmt.Sprintf(`it: {type: sms, integration: to, inputs: [in], concurrency: %d, from: %q, to: %q, text: "{{ .body.text }}"}`, inFlight, from, to),
		prepare: func(t testing.TB, r *run) func() []string {
			var gateway standin.Gateway
			return receive(t, r, &gateway.Inbox, gateway.Listen)
		},
		floor: func(r *run) {
			address := strings.Replace(r.URL, "//", "//"+standin.Account+":"+standin.Token+"@", 1) + "/2010-04-01/Accounts/" + standin.Account + "/Messages.json"
			check(sendAll(r, func(line []byte) error {
				_, err := post(address, "application/x-www-form-urlencoded", []byte(url.Values{"From": {from}, "To": {to}, "Body": {r.Shape.decode(line).Text}}.Encode()))
				return err
			}))
		}}
}

func email() trial {
	return trial{name: "email", shapes: smallFlat, integration: "{type: smtp, url: '<url>'}",
		bolts: `it: {type: email, integration: to, inputs: [in], from: shop@shop.example, to: "{{ .body.email }}", subject: Shipped, text: "{{ .body.text }}"}`,
		prepare: func(t testing.TB, r *run) func() []string {
			var server standin.MailServer
			return receive(t, r, &server.Inbox, server.Listen)
		},
		floor: func(r *run) {
			server := must(net.ResolveTCPAddr("tcp", strings.TrimPrefix(r.URL, "smtp://")))
			sender := must(mail.NewClient(server.IP.String(), mail.WithPort(server.Port), mail.WithTLSPolicy(mail.NoTLS), mail.WithoutNoop(), mail.WithoutRset()))
			check(sender.DialWithContext(context.Background()))
			defer sender.Close()
			for o := range r.orders() {
				m := mail.NewMsg()
				check(m.From("shop@shop.example"))
				check(m.To(o.Email))
				m.Subject("Shipped")
				m.SetBodyString(mail.TypeTextPlain, o.Text)
				check(sender.Send(m))
			}
		}}
}
