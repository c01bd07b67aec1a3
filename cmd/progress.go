package cmd

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/galestream/gale/worker"
)

// screen is standard error, with a line of progress that logs push down.
type screen struct {
	mu    sync.Mutex
	drawn bool
}

const eraseLine = "\r\x1b[K"

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	return os.Stderr.Write(p)
}

func (s *screen) erase() {
	if s.drawn {
		fmt.Fprint(os.Stderr, eraseLine)
		s.drawn = false
	}
}

func (s *screen) draw(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	if line != "" {
		s.drawn = true
		fmt.Fprint(os.Stderr, line)
	}
}

// stdout is standard output, which may be the same terminal.
type stdout struct{ *screen }

func (o stdout) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.erase()
	return os.Stdout.Write(p)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// showProgress draws how far the finite inputs are until ctx ends.
func (s *screen) showProgress(ctx context.Context, status func() []worker.Status) {
	defer s.draw("")
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		line := progressLine(status(), time.Since(start))
		if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 2 {
			line = shorten(line, width-2)
		}
		s.draw(line)
	}
}

func progressLine(all []worker.Status, elapsed time.Duration) string {
	var parts []string
	for _, status := range all {
		for _, c := range status.Components {
			if c.BytesRead == 0 && c.BytesTotal == 0 {
				continue
			}
			amount := humanize.IBytes(uint64(c.BytesRead))
			if c.BytesTotal > 0 {
				amount = fmt.Sprintf("%d%% of %s", min(100*c.BytesRead/c.BytesTotal, 100), humanize.IBytes(uint64(c.BytesTotal)))
			}
			parts = append(parts, fmt.Sprintf("%s: %s, %s, %s/s",
				c.Ref, amount, count(c.Acked, "message"), humanize.Comma(int64(float64(c.Acked)/elapsed.Seconds()))))
		}
	}
	return strings.Join(parts, " | ")
}
