package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	client "github.com/nats-io/nats.go"
	"golang.org/x/net/http/httpguts"

	"github.com/galestream/gale/integration/computed"
	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func (c Config) message(ctx context.Context, t *topology.Tuple) (*client.Msg, error) {
	settings := computed.For(ctx, t)
	m := &client.Msg{Subject: settings.Text("subject", c.Subject, withinPart)}
	settings.Check("subject", c.CheckSubject(m.Subject, false))
	m.Header = computed.Read(settings, "headers", c.Headers, headersOf)
	var err error
	m.Data, err = c.body(settings.Payload(c.Value))
	settings.Check("value", err)
	return m, settings.Err
}

// withinPart refuses a dot in a value that a template inserts, so that data cannot add parts to the subject.
// A value at the very start is exempt, since it may be a whole subject.
func withinPart(before, piece string) (string, error) {
	if before != "" && strings.Contains(piece, ".") {
		return "", fmt.Errorf(`%.60q has a dot, which would begin another part of the subject; replace it, as with gsub("\\."; "_")`, piece)
	}
	return piece, nil
}

func (c Config) body(v value.Value) ([]byte, error) {
	data, isText := v.Bytes()
	switch {
	case c.Format == topology.FormatBytes && !isText:
		return nil, fmt.Errorf("format bytes takes bytes or a string, not a value of type %s", v.Kind())
	case c.Format == topology.FormatText && v.IsNull():
		return nil, errors.New("it is null, which format text cannot write")
	case isText && (c.Format == topology.FormatText || c.Format == topology.FormatBytes):
		return data, nil
	}
	return []byte(v.JSON()), nil
}

// commandsServer reports whether a server acts on a header. One that came with a message could purge a stream if it were passed on.
func commandsServer(name string) bool { return strings.HasPrefix(strings.ToLower(name), "nats-") }

func headersOf(v value.Value) (client.Header, error) {
	if !v.IsNull() && v.Kind() != value.KindObject {
		return nil, fmt.Errorf("must be an object, not %.60s", v)
	}
	header := client.Header{}
	for name, given := range v.Members() {
		contents := []value.Value{given}
		if given.Kind() == value.KindArray {
			contents = contents[:0]
			for _, content := range given.Elements() {
				contents = append(contents, content)
			}
		}
		for _, content := range slices.DeleteFunc(contents, value.Value.IsNull) {
			switch text := content.Plain(); {
			case !httpguts.ValidHeaderFieldName(name):
				return nil, fmt.Errorf("%.60q is not a header's name", name)
			case !httpguts.ValidHeaderFieldValue(text):
				return nil, fmt.Errorf("%s has a line break or another control character", name)
			case !commandsServer(name):
				header.Add(name, text)
			}
		}
	}
	return header, nil
}

// replied returns the fields that a request emits.
func replied(body value.Value, header client.Header) value.Value {
	return value.Object(value.Field("reply", body), value.Field("headers", nats.Headers(header)))
}
