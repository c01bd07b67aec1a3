package email

import (
	"bytes"
	"fmt"
	"mime"
	netmail "net/mail"
	"os"
	"strings"
	"testing"

	"github.com/wneessen/go-mail"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// compose makes the mail for a tuple whose field x is the given JSON.
func compose(t *testing.T, settings, x string) (*mail.Msg, error) {
	t.Helper()
	all := value.MustParse(`{"from": "gale@example.com", "to": "ops@example.com", "subject": "hello"}`)
	for name, v := range value.MustParse(settings).Members() {
		all = all.With(name, v)
	}
	tuple := &topology.Tuple{ID: topology.NewID(), Fields: value.MustParse(`{"x":` + x + `}`)}
	return new(topologytest.Config[Config](t, all.JSON())).compose(t.Context(), tuple)
}

// check compares a result with want, or if that starts with "!", the error with the rest.
func check(t *testing.T, name, got string, err error, want string) {
	t.Helper()
	part, fails := strings.CutPrefix(want, "!")
	if fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got != want {
		t.Errorf("%s:\n got %s (%v)\nwant %s", name, got, err, want)
	}
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ settings, x, want string }{
		{`{"to": "a@x.test, \"B, b\" <b@x.test>"}`, `1`, `<a@x.test> "B, b" <b@x.test>`},
		{`{"to": "{{ .x }}"}`, `"a@x.test, B <b@x.test>"`, `<a@x.test> "B" <b@x.test>`},
		{`{"to": {"jq": ".x"}}`, `["a@x.test", "b@x.test,c@x.test"]`, `<a@x.test> <b@x.test> <c@x.test>`},
		{`{"to": {"js": "row.x"}}`, `["a@x.test", "b@x.test,c@x.test"]`, `<a@x.test> <b@x.test> <c@x.test>`},
		{`{"to": ["a@x.test", "{{ .x }}@x.test"]}`, `"b"`, `<a@x.test> <b@x.test>`},
		{`{"to": "\"A, a\" <a@x.test>, {{ .x }}"}`, `"B <b@x.test>"`, `"A, a" <a@x.test> "B" <b@x.test>`},
		{`{"to": "{{ .x.n }} <{{ .x.a }}>"}`, `{"n": "Doe, Ann", "a": "a@x.test"}`, `"Doe, Ann" <a@x.test>`},
		{`{"to": "{{ .x }} <a@x.test>"}`, `""`, `<a@x.test>`},
		{`{"to": "{{ .x }} <a@x.test>"}`, `"<e@evil.test>,\r\nBcc: "`, `"<e@evil.test>, Bcc:" <a@x.test>`},
		{`{"to": "\"{{ .x }}\" <a@x.test>"}`, `"\" <e@evil.test>, \""`, `"\" <e@evil.test>, \"" <a@x.test>`},
		{`{"cc": "{{ .x }}"}`, `null`, `<ops@example.com>`},
		{`{"to": "{{ .x }}@x.test"}`, `"e@evil.test, a"`, `!cannot hold several`},
		{`{"to": ["{{ .x }}@x.test"]}`, `"e@evil.test, a"`, `!cannot hold several`},
		{`{"to": "{{ .x }}@x.test"}`, `"\"e@evil.test\""`, `!not an address`},
		{`{"to": "{{ .x }}@{{ \"x.test\" }}"}`, `"e@evil.test, a"`, `!cannot hold several`},
		{`{"to": "a@x.test, {{ .x }}"}`, `"b@x.test, e@evil.test"`, `!cannot hold several`},
		{`{"to": "A <{{ .x }}>"}`, `"a@x.test>, <e@evil.test"`, `!cannot hold several`},
		{`{"to": "{{ .x }}"}`, `"a@x.test\r\nBcc: e@evil.test"`, `!not an address`},
		{`{"to": "{{ .x }}", "cc": "a@x.test"}`, `null`, `!to: it gives no address`},
		{`{"to": "{{ .x }}"}`, `7`, `!type number`},
		{`{"to": "{{ .x }}@x.test"}`, `"` + strings.Repeat("a", 250) + `"`, `!too long`},
		{`{"from": "{{ .x }}"}`, `"a@x.test, b@x.test"`, `!one sender`},
	} {
		var got string
		message, err := compose(t, c.settings, c.x)
		if err == nil {
			got = strings.Join(append(message.GetToString(), message.GetCcString()...), " ")
		}
		check(t, c.settings+" with "+c.x, got, err, c.want)
	}
}

func TestSubjectStaysOneHeader(t *testing.T) {
	long := strings.Repeat("x", 3000)
	for subject, want := range map[string]string{
		"a\r\nBcc: e@evil.test\r\n\r\nbody": "a Bcc: e@evil.test body",
		"=?utf-8?q?paid?=":                  "=?utf-8?q?paid?=",
		"=?" + strings.Repeat("é🎉", 40):     "=?" + strings.Repeat("é🎉", 40),
		long:                                long,
	} {
		message, err := compose(t, `{"subject": "{{ .x }}"}`, value.String(subject).JSON())
		if err != nil {
			t.Fatal(err)
		}
		var raw bytes.Buffer
		if _, err := message.WriteTo(&raw); err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(raw.Bytes()) {
			if len(line) > 998 {
				t.Errorf("a line has %d bytes", len(line))
			}
		}
		parsed, err := netmail.ReadMessage(&raw)
		if err != nil {
			t.Fatal(err)
		}
		got, err := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject"))
		check(t, subject, got+parsed.Header.Get("Bcc"), err, want)
	}
}

func TestHTML(t *testing.T) {
	for _, c := range []struct{ template, x, want string }{
		{`{{ .x }}`, `<b>&"'`, `&lt;b&gt;&amp;&#34;&#39;`},
		{`<!--[if mso]><p title="a>b" id=c>1 < 2 {{ .x }}</p><![endif]-->`, `--> b`, `<!--[if mso]><p title="a>b" id=c>1 < 2 --&gt; b</p><![endif]-->`},
		{`<img alt='it > {{ .x }}'>{{ .x }}`, `' onload='`, `<img alt='it > &#39; onload=&#39;'>&#39; onload=&#39;`},
		{`<a href="https://x.test/{{ .x }}?q={{ .x }}">{{ .x }}</a>`, `a/b &c`, `<a href="https://x.test/a%2Fb%20&amp;c?q=a%2Fb%20%26c">a/b &amp;c</a>`},
		{`<a HREF = "{{ .x }}">`, `https://x.test/?a=1&b="`, `<a HREF = "https://x.test/?a=1&amp;b=&#34;">`},
		{`<a class="b" HREF = "{{ .x }}">`, `javascript:alert(1)`, `!as a link`},
		{`<td width={{ .x }} title="{{ .x }}">`, `50%`, `<td width=50% title="50%">`},
		{`<td width={{ .x }}>`, `1 onclick=a`, `!in quotes`},
		{`<p style="color: {{ .x }}">`, `red; background: url(//evil.test)`, `!in a style`},
		{`<style>a > b {color: {{ .x }} }</style>`, `red} *{display:none`, `!in a style`},
		{`<style>a {color: red}</style>{{ .x }}`, `a;b`, `<style>a {color: red}</style>a;b`},
	} {
		scope := expr.Scope{Fields: value.Object(value.Field("x", value.String(c.x)))}
		got, err := expr.Template(c.template).Text(t.Context(), scope, new(markup).escape)
		check(t, c.template, got, err, c.want)
	}
}

func TestRawHTML(t *testing.T) {
	message, err := compose(t, `{"raw_html": true, "html": {"jq": ".x | map(@html \"<p>\\(.)</p>\") | join(\"\")"}}`, `["<", "b"]`)
	if err != nil {
		t.Fatal(err)
	}
	got, err := message.GetParts()[0].GetContent()
	check(t, "raw_html", string(got), err, "<p>&lt;</p><p>b</p>")
}

func TestAttachmentContent(t *testing.T) {
	for _, c := range []struct{ format, extension, value, want string }{
		{"csv", "", `[{"z": 12345678901234567890, "a": 1.10}, {"a": null, "n": {"k":[1]}, "z": "x,\"y\"\r\n"}]`,
			"z,a,n\n12345678901234567890,1.10,\n\"x,\"\"y\"\"\r\n\",,\"{\"\"k\"\":[1]}\"\n"},
		{"csv", "", `[["=1+1", "+49", "-1+2", "@a", "\tb", " =c", -5, "-5.20", "a=b"]]`, "'=1+1,'+49,'-1+2,'@a,\"'\tb\",' =c,-5,-5.20,a=b\n"},
		{"", ".csv", `[{"=h": ""}, {"=h": "a"}]`, "'=h\n\"\"\na\n"},
		{"csv", "", `[]`, ""},
		{"csv", "", `[["Köln"]]`, "\uFEFFKöln\n"},
		{"", ".csv", `"Köln"`, "\uFEFFKöln"},
		{"", ".csv", `"\uFEFFKöln"`, "\uFEFFKöln"},
		{"bytes", ".csv", `"Köln"`, "Köln"},
		{"csv", "", `[{"a": 1}, [2]]`, "!row 2"},
		{"csv", "", `[1]`, "!row 1"},
		{"csv", "", `"a,b"`, "!format: text"},
		{"json", "", `"a"`, "\"a\"\n"},
		{"", "", `{"n":1.10}`, "{\"n\":1.10}\n"},
		{"", ".csv", `"a,b"`, "a,b"},
		{"", "", `{"$bytes": "AP8="}`, "\x00\xff"},
		{"text", "", `{"$bytes": "AP8="}`, "!format: bytes"},
		{"bytes", "", `1`, "!type number"},
		{"json", "", `null`, "!null"},
	} {
		got, _, err := encode(value.MustParse(c.value), c.format, c.extension)
		check(t, c.value, string(got), err, c.want)
	}
}

func TestBadSettings(t *testing.T) {
	t.Setenv("WHO", "nobody")
	for settings, want := range map[string]string{
		`{"from": "gale", "to": "a@x.test", "text": "a"}`:              `from: "gale" is not an address`,
		`{"from": "g@x.test", "to": ["a@x.test", "b"], "text": "a"}`:   `to.1: "b"`,
		`{"from": "g@x.test", "to": "${WHO}", "text": "a"}`:            `to: "nobody"`,
		`{"from": "g@x.test", "text": "a"}`:                            "to: is required",
		`{"from": "g@x.test", "to": "a@x.test"}`:                       "would be empty",
		`{"from": "g@x.test", "bcc": "a@x.test", "attachments": [{}]}`: "attachments.0.name",
	} {
		if _, problems := setting.Decode(value.MustParse(settings), new(Config), setting.Options{Env: os.LookupEnv}); !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s: got %q, want %q", settings, problems, want)
		}
	}
	unexpanded := value.MustParse(`{"from": "${A}", "to": ["${B}"], "cc": "${C}", "text": "a"}`)
	if _, problems := setting.Decode(unexpanded, new(Config), setting.Options{}); len(problems) > 0 {
		t.Errorf("unexpanded variables are reported: %v", problems)
	}
}
