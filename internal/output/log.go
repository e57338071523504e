package output

import (
	"io"
	"log/slog"
)

// NewLogger returns a logger that writes a line of text, or of JSON, for each message.
// Neither can drive a terminal.
func NewLogger(w io.Writer, asJSON bool, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if asJSON {
		return slog.New(slog.NewJSONHandler(tamed{w}, options))
	}
	return slog.New(slog.NewTextHandler(tamed{w}, options))
}

// tamed escapes what slog's handlers let through. They write whole lines.
type tamed struct{ w io.Writer }

func (t tamed) Write(line []byte) (int, error) {
	_, err := t.w.Write(EscapeJSON(line))
	return len(line), err
}
