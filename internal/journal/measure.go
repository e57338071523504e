package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/store"
)

// recoveryPoint is where a recovery from the last checkpoint begins.
type recoveryPoint struct {
	covers uint64
	cursor core.Position
}

// Needed returns the first commit that a recovery may read: the last that the
// checkpoint covers, by which the writer is fenced, or else the first with an
// event that had not been matched by then. It knows only of checkpoints that this
// writer wrote, so an engine that has been replaced gets no further.
func (w *Writer) Needed(ctx context.Context) (uint64, error) {
	l, point := w.log, w.recovery.Load()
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
	msg, err := l.get(ctx, seq)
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
	for _, name := range []string{StreamName, l.blobs.StreamName()} {
		info, err := l.info(ctx, name)
		if err != nil {
			return 0, err
		}
		size += int64(info.State.Bytes)
	}
	return size, nil
}

// Copies says which servers keep a replicated log, and how far each has come.
func (l *Log) Copies(ctx context.Context) (*jetstream.ClusterInfo, error) {
	info, err := l.info(ctx, StreamName)
	if err != nil {
		return nil, err
	}
	return info.Cluster, nil
}

func (l *Log) info(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	// A handle's own Info would race with its other users.
	stream, err := store.Ask(ctx, l.store, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := l.js.Stream(ctx, name)
		if err == nil && l.store.Replicas > 1 && (stream.CachedInfo().Cluster == nil || stream.CachedInfo().Cluster.Leader == "") {
			return nil, nats.ErrNoResponders // a copy has answered, and may be behind
		}
		return stream, err
	})
	if err != nil {
		return nil, fmt.Errorf("look at the stream %s: %w", name, err)
	}
	return stream.CachedInfo(), nil
}

// Cursors returns the last event that each partition has matched.
func (l *Log) Cursors(ctx context.Context) ([]core.Position, error) {
	cursors := make([]core.Position, l.layout.Count())
	for partition := range cursors {
		msg, err := l.last(ctx, recordsSubject(partition))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		}
		var commit Commit
		if err == nil {
			commit, err = l.decode(ctx, msg)
		}
		if err != nil {
			return nil, fmt.Errorf("read the last commit of partition %d: %w", partition, err)
		}
		if n := len(commit.Records); n > 0 && commit.Records[n-1].Progress != nil {
			cursors[partition] = commit.Records[n-1].Progress.Cursor
		}
	}
	return cursors, nil
}
