package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/console"
	"github.com/galestream/gale/topology"
)

func TestOnlyTheOwnPageWithTheTokenIsAnswered(t *testing.T) {
	s := newSite(t)
	link := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document"}
	for _, c := range []struct {
		status  int
		path    string
		headers []string
	}{
		{200, "/api/session", []string{"Origin", s.url, "Sec-Fetch-Site", "same-origin"}},
		{200, "/api/session", []string{"Host", "localhost:9", "Origin", "http://localhost:9"}},
		{200, "/api/session", []string{"Host", "[::1]:9"}},
		{200, "/", []string{"Authorization", ""}},
		{200, "/", link},
		{401, "/api/session", []string{"Authorization", ""}},
		{401, "/api/session?token=" + s.token, []string{"Authorization", ""}},
		{401, "/api/session", []string{"Authorization", "Bearer " + s.token[1:]}},
		{401, "/api/unknown", []string{"Authorization", ""}},
		{404, "/x/../api/session", []string{"Authorization", ""}},
		{404, "/assets", nil},
		{403, "/api/session", link},
		{403, "/api/session", []string{"Origin", "http://127.0.0.1:9"}},
		{403, "/api/session", []string{"Origin", "null"}},
		{403, "/api/session", []string{"Sec-Fetch-Site", "same-site"}},
		{403, "/api/session", []string{"Host", "other.test", "Origin", "http://other.test"}},
		{403, "/", []string{"Host", "127.0.0.1.other.test"}},
		{403, "/", append(link[:4:4], "Sec-Fetch-Dest", "iframe")},
		{403, "/assets/a.js", []string{"Sec-Fetch-Site", "cross-site"}},
	} {
		response := s.send(c.path, nil, c.headers...)
		check(t, response.Body.Close())
		if response.StatusCode != c.status {
			t.Errorf("%s with %q: %d, want %d", c.path, c.headers, response.StatusCode, c.status)
		}
		wantMatch(t, response.Header.Get("Content-Security-Policy"), `^default-src 'self';.*frame-ancestors 'none'`)
		wantMatch(t, response.Header.Get("Referrer-Policy")+" "+response.Header.Get("X-Content-Type-Options")+" "+response.Header.Get("Cache-Control"), "no-referrer nosniff no-store")
	}
	s.ask(http.StatusRequestEntityTooLarge, "check", draft(strings.Repeat("#", 9<<20)))
	s.ask(http.StatusBadRequest, "check", []int{1})
}

func TestOnlyLoopbackIsListenedOn(t *testing.T) {
	for address, ok := range map[string]bool{"127.0.0.1:0": true, "127.0.0.2:80": true, "[::1]:0": true, "localhost:1": true, ":80": false, "0.0.0.0:0": false, "a.test:1": false, "80": false} {
		if err := console.CheckAddress(address); (err == nil) != ok {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAProgramWithItsTopologyBuiltInOnlyWatches(t *testing.T) {
	s := newSite(t, func(c *console.Config) { c.Registry, c.Types = nil, topology.NewBuilder("own") })
	s.write("t.yaml", "name: t\n")
	wantJSON(t, s.json("session", nil).Get("files"), `[]`)
	wantMatch(t, s.ask(http.StatusNotFound, "file?file=t.yaml", nil), "only watches")
	s.ask(http.StatusNotFound, "submit", draft("name: t"))
	wantJSON(t, s.json("topologies", nil), `[]`)
}
