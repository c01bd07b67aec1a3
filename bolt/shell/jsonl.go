package shell

import (
	"bytes"
	"errors"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology/value"
)

// lines is the jsonl protocol: the child answers each line with one line, in order.
type lines struct{ *session }

func (l *lines) compose(out []byte) []byte {
	for len(out) < writeSize {
		j := l.next()
		if j == nil {
			break
		}
		out = append(append(out, j.fields.JSON()...), '\n')
	}
	return out
}

func (l *lines) owed() string {
	if len(l.open) == 0 {
		return ""
	}
	return "an answer; a program must answer each line, and flush its output, before it waits for the next"
}

func (*lines) look() {}

func (l *lines) converse() error {
	for {
		l.linger()
		line, err := l.process.ReadLine()
		if err != nil {
			return err
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		answer, err := child.ParseLine(line)
		if err != nil {
			return err
		}
		if err := l.take(answer); err != nil {
			return child.Stray(line, err)
		}
	}
}

// take finishes the oldest job with an answer.
func (l *lines) take(answer value.Value) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	j := l.open[l.lastRead+1]
	switch kind := answer.Kind(); {
	case j == nil:
		return errors.New("every line has had its answer")
	case kind == value.KindObject:
		j.emit(child.RowOf(answer))
	case kind == value.KindArray:
		for _, row := range answer.Elements() {
			j.emit(child.RowOf(row))
		}
	case kind != value.KindNull:
		return errors.New("an answer is an object, a list of objects, or null")
	}
	j.succeed()
	delete(l.open, j.id)
	l.quiet = 0
	l.noteRead(j.id)
	if l.trial != nil {
		l.endTrial()
	}
	return nil
}
