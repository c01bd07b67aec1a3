//go:build unix

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPageExamples(t *testing.T) {
	for _, name := range []string{"tutorial.md", "recipes.md", "scripting.md", "calls.md", "languages.md", "storm.md"} {
		t.Run(name, func(t *testing.T) { runExamples(t, "../docs/"+name) })
	}
}

// In the page, a block that begins with a comment naming a file is that file, and so is one with a
// name after its language. In a console block each command is run, and must print the lines below it, where …
// stands for anything. One that ends in & is left running.
func runExamples(t *testing.T, path string) {
	page, err := os.ReadFile(path)
	check(t, err)
	s, commands := newPythonSite(t), 0
	fileName := regexp.MustCompile(`^(?:#|//) (\S+\.(?:yaml|js|ts|py))\n`)
	for _, block := range regexp.MustCompile("(?s)```(\\w+) ?(\\S*)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		language, title, text := block[1], block[2], block[3]
		if name := fileName.FindStringSubmatch(text); name != nil {
			title = name[1]
		}
		if title != "" {
			s.write(title, text)
		} else if slices.Contains([]string{"yaml", "js", "ts", "python"}, language) {
			t.Errorf("an example that nothing runs:\n%s", text)
		}
		if language != "console" {
			continue
		}
		for _, step := range strings.Split("\n"+strings.TrimSuffix(text, "\n"), "\n$ ")[1:] {
			line, want, _ := strings.Cut(step+"\n", "\n")
			line, isGale := strings.CutPrefix(line, "gale ")
			if !isGale {
				command := exec.Command("sh", "-c", line)
				command.Dir = s.dir
				check(t, command.Run())
				continue
			}
			line, sorted := strings.CutSuffix(line, " | sort")
			line, background := strings.CutSuffix(line, " &")
			p := s.start(strings.Fields(line)...)
			if commands++; background {
				p.logged("INFO (running|joined|serving NATS)")
				continue
			}
			<-p.exited
			got := p.stdout.String()
			if sorted {
				got = strings.Join(slices.Sorted(strings.Lines(got)), "")
			}
			wantMatch(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*")+"$", got)
		}
	}
	if commands == 0 {
		t.Error("no command was found")
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	reference, _ := filepath.Glob("../docs/reference/*.md")
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for _, page := range slices.Concat(pages, reference, []string{"../README.md", "../CHANGELOG.md"}) {
		text, err := os.ReadFile(page)
		check(t, err)
		for _, m := range link.FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil || m[2] != "" && !slices.Contains(anchors(t, target), m[2]) {
				t.Errorf("%s: the link %s leads nowhere", page, m[0][1:])
			}
		}
	}
}

// anchors returns the headings of a page as links name them.
func anchors(t *testing.T, page string) (all []string) {
	text, err := os.ReadFile(page)
	check(t, err)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(string(text), -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}
