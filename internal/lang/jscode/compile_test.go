package jscode

import (
	"strings"
	"testing"
)

func TestCompile(t *testing.T) {
	for source, want := range map[string]string{
		"function process(rows) {}\nthrow 1":       "",
		"const processRow = () => null":            "",
		"var a, {process} = {process() {}}":        "",
		"globalThis.process = rows => rows":        "",
		"async function processRow() {}":           "",
		"function processrow() {}":                 "a.yaml:10: it defines neither",
		"function f() { function process() {} }":   "defines neither",
		"function process() {\n\n  return 1 +* 2}": "a.yaml:12: SyntaxError: Unexpected token *",
		"function process() {}\nlet a\nlet a":      "a.yaml:12: SyntaxError",
	} {
		if _, err := Compile("a.yaml", 10, source); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}
