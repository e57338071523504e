package driver

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
)

// committer writes one commit at a time while the loop goes on deciding.
// Checkpoints are written beside it, as a large one would hold up every run.
type committer struct {
	writer *journal.Writer
	lease  lease
	logger *slog.Logger
	tell   func(Fact)
	writes chan write
	done   chan error
	// checkpointing holds a token while a checkpoint is being written.
	checkpointing chan struct{}
}

type write struct{ records, checkpoint []core.Record }

func newCommitter(writer *journal.Writer, lease lease, logger *slog.Logger, tell func(Fact)) *committer {
	return &committer{writer, lease, logger, tell, make(chan write, 1), make(chan error, 1), make(chan struct{}, 1)}
}

// start returns a function that waits for the committer to stop.
func (c *committer) start(ctx context.Context) (stop func()) {
	var wg sync.WaitGroup
	wg.Go(func() {
		for w := range c.writes {
			if err := c.lease.Await(ctx); err != nil {
				c.done <- err
				continue
			}
			began := time.Now()
			seq, err := c.writer.Commit(ctx, w.records)
			if err == nil {
				c.tell(Committed{time.Since(began)})
			}
			if err == nil && w.checkpoint != nil {
				c.checkpointing <- struct{}{}
				wg.Go(func() { c.checkpoint(ctx, seq, w.checkpoint) })
			}
			c.done <- err
		}
	})
	return func() {
		close(c.writes)
		wg.Wait()
	}
}

func (c *committer) checkpoint(ctx context.Context, covers uint64, records []core.Record) {
	defer func() { <-c.checkpointing }()
	if err := c.writer.Checkpoint(ctx, covers, records); err != nil && c.lease.Life().Err() == nil {
		c.logger.Warn("nothing is lost, but the next start will read more of the log", "error", err)
	}
}

// checkpointDue may be called only between commits.
func (c *committer) checkpointDue() bool {
	return len(c.checkpointing) == 0 && c.writer.CheckpointDue()
}

func (c *committer) awaitCheckpoint() {
	c.checkpointing <- struct{}{}
	<-c.checkpointing
}
