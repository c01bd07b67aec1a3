package cmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/galestream/gale/internal/authoring/excerpt"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/worker"
)

// screen is standard error, with a line of progress that logs push down.
type screen struct {
	mu    sync.Mutex
	drawn bool
}

const eraseLine = "\r\x1b[K"

// screenWriter writes to a file that may be the screen's terminal.
type screenWriter struct {
	*screen
	file *os.File
}

func (s *screen) writer(file *os.File) io.Writer { return screenWriter{s, file} }

func (w screenWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.erase()
	return w.file.Write(p)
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

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// showProgress draws how far the finite inputs are until ctx ends.
func (s *screen) showProgress(ctx context.Context, status func() []worker.Status) {
	defer s.draw("")
	for start := time.Now(); beat.Sleep(ctx, 250*time.Millisecond); {
		line := progressLine(status(), time.Since(start))
		if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 2 {
			line = excerpt.Of(line, width-2)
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
