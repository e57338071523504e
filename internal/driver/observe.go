package driver

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/journal"
)

// observe follows the log beside the loop, which therefore pays nothing for it.
func (d *Driver) observe(ctx context.Context, from uint64) error {
	err := d.log.Follow(ctx, from, func(commit journal.Commit) error {
		d.backlog.see(commit)
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("follow the log: %w", err)
}
