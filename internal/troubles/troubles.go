// Package troubles keeps a loop that tries for ever from filling the log.
package troubles

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// reminder is how often the same trouble is logged.
	reminder = 5 * time.Minute
	// maxTroubles bounds those that are remembered, as anyone can make up an id.
	maxTroubles = 1000
)

// Log logs each trouble once in a while. It is safe for concurrent use.
type Log struct {
	logger *slog.Logger

	mu   sync.Mutex
	said map[string]time.Time
}

// NewLog returns a Log that writes to logger.
func NewLog(logger *slog.Logger) *Log { return &Log{logger: logger, said: map[string]time.Time{}} }

// Note logs the message, unless the same trouble has been noted lately.
func (l *Log) Note(level slog.Level, trouble, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.said, func(_ string, when time.Time) bool { return time.Since(when) > reminder })
	if _, said := l.said[trouble]; !said && len(l.said) < maxTroubles {
		l.said[trouble] = time.Now()
		l.logger.Log(context.Background(), level, message)
	}
}

// Forget has each trouble logged anew.
func (l *Log) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.said)
}
