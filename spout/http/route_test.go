package http

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/topology/topologytest"
)

func TestForms(t *testing.T) {
	s := prepare(t).open(`{"format":"form"}`)
	const name, form = "Content-Type", "application/x-www-form-urlencoded"
	expect(t, s.post("From=%2B49&Body=h%C3%A9+there&tag=a&tag=b", name, form), 202, "1")
	expect(t, s.post("a=%E9", name, form+"; charset=iso-8859-1"), 202, "1")
	expect(t, s.post("a=%zz", name, form), 400, "%zz")
	expect(t, s.post("{}", name, "application/json"), 415, "form")
	equal(t, s.bodies(), []string{`{"Body":"hé there","From":"+49","tag":["a","b"]}`, `{"a":"é"}`})
}

func TestSpoutsShareAnAddress(t *testing.T) {
	address := fmt.Sprint("127.0.0.1:", testservice.Port(t))
	open := func(settings string) (s *subject, err error) {
		s = prepare(t)
		s.url = "http://" + address
		t.Cleanup(s.client.CloseIdleConnections)
		s.Spout, err = topologytest.Config[Config](t, fmt.Sprintf(`{"listen":%q,%s}`, address, settings)).Open(t.Context(), s.task)
		return s, err
	}
	a, err := open(`"path":"/a"`)
	check(t, err)
	b, err := open(`"path":"/b","auth":{"bearer":"s3cret"}`)
	check(t, err)
	if _, err := open(`"path":"/a"`); err == nil || !strings.Contains(err.Error(), "/a") {
		t.Errorf("a second spout for a path got %v", err)
	}
	post := func(path, body string, headers ...string) answer {
		return b.send(http.MethodPost, path, strings.NewReader(body), headers...)
	}
	expect(t, post("/a", "1"), 202, "1")
	expect(t, post("/b", "2"), 401, "bearer")
	expect(t, post("/c", "3"), 404, "")
	check(t, a.Close())
	expect(t, post("/b", "4", "Authorization", "Bearer s3cret"), 202, "1")
	if got := post("/a", "5"); got.status == http.StatusAccepted {
		t.Error("a closed spout took a request")
	}
	check(t, b.Close())
	equal(t, [][]string{a.bodies(), b.bodies()}, [][]string{{"1"}, {"4"}})
}
