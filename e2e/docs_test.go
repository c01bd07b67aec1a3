//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// In the page, a block that begins with a comment naming a file is that file. In a
// console block each command is run, and must print the lines below it, where …
// stands for anything. One that ends in & is left running.
func TestScriptingPageExamples(t *testing.T) {
	page, err := os.ReadFile("../docs/scripting.md")
	check(t, err)
	s, commands := newSite(t), 0
	fileName := regexp.MustCompile(`^(?:#|//) (\S+\.(?:yaml|js))\n`)
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if name := fileName.FindStringSubmatch(block[2]); name != nil {
			s.write(name[1], block[2])
		} else if block[1] == "yaml" || block[1] == "js" {
			t.Errorf("an example that nothing runs:\n%s", block[2])
		}
		if block[1] != "console" {
			continue
		}
		for _, step := range strings.Split(block[2], "$ gale ")[1:] {
			line, want, _ := strings.Cut(step, "\n")
			line, background := strings.CutSuffix(line, " &")
			p := s.start(strings.Fields(line)...)
			if commands++; background {
				p.logged("INFO running")
				continue
			}
			<-p.exited
			wantMatch(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*")+"$", p.stdout.String())
		}
	}
	if commands < 5 {
		t.Errorf("only %d commands were found", commands)
	}
}
