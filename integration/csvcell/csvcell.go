// Package csvcell writes CSV in which text stays text when a spreadsheet opens it.
package csvcell

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/galestream/gale/topology/value"
)

var (
	formula        = regexp.MustCompile(`^([\t\r]|[\s\p{Z}]*[=+\-@＝＋－＠])`)
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
)

// Of returns a value's cell. It puts an apostrophe before text that a spreadsheet would run.
func Of(v value.Value) string {
	text, isText := v.Text()
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case v.IsNull():
		return ""
	case !isText:
		return v.JSON()
	case !unicode.IsLetter(first) && !unicode.IsDigit(first) && formula.MatchString(text) && !negativeNumber.MatchString(text):
		return "'" + text
	}
	return text
}

// AppendRow appends one row, without a line break. It quotes the cells that a reader could split, also at a semicolon or a tab.
func AppendRow(dst []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		// A reader would skip a row that is an empty line.
		if strings.ContainsAny(cell, "\",;\t\r\n") || strings.HasPrefix(cell, " ") || cell == "" && len(cells) == 1 {
			dst = append(append(append(dst, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
		} else {
			dst = append(dst, cell...)
		}
	}
	return dst
}
