// Package log holds the functions with which templates write to natron's log.
package log

import (
	"context"
	"log/slog"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type messageArgs struct {
	Message value.Value `arg:"message,required" help:"what to log; secrets in it are masked"`
}

// Functions returns the family, which writes to logger.
func Functions(logger *slog.Logger) []orchestrate.Function {
	at := func(name string, level slog.Level) orchestrate.Function {
		about := orchestrate.About{Kind: orchestrate.Module, Name: "log." + name, Help: "Log a message at level " + level.String() + ".", ReadOnly: true, Idempotent: true}
		return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, args messageArgs) (orchestrate.Result, error) {
			var attrs []slog.Attr
			if call.Run != "" {
				attrs = append(attrs, slog.String("run", call.Run))
			}
			logger.LogAttrs(ctx, level, pyfmt.Str(args.Message).String(), attrs...)
			return orchestrate.Return(value.Bool(true)), nil
		})
	}
	return []orchestrate.Function{
		at("debug", slog.LevelDebug),
		at("info", slog.LevelInfo),
		at("warning", slog.LevelWarn),
		at("error", slog.LevelError),
		at("critical", slog.LevelError),
		at("exception", slog.LevelError),
	}
}
