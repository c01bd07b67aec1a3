package topology_test

import (
	"os"
	"testing"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/testrun"
)

// scripted returns a topology that takes the numbers 1 to 3 through a script, into the file out.
func scripted(settings string) string {
	return `spouts: {begin: {type: start}}
bolts:
  numbers: {type: jq, inputs: [begin], query: "{n: (1, 2, 3)}"}
  out: {type: file, inputs: [s], path: out}
  s:
    type: script
    inputs: [{from: numbers, grouping: global}]
    ` + settings + "\n"
}

func TestTypeScriptWithImports(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	s.Write("node_modules/tax/package.json", `{"name": "tax", "main": "main.js"}`)
	s.Write("node_modules/tax/main.js", `exports.rate = process.env.NODE_ENV == "production" && typeof process == "undefined" ? 10 : 0; exports.form = "${NAME}"`)
	s.Write("code/limits.json", "\uFEFF{\"most\": 2}\r\n")
	s.Write("code/check.ts", "\uFEFFimport limits from './limits.json'\r\n\r\nexport function tick(n: number): number {\r\n  if (n > limits.most) throw new Error('too large')\r\n  return n\r\n}\r\n")
	s.Write("code/main.ts", `import {rate} from 'tax'
import {tick as checked} from './check'
interface Row { n: number }
export function processRow(_: number, row: Row, ctx: Gale.Context<number>) {
  const {state} = ctx
  state.set((state.get() ?? 0) + checked(row.n) * rate)
  return {sum: state.get()}
}
function process(rows: object[]) { return rows.map(row => ({...row, named: Object.keys({process})[0]})) }
`)
	plan, err := s.Compile(scripted("script_file: code/main.ts"))
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"code", "node_modules"} { // a worker has no copy
		if err := os.RemoveAll(s.Path(dir)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := s.Worker().Run(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	s.WantLines("out", `{"sum":10,"named":"process"}`, `{"sum":30,"named":"process"}`)
	s.WantDead(`"n":3.* code/check.ts:4: Error: too large`)
}

func TestAScriptInTheFileImports(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	s.Write("twice.js", "export default n => 2 * n")
	s.Run(scripted(`script: |
      import twice from "./twice.js"
      function processRow(_, row) {
        if (row.n == 2) throw new Error("no")
        return {n: twice(row.n)}
      }`))
	s.WantLines("out", `{"n":2}`, `{"n":6}`)
	s.WantDead(`t.yaml:12: Error: no`)
}

func TestAScriptMayExportAnotherFilesFunction(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	s.Write("shared.js", "export const negate = (_, row) => ({n: -row.n})")
	s.Write("main.js", `export {negate as processRow} from "./shared.js"`)
	s.Run(scripted("script_file: main.js"))
	s.WantLines("out", `{"n":-1}`, `{"n":-2}`, `{"n":-3}`)
}

func TestMistakesInModulesNameTheirFileAndLine(t *testing.T) {
	s := testrun.New(t, cmd.Builtins())
	s.Write("broken.ts", "\n\nexport const x: = 1")
	s.Write("timers.js", "\nexport function wait(context) { context.timers.clear('a') }")
	for code, want := range map[string]string{
		"\nimport fs from 'fs'\nfs.x()":                                              `main.ts:2: Could not resolve "fs".*none of Node's own`,
		"import {x} from './broken'\nx()":                                            `broken.ts:3: Unexpected "="`,
		"import {y} from './timers.js'\ny()":                                         `main.ts:1: No matching export`,
		"export function other() {}":                                                 `main.ts:1: it defines neither processRow`,
		"function processRow() {\n  return {\n":                                      `main.ts:3: `,
		"\n\nconst processRow = (_: any) => ({a: '${X}'})":                           `main.ts:3: .*use backticks`,
		"import {wait} from './timers.js'\nfunction processRow(_, r, c) { wait(c) }": `context.timers at timers.js:2`,
	} {
		s.Write("main.ts", code)
		s.WantInvalid(scripted("script_file: main.ts"), want)
	}
}

func TestAFluxFileIsRecognised(t *testing.T) {
	testrun.New(t, cmd.Builtins()).WantInvalid("spouts:\n  - {id: s, className: org.example.Spout}\nstreams: []\n", `Flux file.*docs/storm.md`)
}
