package stateview

import (
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func TestAKeyThatLastsWholeIsReadWithItsOldParts(t *testing.T) {
	now, name := time.Now(), value.String("ada")
	key := turn.NewKey(name, name.AppendCanonical(nil))
	for whole, want := range map[bool]string{false: `{"key":"ada","value":1}`, true: `{"key":"ada","value":1,"parts":{"7":2}}`} {
		view := View{Plan: &topology.StatePlan{Keeping: topology.Keeping{TTL: time.Hour, LastsWhole: whole}}, Now: now, Whole: true}
		var rows []string
		for row, err := range view.Rows([]turn.Cell{
			{Key: key, Value: value.Int(1), Due: now.UnixMilli()},
			{Key: key, Part: 7, Value: value.Int(2), Due: now.Add(-2 * time.Hour).UnixMilli()},
		}, 0) {
			if err != nil {
				t.Fatal(err)
			}
			rows = append(rows, row.JSON())
		}
		if got := strings.Join(rows, " "); got != want {
			t.Errorf("with LastsWhole %v the rows are %s, want %s", whole, got, want)
		}
	}
}
