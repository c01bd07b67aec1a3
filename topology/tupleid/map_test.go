package tupleid

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestMapAgreesWithGosOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[int]
	model := map[ID]int{}
	for step := range 200_000 {
		ids := uint64(1) << (2 + step/5000%10) // so that it is now small and now large
		id := ID{Hi: random.Uint64N(2), Lo: random.Uint64N(ids)}
		switch n := random.IntN(1000); {
		case n == 0:
			m.Clear()
			clear(model)
		case n < 5:
			m.DeleteFunc(func(_ ID, v *int) bool { return *v%3 == 0 })
			maps.DeleteFunc(model, func(_ ID, v int) bool { return v%3 == 0 })
		case n < 400:
			m.Delete(id)
			delete(model, id)
		default:
			place, isNew := m.Add(id)
			if before, had := model[id]; isNew == had || *place != before {
				t.Fatalf("step %d: Add gave %d, %v, and the model has %d, %v", step, *place, isNew, before, had)
			}
			*place, model[id] = step+1, step+1
		}
		if other := (ID{Lo: random.Uint64N(ids)}); m.Get(other) != model[other] || m.Len() != len(model) {
			t.Fatalf("step %d: it has %d ids and gives %d, and the model %d and %d", step, m.Len(), m.Get(other), len(model), model[other])
		}
	}
	for id, v := range m.All() {
		if model[id] != *v {
			t.Errorf("All gave %d for %v, and the model has %d", *v, id, model[id])
		}
		delete(model, id)
	}
	if len(model) > 0 {
		t.Errorf("All left out %d ids", len(model))
	}
}
