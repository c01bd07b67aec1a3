package child

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// ParseLine reads a line of JSON that a program has written.
func ParseLine(line []byte) (value.Value, error) {
	text, err := value.AppendParsed(make([]byte, 0, len(line)), bytes.TrimPrefix(line, []byte("\uFEFF")))
	if err != nil {
		return value.Null, Stray(line, err)
	}
	return value.Trusted(string(text)), nil
}

// Stray is the error for output that is not of the protocol.
func Stray(output []byte, why error) error {
	return fmt.Errorf("it wrote %s to its standard output, which is only for the protocol (%w); print other things to standard error", Excerpt(output), why)
}

// RowOf makes a row of an object of the jsonl protocol. Its member $stream names the stream, and $error says why there is no row.
func RowOf(object value.Value) topology.Row {
	row := topology.Row{Stream: topology.DefaultStream, Fields: object}
	if !strings.Contains(object.JSON(), `"$`) {
		return row
	}
	var members []value.Member
	for name, member := range object.Members() {
		switch name {
		case "$error":
			row.Err = errors.New(member.Plain())
			return row
		case "$stream":
			row.Stream = member.Plain()
		default:
			members = append(members, value.Field(name, member))
		}
	}
	row.Fields = value.Object(members...)
	return row
}
