package bus

import (
	"context"
	"fmt"
	"strings"
)

// Watch returns nil when ctx ends, or an error once a write to the disk has failed.
// JetStream then answers no further write until it is started again, so Watch
// closes the owner's connection, and whoever waits for an answer fails at once.
func (s *Server) Watch(ctx context.Context) error {
	select {
	case cause := <-s.broken:
		s.Conn.Close()
		return fmt.Errorf("stopping, as the store cannot be written: %s\n"+
			"Nothing that was acknowledged is lost. Free some space, or mend the disk", cause)
	case <-ctx.Done():
		return nil
	}
}

// noteFailure picks out the log line of a failed write, as the server tells nobody otherwise.
func (l *logger) noteFailure(line string) {
	if strings.Contains(strings.ToLower(line), "critical write error") {
		select {
		case l.broken <- line:
		default:
		}
	}
}
