package testcase

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// withFields returns what a case gives a spout as a tuple. What is no object is the message's content.
func withFields(declared []string, given value.Value) (value.Value, error) {
	switch {
	case given.Kind() == value.KindObject && !given.IsBytes():
	case slices.Contains(declared, "body"):
		return value.Object(value.Field("body", given)), nil
	case slices.Contains(declared, "record"):
		return value.Object(value.Field("record", value.Object(value.Field("value", given)))), nil
	default:
		return given, errors.New("must be a map of the tuple's fields")
	}
	for name := range given.Members() {
		if declared != nil && !slices.Contains(declared, name) {
			hint := topology.Hint(name, "fields", declared)
			if slices.Contains(declared, "body") {
				hint += " (a message's content goes under body)"
			} else if slices.Contains(declared, "record") {
				hint += " (a message's content goes under record: {value: ...})"
			}
			return given, fmt.Errorf("the spout's tuples have no field %q%s", name, hint)
		}
	}
	return given, nil
}

var recordMembers = []string{"key", "value", "topic", "partition", "offset", "timestamp", "headers", "tombstone", "empty", "rawKey"}

// checkRecord refuses what a Kafka spout could not emit.
func checkRecord(record value.Value) error {
	if !record.IsNull() && record.Kind() != value.KindObject {
		return errors.New("record must be a map, such as {value: ...}")
	}
	for name, member := range record.Members() {
		switch _, whole := member.Int(); {
		case !slices.Contains(recordMembers, name):
			return fmt.Errorf("a record has no member %q%s", name, topology.Hint(name, "members", recordMembers))
		case name == "timestamp" && !whole:
			return errors.New("a record's timestamp must be a whole number of milliseconds since 1970; for a date, use the step's time")
		case (name == "partition" || name == "offset") && !whole:
			return fmt.Errorf("a record's %s must be a whole number", name)
		case name == "headers" && member.Kind() != value.KindArray:
			return errors.New("a record's headers must be a list of {key, value}")
		}
	}
	return nil
}

// source makes the messages of one spout, with what its type would add to those given.
type source struct {
	spout *topology.Component
	// These are the settings that show in tuples.
	settings struct {
		Topics  []string `gale:"topics"`
		Queue   string   `gale:"queue"`
		Subject string   `gale:"subject"`
	}
	count int64
}

func newSource(plan *topology.Plan, entry topology.Entry, variables map[string]string) *source {
	s := &source{spout: plan.Component(entry.Name)}
	values, _ := standIns(entry, variables)
	// The problems are the spout's other settings, which are valid.
	_, _ = setting.Decode(entry.Settings, &s.settings, setting.Options{Env: values.find})
	return s
}

// Messages returns what a spout would emit for tuples that are written as in a case's given.
func Messages(plan *topology.Plan, spout topology.Entry, tuples []value.Value, at time.Time) ([]topology.Message, error) {
	s := newSource(plan, spout, nil)
	stream := s.spout.Streams[0]
	var messages []topology.Message
	for i, tuple := range tuples {
		if _, err := withFields(stream.Fields, tuple); err != nil {
			return nil, fmt.Errorf("sample %d of %q: %w", i+1, spout.Name, err)
		}
		messages = append(messages, s.message(stream.Name, tuple, at))
	}
	return messages, nil
}

// once reports whether the spout needs no input, and ends when it has fired.
func (s *source) once() bool { return s.spout.Type == "start" }

// message takes a tuple that [withFields] accepts.
func (s *source) message(stream string, given value.Value, at time.Time) topology.Message {
	declared, empty := s.spout.Stream(stream).Fields, value.Object()
	given, _ = withFields(declared, given)
	defaults := empty
	for _, field := range declared {
		defaults = defaults.With(field, value.Null)
	}
	m := topology.Message{Stream: stream}
	if s.spout.Spout.Info.Timed {
		m.Time = at.UnixMilli()
	}
	switch s.spout.Type {
	case "start", "cron":
		defaults = defaults.With("time", value.String(at.Format(time.RFC3339)))
	case "http":
		defaults = defaults.With("headers", empty).With("query", empty)
	case "rabbitmq":
		defaults = defaults.With("headers", empty).With("routingKey", value.String(s.settings.Queue)).With("properties", empty)
	case "nats":
		defaults = defaults.With("headers", empty).With("subject", value.String(s.settings.Subject))
	case "kafka":
		record := overlay(value.Object(
			value.Field("key", value.Null), value.Field("value", value.Null), value.Field("topic", value.String(append(s.settings.Topics, "")[0])),
			value.Field("partition", value.Int(0)), value.Field("offset", value.Int(s.count)),
			value.Field("timestamp", value.Int(m.Time)), value.Field("headers", value.Array()),
		), given.Get("record"))
		given = given.With("record", record)
		m.Time, _ = record.Get("timestamp").Int()
	}
	s.count++
	m.Fields = overlay(defaults, given)
	return m
}

func overlay(defaults, given value.Value) value.Value {
	for name, member := range given.Members() {
		defaults = defaults.With(name, member)
	}
	return defaults
}
