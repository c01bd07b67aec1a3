package cron

import (
	"encoding/json"
	"testing"
	"time"
)

func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{"30 6 * * mon-fri", "*/5 0 0 29 2 5-7", "@every 90s", "@daily"} {
		f.Add(seed, uint32(1767225600))
	}
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string, now uint32) {
		s, err := parseSchedule(text)
		if err != nil {
			return
		}
		s.zone = zone
		if tick := s.next(int64(now)); tick <= int64(now) || s.latest(int64(now), tick) != tick {
			t.Fatalf("after %d, %q fires at %d, and its latest tick by then is %d", now, text, tick, s.latest(int64(now), tick))
		}
	})
}

func FuzzCheckpoint(f *testing.F) {
	f.Add([]byte(`{"cron":1,"schedule":"@daily UTC","since":1,"due":2,"runs":3,"last":4,"pending":"x"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if st, err := decodeState(data); err == nil {
			stored, _ := json.Marshal(st)
			if again, err := decodeState(stored); err != nil || again != st || st.Version > stateVersion {
				t.Fatalf("%s read as %+v, and came back as %+v, %v", data, st, again, err)
			}
		}
	})
}
