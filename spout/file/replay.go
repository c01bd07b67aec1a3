package file

import (
	"bytes"
	"cmp"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Redecode implements topology.Redecoder. It applies the present settings to a line
// or row that earlier ones could not read.
func (c Config) Redecode(fields value.Value) (value.Value, error) {
	raw, err := c.textOfDeadLetter(fields)
	if err != nil {
		return fields, err
	}
	var format recordFormat = &lines{format: c.Format}
	if c.Format == FormatCSV {
		if format, err = c.tableOfDeadLetter(fields); err != nil {
			return fields, err
		}
	}
	text, err := format.appendFields(nil, raw)
	if err != nil {
		return fields, err
	}
	if len(text) > topology.MaxTupleBytes {
		return fields, errTooLarge
	}
	if path, has := fields.Lookup("path"); has {
		return value.Indexed(string(text)).With("path", path), nil
	}
	return value.Indexed(string(text)), nil
}

func (c Config) textOfDeadLetter(fields value.Value) ([]byte, error) {
	raw, ok := fields.Get("body").Bytes()
	switch {
	case fields.Has("partial"):
		return nil, errPartial
	case !ok:
		return nil, errors.New("the dead letter holds no raw line")
	}
	charset, err := c.charset()
	if err != nil || charset == nil || utf8.Valid(raw) {
		return raw, err
	}
	if raw, _, err = transform.Bytes(charset, raw); err == nil && bytes.ContainsRune(raw, utf8.RuneError) {
		err = errNoCharacter
	}
	return raw, err
}

// tableOfDeadLetter returns the table that a failed row came from. The settings
// override the header and the separator that the dead letter holds.
func (c Config) tableOfDeadLetter(fields value.Value) (*table, error) {
	header, hasHeader := fields.Get("header").Bytes()
	separator, _ := fields.Get("separator").Text()
	if separator = cmp.Or(c.separator(), separator); separator == "" || !hasHeader && len(c.Header) == 0 {
		return nil, errors.New("the line was not read as CSV, so its header is unknown; run the file again, or set header and separator")
	}
	t := newTable(c)
	t.atTotals = c.Totals != TotalsData // any dead letter may be of the last row
	if len(c.Header) > 0 {
		return t, t.setColumns(t.dialectOf(header, separator), c.Header)
	}
	return t, t.setHeader(header, separator)
}
