//go:build linux

package wide

import (
	"bufio"
	"os"
	"os/exec"

	"github.com/go-json-experiment/json/jsontext"
)

// The program is cat, which costs little, so that these time Gale's side.
func shellTrials() []trial {
	throughCat := func(r *run) {
		cat := exec.Command("cat")
		cat.Stdin = bufio.NewReader(must(os.Open(r.path("input"))))
		lines := bufio.NewScanner(must(cat.StdoutPipe()))
		check(cat.Start())
		for lines.Scan() {
			if jsontext.Value(lines.Bytes()).IsValid(lenient) {
				r.writeLine(lines.Bytes())
			}
		}
		check(cat.Wait())
	}
	return []trial{
		{name: "shell spout: jsonl", spout: `{type: shell, protocol: jsonl, command: [cat, "<dir>/input"]}`, out: "inputs: [in]", floor: throughCat},
		{name: "shell bolt: jsonl", bolts: "it: {type: shell, protocol: jsonl, command: [cat], inputs: [in]}", out: `inputs: [it], value: "{{ .body }}"`, floor: throughCat},
	}
}
