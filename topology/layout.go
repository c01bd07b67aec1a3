package topology

import "github.com/galestream/gale/topology/internal/yamlfile"

// Layout says where the scalars and comments of a file's text are, for a program that
// changes some and keeps the rest byte for byte.
type Layout = yamlfile.Layout

// Scalar is one of those.
type Scalar = yamlfile.Scalar

// ReadLayout takes text with line feeds and no byte order mark. Its error is [Errors].
func ReadLayout(file, text string) (Layout, error) {
	layout, problems := yamlfile.ReadLayout(text)
	return layout, syntaxErrors(file, problems)
}
