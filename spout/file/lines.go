package file

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/galestream/gale/topology"
)

// record is the text of one line or row, valid until its buffer is fed again.
type record struct {
	raw []byte
	// line is the number of its first line, and breaks how many more it has.
	line, breaks int
	// sum is the hash of its text, with LF for each line break.
	sum topology.ID
	// aside marks an empty value, on which the ids of other records do not depend.
	aside bool
	// lost, if set, says why raw is not all that the input had.
	lost error
	// doubt, if set, is a fault of the whole input, unless the record was
	// acknowledged before.
	doubt error
}

// recordFormat cuts input into records and decodes them.
type recordFormat interface {
	// cut takes the next record from in. If there is none yet, raw is nil. With
	// last, no more input will come, so it must not wait for any. An error is a
	// fault of the whole input, at the line that in has reached.
	cut(in *buffer, last bool) (record, error)
	// overflow is called when in is full and cut finds no record in it. It returns
	// how to find the end of the record that has begun. An error is as for cut.
	overflow(in *buffer) (endFinder, error)
	// appendFields appends a record's fields as a JSON object, for [value.Indexed]. With
	// an error, they are those of its dead letter.
	appendFields(dst, raw []byte) ([]byte, error)
}

var (
	errNotUTF8  = errors.New("the text is not UTF-8; set encoding (such as windows-1252), or save the file as UTF-8")
	errDocument = errors.New("this is JSON spread over several lines, and the spout reads JSON Lines, one value a line; " +
		"convert it with `jq -c .`, or with `jq -c '.[]'` for a tuple from each element of an array")
	errArray = errors.New("this is an array of objects, which as JSON Lines would be one tuple; " +
		"convert it with `jq -c '.[]'` for a tuple from each element, or set whole_arrays: true")
	errTable = errors.New("this is not JSON, and the file is named like a table; set format: csv")
	errNUL   = errors.New("the text is full of NUL bytes; if the file is UTF-16, set encoding: utf-16le, and for binary data use format: bytes")
)

var (
	arrayOfObjects = regexp.MustCompile(`^\s*\[\s*\{`)
	tableName      = regexp.MustCompile(`(?i)\.[ct]sv(\.gz|\.zst)?$`)
)

// lines is the formats that have one record a line.
type lines struct {
	format      topology.Format
	wholeArrays bool
	// namedTable says that the file ends in .csv or .tsv.
	namedTable bool
	begun      bool
}

func (l *lines) cut(in *buffer, _ bool) (record, error) {
	for {
		line, ok := in.firstLine()
		if !ok {
			return record{}, nil
		}
		size := len(line)
		if !in.verbatim {
			line = bytes.TrimPrefix(line, byteOrderMark) // where files were joined
		}
		if len(line) == 0 || !in.verbatim && isBlank(line) {
			in.take(size, 1)
			continue
		}
		if !l.begun && l.format == topology.FormatJSON {
			if startsDocument(in.lines(), line) {
				return record{}, errDocument
			} else if !l.wholeArrays && arrayOfObjects.Match(line) {
				return record{}, errArray
			} else if l.namedTable && !jsontext.Value(line).IsValid() {
				return record{}, errTable
			}
		}
		l.begun = true
		r := record{raw: line, line: in.line}
		in.take(size, 1)
		return r, nil
	}
}

func (l *lines) overflow(in *buffer) (endFinder, error) {
	if !l.begun && l.format == topology.FormatJSON && !l.wholeArrays && arrayOfObjects.Match(in.all()) {
		return nil, errArray
	}
	l.begun = true
	return endOfLine, nil
}

func (l *lines) appendFields(dst, raw []byte) ([]byte, error) {
	dst, err := l.format.AppendIndexed(append(dst, `{"body":`...), len(dst), raw)
	switch {
	case err != nil && !utf8.Valid(raw):
		err = errNotUTF8
	case (err != nil || l.format == topology.FormatText) && 3*bytes.Count(raw, []byte{0}) >= len(raw):
		err = errNUL
	}
	return append(dst, '}'), err
}

func isBlank(text []byte) bool {
	for _, c := range text {
		if c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// startsDocument reports whether text, which begins with the line first, is a
// JSON value over several lines, as against JSON Lines whose first is broken.
func startsDocument(text, first []byte) bool {
	if bare := string(bytes.TrimSpace(first)); bare == "{" || bare == "[" {
		return true
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := decoder.ReadValue()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		// A line that is cut short can take the next as its missing part, but not two.
		return len(bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' })) > 2
	}
	return err == nil && decoder.InputOffset() > int64(len(first))
}
