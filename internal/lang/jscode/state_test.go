package jscode

import "testing"

func TestContextLine(t *testing.T) {
	for source, want := range map[string]int{
		"function processRow(n, row, context) {\n context.state.get() }":            2,
		"function processRow(n, row, c) { return {key: c?.state.key} }":             1,
		"const processRow = (n, row, c) => c['state']":                              1,
		"globalThis.processRow = function (n, row, c) { f(c.state) }":               1,
		"function processRow(n, row, {state}) {}":                                   1,
		"function processRow(n, row, {emit, state: s} = {}) {}":                     1,
		"function processRow(n, row, c) {\n\n const {state} = c }":                  3,
		"function processRow(n, row, c) { let s; ({state: s} = c) }":                1,
		"function tick(c) { [1].map(() => c.state) }":                               1,
		"function process(rows, c) { c.state }":                                     1,
		"function helper(context) { return context.state }":                         1,
		"function helper(x) { x.state.set(1) }":                                     1,
		"function helper({state}) { return state.get() }":                           1,
		"class A { f() { return this.ctx.state.of(1) } }":                           1,
		"function processRow(n, row, c) { const d = c; d.state.delete() }":          1,
		"function processRow(n, row) { return [row.state, row.body.state] }":        0,
		"function processRow(n, r) { r.state.keys(); r.body.state.keys() }":         0,
		"function processRow(n, {state}) { state.keys() }":                          0,
		"function processRow(n, row, c) { const {state} = row }":                    0,
		"function processRow(n, row, c) { c.source.a.state.keys() }":                0,
		"function processRow(n, row, c) { row.items.map(c => c.state) }":            0,
		"function processRow(n, context) { return context.state }":                  0,
		"function process(rows) { rows.map(row => row.state.keys()) }":              0,
		"function helper(cache) { cache.state.set(1, cache.state.get(1)) }":         0,
		"function helper({state}) { return state.toUpperCase() }":                   0,
		"function processRow() { return {text: 'context.state'} } // context.state": 0,
	} {
		if got := ContextLine(source, State); got != want {
			t.Errorf("%s: got line %d, want %d", source, got, want)
		}
	}
}
