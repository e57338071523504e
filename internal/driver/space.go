package driver

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
)

const (
	mebibyte = 1 << 20
	// Kubernetes waits a second for a probe.
	probeTime = 500 * time.Millisecond
)

// space says whether the store has room for new events.
type space struct {
	dir    string
	limits Retention
	logger *slog.Logger
	// oversize is set while the log is past its size, and retention can free no more.
	oversize atomic.Bool
	refusing atomic.Bool
	roomy    atomic.Int64 // when the disk last had room, in Unix milliseconds
}

// Accepting returns nil while new events are taken, and otherwise why they are
// not. The error wraps [journal.ErrFull] or [store.ErrNoQuorum].
func (d *Driver) Accepting() error {
	if member := d.config.Member; member != nil {
		if err := member.Trouble(); err != nil {
			return err
		}
	}
	return d.space.check()
}

// Ready is [Driver.Accepting], and also fails while the last write to the log has.
// It then tries another, as a master that is sent no events would never learn better.
// In a cluster the renewal of the leases is that other write.
func (d *Driver) Ready(ctx context.Context) error {
	if err := d.Accepting(); err != nil || d.log.Failure() == nil || d.config.Member != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	_ = d.Tell(ctx, core.Tick{}) // the log knows how it went
	if err := d.log.Failure(); err != nil {
		return fmt.Errorf("the store cannot be written: %w", err)
	}
	return nil
}

func (s *space) check() error {
	err := s.shortage()
	switch refuse := err != nil; {
	case !s.refusing.CompareAndSwap(!refuse, refuse):
	case refuse:
		s.logger.Error("new events are refused until there is room; open runs go on", "cause", err)
	default:
		s.logger.Warn("the store has room again, and new events are taken")
	}
	return err
}

// shortage asks the disk for each event, and so leaves nothing to poll. Those of one millisecond share an answer.
func (s *space) shortage() error {
	if s.oversize.Load() {
		return fmt.Errorf("%w: the log is past its limit of %d MiB (max_store_mb), and open runs or unprocessed events need all of it",
			journal.ErrFull, s.limits.MaxBytes/mebibyte)
	}
	now := time.Now().UnixMilli()
	if s.roomy.Load() == now {
		return nil
	}
	var disk unix.Statfs_t
	// A file system that does not tell its size is taken to have room.
	if s.limits.MinFree > 0 && unix.Statfs(s.dir, &disk) == nil && disk.Blocks > 0 {
		// The fields' types differ between systems.
		if free := float64(disk.Bavail) * float64(disk.Bsize); free < float64(s.limits.MinFree) {
			return fmt.Errorf("%w: its disk has %.0f MiB free, below the reserve of %d MiB (min_free_mb)",
				journal.ErrFull, free/mebibyte, s.limits.MinFree/mebibyte)
		}
	}
	s.roomy.Store(now)
	return nil
}
