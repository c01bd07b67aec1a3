package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.uber.org/zap"
)

func TestAReadingThatFailsIsTakenOnce(t *testing.T) {
	c := &Console{config: Config{Data: t.TempDir(), Log: zap.NewNop()}}
	for status, failure := range map[int]error{
		http.StatusInternalServerError: errors.New("a record is damaged"),
		// A reading that serves several requests can hear of the server's loss before the request does.
		http.StatusServiceUnavailable: fmt.Errorf("reading the fleet: %w", context.Canceled),
	} {
		looks, answered := 0, httptest.NewRecorder()
		handler := reading(c, func(*Console, *http.Request) (int, error) { looks++; return 0, failure })
		handler(answered, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		if answered.Code != status || looks != 1 {
			t.Errorf("%v: status %d after %d looks, want %d after one", failure, answered.Code, looks, status)
		}
	}
}
