package log_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/galestream/gale/bolt/log"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func run(t *testing.T, settings string, tuples ...string) (string, []topologytest.Outcome) {
	var out bytes.Buffer
	task := topologytest.NewTask(t, nil)
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "msg", LevelKey: "level", EncodeLevel: zapcore.LowercaseLevelEncoder})
	task.Log = zap.New(zapcore.NewCore(encoder, zapcore.AddSync(&out), zap.InfoLevel))
	outcomes := topologytest.Execute(t.Context(), topologytest.OpenBolt(t, topologytest.Config[log.Config](t, settings), task), tuples...)
	return out.String(), outcomes
}

func TestEveryTupleIsLoggedAsItIs(t *testing.T) {
	const tuple = `{"id":18446744073709551615,"a":"<\n>"}`
	got, _ := run(t, `{}`, slices.Repeat([]string{tuple}, 500)...)
	if want := "info\ttuple\t" + `{"from": "parent.default", "value": ` + tuple + "}\n"; got != strings.Repeat(want, 500) {
		t.Errorf("got %d lines: %.200s", strings.Count(got, "\n"), got)
	}
}

func TestValueAndLevel(t *testing.T) {
	got, outcomes := run(t, `{"level":"warn","value":"got {{ .a }}"}`, `{}`, `{"a":"x\nerror\tforged"}`)
	if want := "warn\ttuple\t" + `{"from": "parent.default", "value": "got x\nerror\tforged"}` + "\n"; got != want {
		t.Errorf("got %q", got)
	}
	if outcomes[0].Err == nil || outcomes[1].Err != nil {
		t.Errorf("got %+v", outcomes)
	}
}

func TestRehearsalTakesNoAnswer(t *testing.T) {
	r := topologytest.Rehearse(t, topologytest.Config[log.Config](t, `{"value":"{{ .a }}"}`), nil, `null`, `{"code":200}`)
	if outcomes := topologytest.Execute(t.Context(), r, `{"a":{}}`, `{"a":"x"}`); outcomes[0].Err != nil || !errors.Is(outcomes[1].Err, topology.ErrBadAnswer) {
		t.Errorf("got %+v", outcomes)
	}
	r.Expect(t, `[{}, "x"]`)
}
