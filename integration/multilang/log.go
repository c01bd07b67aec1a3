package multilang

import (
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

var levels = map[string]zapcore.Level{"0": zap.DebugLevel, "1": zap.DebugLevel, "3": zap.WarnLevel, "4": zap.ErrorLevel}

// longestText is how much of the end of a message is kept, which is where a stack trace has its cause.
const longestText = 4096

// Text returns the message of a log or an error.
func (f *Frame) Text() string {
	text := strings.TrimSpace(f.Message.Plain())
	return strings.ToValidUTF8(text[max(len(text)-longestText, 0):], "")
}

// Log writes a frame to a log if it is a log or an error, and passes over any other. Gale has no
// metrics that a child could update.
func (f *Frame) Log(log *zap.Logger) {
	switch f.Command {
	case "log":
		log.Log(levels[f.Level.JSON()], "the program says", zap.String("text", f.Text()))
	case "error":
		log.Error("the program reports an error", zap.String("text", f.Text()))
	}
}
