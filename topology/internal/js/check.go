// Package js runs JavaScript on goja, within limits.
package js

import (
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

// Check says why a script, which begins at that line of a file, cannot run.
func Check(file string, line int, source string) error {
	_, err := goja.Parse(file, strings.Repeat("\n", line-1)+source, parser.WithDisableSourceMaps)
	return err
}
