package store

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestUnansweredRecordIsForgottenAWindowAfterItsLastTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d doubts
		data := []byte("x")
		d.add("given up", data, "1")
		d.add("retried", data, "2")
		for range 3 {
			time.Sleep(duplicateWindow - time.Second)
			id, _ := d.take("retried", data)
			if id != "2" {
				t.Fatalf("the retry has the id %q", id)
			}
			d.add("retried", data, id)
		}
		time.Sleep(duplicateWindow + time.Second)
		for key := range d.ids.Range {
			t.Errorf("%v is left", key)
		}
		if n := d.count.Load(); n != 0 {
			t.Errorf("%d are counted", n)
		}
	})
}
