package child

import (
	"bufio"
	"io"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// tailBytes is how much of its standard error a failed process is quoted with. A longer line is logged in parts.
const tailBytes = 2048

// tail is the last lines of a standard error. It is safe for concurrent use.
type tail struct {
	mu    sync.Mutex
	lines []string
	bytes int
}

// Sampled returns a log for what a program can say without end. Past 100 entries in a second with one
// message, it keeps every hundredth.
func Sampled(log *zap.Logger) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, 100, 100)
	}))
}

// drain logs each line until the pipe ends.
func (t *tail) drain(stderr io.Reader, log *zap.Logger) {
	log = Sampled(log)
	for lines := bufio.NewReaderSize(stderr, tailBytes); ; {
		data, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		line := strings.ToValidUTF8(string(data), "\uFFFD")
		if strings.TrimSpace(line) == "" {
			continue
		}
		log.Info("standard error", zap.String("line", line))
		t.add(line)
	}
}

func (t *tail) add(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines, t.bytes = append(t.lines, line), t.bytes+len(line)
	for t.bytes > tailBytes && len(t.lines) > 1 {
		t.lines, t.bytes = t.lines[1:], t.bytes-len(t.lines[0])
	}
}

// quote returns the lines as the end of a message, or "" if there are none.
func (t *tail) quote() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.lines) == 0 {
		return ""
	}
	return "; its standard error ends:\n" + strings.Join(t.lines, "\n")
}
