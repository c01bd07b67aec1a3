package console_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/console"
)

const small = "name: t\nspouts:\n  a: {type: start} # once\n"

func TestEditingNeedsNoFleetAndMakesNoDataFolder(t *testing.T) {
	s := newSite(t)
	wantJSON(t, s.json("file?file=t.yaml", nil), `{"text":"","revision":""}`)
	saved := s.json("file", draft(small, "revision", ""))
	wantJSON(t, saved, s.ask(200, "file?file=t.yaml", nil))
	wantMatch(t, s.json("schema", nil), `"rabbitmq"`)
	wantJSON(t, s.json("topologies", nil), `[]`)
	wantJSON(t, s.json("workers", nil), `[]`)
	wantJSON(t, s.json("difference", draft(small)), `{"changes":["+ spout a (start)"],"orphans":[]}`)
	wantMatch(t, s.ask(http.StatusServiceUnavailable, "submit", draft(small)), `start a worker with 'gale worker --data `)
	if entries, _ := os.ReadDir(s.dir); len(entries) != 1 || s.onDisk("t.yaml") != small {
		t.Errorf("the folder has %v", entries)
	}
}

func TestSavingKeepsAChangeMadeMeanwhile(t *testing.T) {
	s := newSite(t)
	s.write("t.yaml", small)
	s.ask(http.StatusConflict, "file", draft("name: new\n", "revision", ""))
	_, revision := s.open()
	s.write("t.yaml", small+"# mine\n")
	s.ask(http.StatusConflict, "file", draft("name: new\n", "revision", revision))
	_, revision = s.open()
	wantMatch(t, s.ask(http.StatusUnprocessableEntity, "file", draft("name: [\n", "revision", revision)), "invalid YAML")
	wantMatch(t, s.onDisk("t.yaml"), "# mine")
	s.json("file", draft("name: t\nspuots: {}\n", "revision", revision))
	s.open() // although nothing in it marks a topology
}

func TestSavingKeepsTheFilesForm(t *testing.T) {
	s := newSite(t)
	crlf := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	target := filepath.Join(s.dir, "real.txt")
	check(t, os.Symlink("real.txt", filepath.Join(s.dir, "t.yaml")))
	for _, form := range []func(string) string{crlf, utf16} {
		s.write("real.txt", form(small))
		check(t, os.Chmod(target, 0o664))
		text, revision := s.open()
		s.json("file", draft(text+"# more\n", "revision", revision))
		info, err := os.Stat(target)
		if check(t, err); text != small || s.onDisk("real.txt") != form(small+"# more\n") || info.Mode() != 0o664 {
			t.Errorf("read %q, and saved %q as %v", text, s.onDisk("real.txt"), info.Mode())
		}
	}
	const mixed = "name: t\r\n# a\n# b\r"
	s.write("real.txt", mixed)
	text, revision := s.open()
	if s.json("file", draft(text, "revision", revision)); s.onDisk("real.txt") != mixed {
		t.Errorf("an unchanged text became %q", s.onDisk("real.txt"))
	}
}

func TestOnlyTopologiesAndTheirScriptsAreOpened(t *testing.T) {
	s := newSite(t)
	s.write("t.yaml", "name: t\nbolts:\n  a: {type: script, script_file: a.js}\n  b: {type: script, script_file: .env}\n")
	for name, text := range map[string]string{
		"compose.yaml": "services: {db: {password: " + marker + "}}", ".env": marker, "b.js": "", "t_test.yaml": "cases: []\n",
		"a.js": "const u = 'amqp://u:" + marker + "@host'\n",
	} {
		s.write(name, text)
	}
	wantJSON(t, s.json("session", nil).Get("files"), `["t.yaml"]`)
	for _, name := range []string{"compose.yaml", ".env", "t_test.yaml", "../t.yaml", "sub/t.yaml", filepath.Join(s.dir, "t.yaml"), "", "new.txt"} {
		s.ask(http.StatusForbidden, "file?file="+url.QueryEscape(name), nil)
		s.ask(http.StatusForbidden, "file", object{"file": name, "text": small})
	}
	for _, script := range []string{"b.js", ".env", "../a.js"} {
		s.ask(http.StatusForbidden, "file?file=t.yaml&script="+script, nil)
	}
	script := s.json("file?file=t.yaml&script=a.js", nil)
	s.json("file", draft(script.Get("text").Plain()+"// more\n", "script", "a.js", "revision", script.Get("revision")))
	wantMatch(t, s.onDisk("a.js"), "u:"+marker+"@host'\n// more")
}

func TestANamedFileIsTheOnlyOne(t *testing.T) {
	s := newSite(t, func(c *console.Config) { c.File = filepath.Join(c.Dir, "named.yaml") })
	s.write("t.yaml", small)
	s.ask(http.StatusForbidden, "file?file=t.yaml", nil)
	s.json("file", object{"file": s.json("session", nil).Get("file"), "text": small})
	wantMatch(t, s.onDisk("named.yaml"), "once")
}

func TestCheckGivesPathsAndStreamsOfADraft(t *testing.T) {
	s := newSite(t)
	got := s.json("check", draft(`name: t
spouts:
  in: {type: file}
bolts:
  route:
    type: filter
    inputs: [in]
    routes:
      - {stream: email, when: ".body | ("}
      - {when: .x}
      - {stream: sms}
  both: {type: email, inputs: [route.email, in], join: true}
  what: {type: nonsense}
`))
	const failures = `{"name":"error","fields":["tuple","component","reason"]}`
	wantJSON(t, got.Get("streams"), `{
		"in":[{"name":"default","fields":["body"]},{"name":"end","fields":["records","reason"]},`+failures+`],
		"route":[{"name":"email","fields":["body"]},{"name":"sms","fields":["body"]},`+failures+`],
		"both":[{"name":"unmatched","fields":["body","parent"]},`+failures+`]}`)
	wantMatch(t, got, `"path":\["spouts","in","path"\],"line":3`, `"path":\["bolts","route","routes","0","when"\],"line":9`, `"path":\["bolts","what","type"\]`)
	wantMatch(t, s.json("check", draft("")), `needs a name","path":\["name"\]`, `"streams":\{\}`)
	wantMatch(t, s.json("check", draft("a: 1\nb: [")), `invalid YAML.*"path":\[\],"line":2`)
	wantJSON(t, s.json("check", draft(small)).Get("problems"), `[]`)
}

func TestRenameListsWhatLiesOutsideTheFile(t *testing.T) {
	s := newSite(t)
	s.write("t_test.yaml", "cases: [{give: {a: []}}]\n")
	text := small + "bolts:\n  b: {type: jq, inputs: [{from: a, durable: true}], query: .source.a}\n"
	wantJSON(t, s.json("rename", draft(text, "from", "a", "to", "z")),
		`{"edits":[{"path":["bolts","b","query"],"value":".source.z"}],"missed":[{"path":[],"why":"the cases in t_test.yaml mention \"a\"; change them there"}]}`)
	check(t, os.Mkdir(s.data, 0o700))
	wantMatch(t, s.json("rename", draft(text, "from", "a", "to", "z")), `\["spouts","a"\],"why":"any place`, `\["bolts","b","inputs"\],"why":"the backlog`)
	wantMatch(t, s.ask(http.StatusUnprocessableEntity, "rename", draft(text, "from", "a", "to", "b")), "another spout or bolt")
}

func TestSecretsStayOnTheServer(t *testing.T) {
	s := newSite(t)
	const text = `name: t
integrations:
  mail:
    type: smtp
    url: smtp://127.0.0.1:1
    username: me
    password: |
      first-M4rker
      second-M4rker
bolts:
  out: {type: discard, parallelism: 0}
  note: {type: jq, query: '{url: "amqp://u:url-M4rker@host/"}'}
`
	s.write("t.yaml", text)
	shown, revision := s.open()
	wantMatch(t, s.json("check", draft(shown)), `"path":\["bolts","out","parallelism"\],"line":9`)
	wantMatch(t, s.json("check", draft(strings.Replace(shown, `host/"}`, `host/"`, 1))), `"path":\["bolts","note","query"\]`)
	s.ask(http.StatusUnprocessableEntity, "difference", draft(shown))
	valid := strings.Replace(shown, "parallelism: 0", "parallelism: 2", 1)
	s.json("file", draft(valid, "revision", revision))
	if want := strings.Replace(text, "parallelism: 0", "parallelism: 2", 1); s.onDisk("t.yaml") != want {
		t.Errorf("saved\n%s", s.onDisk("t.yaml"))
	}
	wantMatch(t, s.json("try", draft(valid, "component", "note", "rows", []string{"{}"}, "script", `function processRow() { return bolt.withName("out").list() }`)), "it writes")

	s.startWorker()
	s.json("submit", draft(valid))
	wantJSON(t, s.json("difference", draft(valid)).Get("changes"), `[]`)
	changed := strings.NewReplacer("first-", "other-", "url-", "other-").Replace(s.onDisk("t.yaml")) // as typed in the page
	wantJSON(t, s.json("difference", draft(changed)).Get("changes"), `["~ integration mail: password: (hidden) -> (hidden)","~ bolt note: query: (hidden) -> (hidden)"]`)
	s.json("submit", draft(changed))
	wantMatch(t, s.json("topologies/t/rollback?revision=1", nil), "password")

	s.write("t.yaml", text+"  broken: [")
	shown, _ = s.open()
	wantMatch(t, s.json("check", draft(shown)), `invalid YAML.*"line":13`)
}

func TestAnEarlierRevisionsSecretsStayOnTheServer(t *testing.T) {
	s := newSite(t)
	s.startWorker()
	const text = `name: t
integrations:
  hook: {type: http, url: "http://127.0.0.1:1/hooks/0123456789-M4rker"}
bolts:
  post: {type: http, integration: hook, query: {api_key: key-M4rker}}
`
	s.json("submit", draft(text))
	rotated := strings.ReplaceAll(text, marker, "N3w")
	wantMatch(t, s.json("difference", draft(rotated)), `url: \(hidden\)`, `query: \(hidden\)`)
	s.json("submit", draft(rotated))
	wantMatch(t, s.json("topologies/t/rollback?revision=1", nil), `url: \(hidden\)`, `query: \(hidden\)`)
}

func TestRenameListsCallsFromOtherFiles(t *testing.T) {
	s := newSite(t)
	s.write("u.yaml", "name: u\nbolts:\n  x: {type: script, script: 'bolt.withName(\"t/b\")'}\n  y: {type: script, script: 'bolt.withName(\"b\")'}\n")
	wantJSON(t, s.json("rename", draft(small+"bolts:\n  b: {type: jq, query: .}\n", "from", "b", "to", "z")).Get("missed"),
		`[{"path":[],"why":"bolt \"x\" in u.yaml calls \"t/b\"; change it there"}]`)
}

func TestCheckFindsCallsThatCanOnlyFail(t *testing.T) {
	s := newSite(t)
	const text = "name: t\nintegrations:\n  db: {type: sql, url: 'sqlite:a.db'}\nbolts:\n  q: {type: jq, query: ., title: The Q}\n  s:\n    type: script\n    script: |\n      function processRow(n, row) {\n        CODE\n      }\n"
	for code, want := range map[string]string{
		`bolt.withName("q"); bolt.withName("The Q"); bolt.withName("t/q").sourceIntegration("db") // bolt.withName("gone")`: "",
		`bolt.withName("far/x").rowLimit(1).sourceIntegration("theirs"); bolt.withName(row.b).sourceIntegration("any")`:     "",
		`const b = bolt.withName("far/x"); b.sourceIntegration("theirs")`:                                                   "",
		`bolt.withName("Old Q").list()`: "calls .*Old Q",
		`bolt.withName("t/gone")`:       "calls .*t/gone",
		`bolt.withName("far/x"); bolt.withName("q").withParameter("a", 1).sourceIntegration("gone")`: "asks for .*gone",
		`const b = bolt.withName("q"); b.sourceIntegration("gone")`:                                  "asks for .*gone",
	} {
		got := s.json("check", draft(strings.Replace(text, "CODE", code, 1))).Get("problems")
		if want == "" {
			wantJSON(t, got, `[]`)
		} else {
			wantMatch(t, got, `^\[\{[^{]*line 2 of its script `+want+`[^{]*"path":\["bolts","s","script"\],"line":8\}\]$`)
		}
	}
}

func TestUnchangedLinesKeepTheirEnds(t *testing.T) {
	s := newSite(t)
	for old, want := range map[string]string{
		"name: t\r\n# a\n# b\r# c\n":            "name: t\r\n# new\r\n# a\n# b\r# c\n",
		"name: t\n#\r\n# a\r\n#\n# b\n#\r\n# c": "name: u\n# a\r\n#\n# b\n#\r\n# d",
		"name: t\n# was\r\n# b\n":               "name: t\n# is\r\n# b\n",
		"name: t\n# a\r\n# b\n":                 "name: t\n# b\n# a\r\n",
		"name: t\n# a\r# b\n\n# c\n":            "name: t\n# a\r\r\n# c\n",
	} {
		s.write("t.yaml", old+"\nbolts: {}")
		_, revision := s.open()
		want += "\nbolts: {}"
		if s.json("file", draft(want, "revision", revision)); s.onDisk("t.yaml") != want {
			t.Errorf("%q became %q, want %q", old, s.onDisk("t.yaml"), want)
		}
	}
}
