package jscode

import "testing"

// The scripts that must not be lent their context are tested by what they then see, in package script.
func TestOnlyReadsKnowsTheCommonForms(t *testing.T) {
	for function, want := range map[string]bool{
		`(n, row) => row`: true,
		`function (n, row, context) { context.emit("a", {context: row.context}) }`: true,
		`(n, row, c) => ({...row, id: c?.id, ids: row.all.map(x => x.id)})`:        true,
		`(n, row, context) => context.state.get().n`:                               true,
		`(n, row, context) => context.state`:                                       false,
		`(n, row, context) => context.state.valueOf()`:                             false,
		`(n, row, context) => context`:                                             false,
		`(n, row, context) => context["id"]`:                                       false,
		`(n, row, context) => context.other`:                                       false,
		`(n, row, context) => \u0063ontext`:                                        false,
		`async (n, row, context) => context.id`:                                    false,
		`function* (n, row, context) { yield context.id }`:                         false,
		`({method(n, row, context) {}}).method`:                                    false,
		`new Proxy(() => {}, {})`:                                                  false,
	} {
		if got := OnlyReads(function, 2, []string{"emit", "id", "state.get"}); got != want {
			t.Errorf("%s: got %t", function, got)
		}
	}
}
