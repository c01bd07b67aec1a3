package http

import (
	"bytes"
	"encoding/base64"
	"errors"
	"iter"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	opening = `{"body":`
	// messageOverhead is about what a message takes beside its text, here and in
	// the queue.
	messageOverhead = 192
)

var traceHeader = http.CanonicalHeaderKey(topology.TraceHeader)

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// makeMessages returns all of a request's messages, or none. It measures them
// first, since many short lines that each carry the headers can make far more
// than the body's size.
func makeMessages(r *http.Request, config *Config, body []byte, lease *lease) ([]topology.Message, *refusal) {
	format := config.Format
	if format == FormatForm { // the body is JSON by now
		format = topology.FormatJSON
	}
	closing, no := envelope(r, config.KeepCredentials)
	if no != nil {
		return nil, no
	}
	if format != topology.FormatBytes {
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	}
	parts := whole(body)
	if format == topology.FormatJSON && !isDocument(body) {
		parts = lines(body)
	}

	var count, size int64
	for line, part := range parts {
		n := len(opening) + encodedSize(format, part) + len(closing)
		if n > topology.MaxTupleBytes {
			return nil, refuse(http.StatusRequestEntityTooLarge, "with its headers, the message is above the limit of %s for a tuple",
				humanize.IBytes(topology.MaxTupleBytes)).at(line)
		}
		count, size = count+1, size+int64(n)
		if size+count*messageOverhead > lease.tupleBytes {
			return nil, refuse(http.StatusRequestEntityTooLarge, "each line becomes a tuple with the request's headers, and these pass the limit of %s; send at most %d such lines a request",
				humanize.IBytes(uint64(lease.tupleBytes)), count-1)
		}
	}
	if count == 0 {
		return nil, refuse(http.StatusBadRequest, "the body is empty; send one JSON value, or JSON Lines")
	}
	if no := lease.takeForTuples(r.Context(), size+count*messageOverhead); no != nil {
		return nil, no
	}

	messages := make([]topology.Message, 0, count)
	var text strings.Builder
	text.Grow(int(size))
	decoded, traceparent := make([]byte, 0, 1024), r.Header.Get(traceHeader)
	for line, part := range parts {
		var err error
		if decoded, err = format.Append(decoded[:0], part); err != nil {
			if line == 0 && format == topology.FormatJSON {
				line = faultyLine(part)
			}
			return nil, refuse(http.StatusBadRequest, "%v", err).at(line)
		}
		start := text.Len()
		text.WriteString(opening)
		text.Write(decoded)
		text.WriteString(closing)
		messages = append(messages, topology.Message{Fields: value.Trusted(text.String()[start:]), Traceparent: traceparent})
	}
	return messages, nil
}

// whole yields the body as one part, which has no line number.
func whole(body []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) { yield(0, body) }
}

// lines yields those that are not blank, with their numbers.
func lines(body []byte) iter.Seq2[int, []byte] {
	ending := []byte{'\n'}
	if !bytes.Contains(body, ending) {
		ending[0] = '\r'
	}
	return func(yield func(int, []byte) bool) {
		number := 0
		for line := range bytes.SplitSeq(body, ending) {
			number++
			if len(bytes.TrimSpace(line)) > 0 && !yield(number, line) {
				return
			}
		}
	}
}

// isDocument reports whether body is, or is meant as, one JSON value over
// several lines.
func isDocument(body []byte) bool {
	body = bytes.TrimSpace(body)
	end := bytes.IndexAny(body, "\r\n")
	if end < 0 {
		return false
	}
	first := bytes.TrimSpace(body[:end])
	if last := first[len(first)-1]; last == '{' || last == '[' {
		return true
	}
	return jsontext.Value(body).IsValid(lenient...)
}

// faultyLine finds where a document stops being one JSON value.
func faultyLine(document []byte) int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	_, err := decoder.ReadValue()
	offset := len(document) - len(bytes.TrimLeft(document[decoder.InputOffset():], " \t\r\n"))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = min(int(syntax.ByteOffset), len(document))
	}
	return 1 + bytes.Count(document[:offset], []byte{'\n'})
}

// encodedSize is at least the size of what format makes of data.
func encodedSize(format topology.Format, data []byte) int {
	switch format {
	case topology.FormatBytes:
		return value.Bytes(nil).Size() + base64.StdEncoding.EncodedLen(len(data))
	case topology.FormatText:
		size := len(data) + len(`""`)
		for _, c := range data {
			if c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t' {
				size++
			} else if c < ' ' {
				size += len(`\u0000`) - 1
			}
		}
		return size
	}
	return len(data)
}
