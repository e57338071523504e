package relay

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

// journal logs each trouble once in a while. It is safe for concurrent use.
type journal struct {
	logger *slog.Logger

	mu   sync.Mutex
	said map[string]time.Time
}

func (j *journal) note(level slog.Level, trouble, message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.said, func(_ string, when time.Time) bool { return time.Since(when) > reminder })
	if _, said := j.said[trouble]; !said && len(j.said) < maxTroubles {
		j.said[trouble] = time.Now()
		j.logger.Log(context.Background(), level, message)
	}
}

// forget has each trouble logged anew.
func (j *journal) forget() {
	j.mu.Lock()
	defer j.mu.Unlock()
	clear(j.said)
}
