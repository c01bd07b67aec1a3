package cmd

import (
	"fmt"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

type logFlags struct {
	level, format string
	screen        screen
}

func (l *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&l.level, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	flags.StringVar(&l.format, "log-format", "text", "the `format` of logs: text or json")
}

func (l *logFlags) check() error {
	if _, err := zapcore.ParseLevel(l.level); err != nil {
		return fmt.Errorf("--log-level is %q; use debug, info, warn or error", l.level)
	}
	if l.format != "text" && l.format != "json" {
		return fmt.Errorf("--log-format is %q; use text or json", l.format)
	}
	return nil
}

// logger writes to standard error, and samples nothing.
func (l *logFlags) logger() *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.TimeKey, config.EncodeTime, config.EncodeDuration = "time", zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if l.format == "text" {
		config.EncodeLevel, config.ConsoleSeparator = zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(config)
	}
	level, _ := zapcore.ParseLevel(l.level) // check has passed
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(&l.screen), level))
}
