package rename

import (
	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// language is how a setting's text is read.
type language int

const (
	plain language = iota
	jq
	template
	jsExpression
	script
)

func (l language) isJS() bool { return l == jsExpression || l == script }

// reading is what the parser of a language finds in a text.
type reading struct {
	parses     bool
	references []expr.Reference
	// chains and callees are only found in JavaScript.
	chains   []jscode.Chain
	callees  []string
	computed bool
}

func (l language) read(text string) (r reading) {
	source := value.String(text)
	switch l {
	case script:
		_, err := goja.Parse("", text, parser.WithDisableSourceMaps)
		r = reading{parses: err == nil, references: expr.ScriptReferences(text), chains: jscode.ScriptRowChains(text)}
		r.callees, r.computed = jscode.Callees(text)
		return r
	case jsExpression:
		source, r.chains = value.Object(value.Field("js", source)), jscode.ExpressionChains(text)
	case jq:
		source = value.Object(value.Field("jq", source))
	}
	var v expr.Value
	r.parses = v.DecodeSetting(source, nil) == nil
	r.references = v.References()
	return r
}

// parent returns the reference that reads a parent's event.
func (r reading) parent(name string) (expr.Reference, bool) {
	for _, reference := range r.references {
		if reference.Parent == name && !reference.Own {
			return reference, true
		}
	}
	return expr.Reference{}, false
}

// depth returns how many members lie before name in a chain from the row or the
// context, or -1.
func (r reading) depth(name string) (root string, depth int) {
	for _, chain := range r.chains {
		for i, member := range chain.Members {
			if member == name {
				return chain.Root, i
			}
		}
	}
	return "", -1
}
