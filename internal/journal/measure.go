package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/core"
)

// recoveryPoint is where a recovery from the last checkpoint begins.
type recoveryPoint struct {
	covers uint64
	cursor core.Position
}

// Needed returns the first commit that a recovery may read: the last that the
// checkpoint covers, by which the writer is fenced, or else the first with an
// event that had not been matched by then. It knows only of checkpoints that this
// process wrote, so an engine that has been replaced gets no further.
func (l *Log) Needed(ctx context.Context) (uint64, error) {
	point := l.recovery.Load()
	if point == nil {
		return l.Floor(), nil
	}
	for seq := max(point.cursor.Seq, l.Floor()); seq < point.covers; seq++ {
		commit, err := l.Read(ctx, seq)
		if err != nil {
			return 0, err
		}
		for i, r := range commit.Records {
			if r.Event != nil && point.cursor.Before(core.Position{Seq: seq, Index: i}) {
				return seq, nil
			}
		}
	}
	return point.covers, nil
}

// Written returns when a commit was written.
func (l *Log) Written(ctx context.Context, seq uint64) (time.Time, error) {
	msg, err := l.stream.GetMsg(ctx, seq)
	if err != nil {
		return time.Time{}, fmt.Errorf("read commit %d: %w", seq, err)
	}
	return msg.Time, nil
}

// FirstSince returns the first commit that was written at or after a time, or the
// one after the last.
func (l *Log) FirstSince(ctx context.Context, t time.Time) (uint64, error) {
	low, high := l.Floor(), l.Head()+1
	for seq := low; low < high; seq = low + (high-low)/2 {
		written, err := l.Written(ctx, seq)
		if err != nil {
			return 0, err
		}
		if written.Before(t) {
			low = seq + 1
		} else {
			high = seq
		}
	}
	return low, nil
}

// Size returns the bytes in the stream and the object store.
func (l *Log) Size(ctx context.Context) (size int64, err error) {
	for _, name := range []string{streamName, blobStream} {
		// A handle's own Info would race with its other users.
		stream, err := l.js.Stream(ctx, name)
		if err != nil {
			return 0, fmt.Errorf("measure the stream %s: %w", name, err)
		}
		size += int64(stream.CachedInfo().State.Bytes)
	}
	return size, nil
}
