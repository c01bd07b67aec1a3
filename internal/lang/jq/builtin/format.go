package builtin

import (
	"encoding/base64"
	"strings"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

// format makes format(name), which @name calls.
func format(original *data.Original) Func1 {
	return func(r *data.Run, in, arg data.Value) data.Value {
		if err := data.CheckWhole(r, in); err != nil {
			return r.Fail(err)
		}
		name, _ := arg.Text(r)
		switch name {
		case "csv":
			return row(r, in, ',', `"`, &csvEscapes)
		case "tsv":
			return row(r, in, '\t', "", &tsvEscapes)
		case "html", "uri", "base64", "base64d":
			if in = ToString(r, in); in.Absent() {
				return in
			}
			text, _ := in.Text(r)
			return recode(r, text, name)
		}
		return original.Apply(r, in, arg)
	}
}

func recode(r *data.Run, text, name string) data.Value {
	switch name {
	case "html":
		return r.KeepText(htmlEscapes.append(r.Scratch(), text))
	case "uri":
		return r.KeepText(uriEscapes.append(r.Scratch(), text))
	case "base64":
		return r.KeepText(base64.StdEncoding.AppendEncode(r.Scratch(), []byte(text)))
	}
	text, _, _ = strings.Cut(text, "=")
	decoded, err := base64.RawStdEncoding.AppendDecode(r.Scratch(), []byte(text))
	if err != nil {
		return data.Refused
	}
	return r.KeepText(decoded)
}

// escapes has the replacement of each byte that needs one.
type escapes [256]string

var (
	csvEscapes  = escapes{'"': `""`, 0: `\0`}
	tsvEscapes  = escapes{'\t': `\t`, '\r': `\r`, '\n': `\n`, '\\': `\\`, 0: `\0`}
	htmlEscapes = escapes{'<': "&lt;", '>': "&gt;", '&': "&amp;", '\'': "&apos;", '"': "&quot;"}
	uriEscapes  = func() (all escapes) {
		const hex, unreserved = "0123456789ABCDEF", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
		for b := range all {
			if strings.IndexByte(unreserved, byte(b)) < 0 {
				all[b] = string([]byte{'%', hex[b>>4], hex[b&15]})
			}
		}
		return all
	}()
)

func (e *escapes) append(dst []byte, text string) []byte {
	start := 0
	for i := range len(text) {
		if replacement := e[text[i]]; replacement != "" {
			dst, start = append(append(dst, text[start:i]...), replacement...), i+1
		}
	}
	return append(dst, text[start:]...)
}

// row writes an array of scalars as a line of a table.
func row(r *data.Run, in data.Value, separator byte, quote string, e *escapes) data.Value {
	if in.Kind() != value.KindArray {
		return data.Refused
	}
	line := r.Scratch()
	for i, cell := range in.Elements(r) {
		if i > 0 {
			line = append(line, separator)
		}
		switch text, isText := cell.Text(r); {
		case cell.Kind() >= value.KindArray:
			return data.Refused
		case isText:
			line = append(e.append(append(line, quote...), text), quote...)
		case !cell.IsNull():
			line = data.AppendScalar(r, line, cell)
		}
	}
	return r.KeepText(line)
}
