package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// Of converts a Go value as encoding/json does, except that a []byte given
// directly becomes [Bytes].
func Of(x any) (Value, error) {
	if data, ok := x.([]byte); ok {
		return Bytes(data), nil
	}
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(x); err != nil {
		return Null, fmt.Errorf("converting %T to a value: %w", x, err)
	}
	return Parse(text.Bytes())
}

// Decode fills a Go value as encoding/json does. A number that lands in an
// interface is a json.Number, so that it keeps its digits.
func (v Value) Decode(into any) error {
	dec := json.NewDecoder(strings.NewReader(v.JSON()))
	dec.UseNumber()
	return dec.Decode(into)
}
