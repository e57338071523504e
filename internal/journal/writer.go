package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
)

// A checkpoint is due after this much log, which bounds the time of a recovery.
// It also waits for twice its own size, which bounds its share of the writing.
const (
	checkpointBytes   = 8 << 20
	checkpointCommits = 2000
	// In a shared log a recovery is part of each take-over, and each commit takes it a request.
	sharedCheckpointCommits = 200
)

// ErrReplaced means that another engine has written to the partition since this one did.
var ErrReplaced = errors.New("another engine has taken over this log")

// Writer commits a partition's records. Each commit names the one before it, so a
// writer that has been replaced cannot write again.
type Writer struct {
	log       *Log
	partition int
	logger    *slog.Logger
	name      string
	last      uint64
	// These are used again for each commit.
	plain, compressed []byte

	commits, bytes int // since the last checkpoint was begun
	checkpointSize atomic.Int64
	checkpointSeq  uint64
	checkpointBlob string
	recovery       atomic.Pointer[recoveryPoint]
}

// Recover gives apply the partition's last checkpoint and every record after it,
// and returns the writer that carries on from there.
func (l *Log) Recover(ctx context.Context, partition int, logger *slog.Logger, apply func(core.Record)) (*Writer, error) {
	w := &Writer{log: l, partition: partition, logger: logger, name: l.name + rand.Text()[:8]}
	msg, err := l.last(ctx, checkpointSubject(partition))
	if err == nil {
		w.checkpointSeq, w.checkpointBlob = msg.Sequence, msg.Header.Get(BlobHeader)
		if w.last, err = strconv.ParseUint(msg.Header.Get(coversHeader), 10, 64); err == nil {
			err = l.replay(ctx, msg, &Commit{}, apply)
		}
	}
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, fmt.Errorf("read the checkpoint: %w", err)
	}
	var events Commit
	for {
		msg, err := l.get(ctx, w.last+1, jetstream.WithGetMsgSubject(recordsSubject(partition)))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return w, nil
		}
		if err == nil {
			err = l.replay(ctx, msg, &events, apply)
		}
		if err != nil {
			return nil, err
		}
		w.last, w.commits, w.bytes = msg.Sequence, w.commits+1, w.bytes+plainSize(msg.Header, msg.Data)
	}
}

// replay applies one message. events is the commit in which an event was last looked up.
func (l *Log) replay(ctx context.Context, msg *jetstream.RawStreamMsg, events *Commit, apply func(core.Record)) error {
	commit, err := l.decode(ctx, msg)
	if err != nil {
		return err
	}
	for _, record := range commit.Records {
		if m := record.Matched; m != nil && m.Event == nil {
			if events.Seq != m.At.Seq {
				if *events, err = l.Read(ctx, m.At.Seq); err != nil {
					return err
				}
			}
			if m.At.Index >= len(events.Records) || events.Records[m.At.Index].Event == nil {
				return fmt.Errorf("commit %d matches event %s, which commit %d does not hold", commit.Seq, m.ID, m.At.Seq)
			}
			m.Event = events.Records[m.At.Index].Event
		}
		apply(record)
	}
	return nil
}

// Commit returns once the records are durable, with their sequence number. It
// tries until ctx ends, as what was decided cannot be taken back.
func (w *Writer) Commit(ctx context.Context, records []core.Record) (uint64, error) {
	data, size, packing := w.encode(records)
	var msg *nats.Msg
	var sent func()
	defer func() {
		if sent != nil {
			sent()
		}
	}()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		var seq uint64
		var err error
		if msg == nil {
			msg, sent, err = w.log.message(ctx, recordsSubject(w.partition), data)
		}
		if err == nil {
			seq, err = w.publish(ctx, msg, packing)
		}
		if w.log.wrote(err); err == nil {
			w.last, w.commits, w.bytes = seq, w.commits+1, w.bytes+size
			w.log.stored(Commit{Seq: seq, Records: records, Partition: w.partition}, size)
			return seq, nil
		}
		if errors.Is(err, ErrReplaced) || errors.Is(err, nats.ErrConnectionClosed) || ctx.Err() != nil {
			return 0, fmt.Errorf("commit to the log: %w", err)
		}
		w.logger.Error("cannot commit to the log; runs wait until it works again", "error", err)
		sleep.For(ctx, pause)
	}
}

// encode returns a commit's body, which is good until the next, and its size before any packing.
func (w *Writer) encode(records []core.Record) (body []byte, size int, packing string) {
	body = w.log.codec.Append(w.plain[:0], &records)
	if size = len(body); size <= w.log.maxPayload {
		w.plain = body
	}
	if len(records) < compressFrom || s2.MaxEncodedLen(size) < 0 {
		return body, size, ""
	}
	if body = s2.Encode(w.compressed[:cap(w.compressed)], body); size <= w.log.maxPayload {
		w.compressed = body
	}
	return body, size, s2Packing
}

func (w *Writer) publish(ctx context.Context, msg *nats.Msg, packing string) (uint64, error) {
	if packing != "" {
		msg.Header.Set(packingHeader, packing)
	}
	mine := w.name + "." + strconv.FormatUint(w.last, 10)
	msg.Header.Set(writerHeader, mine)
	ack, err := w.log.publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(w.last))
	if err == nil {
		return ack.Sequence, nil
	}
	if !store.Stale(err) {
		return 0, err
	}
	// An earlier try whose answer was lost is refused in just the same way.
	last, err := w.log.last(ctx, msg.Subject)
	if err != nil {
		return 0, err
	}
	if last.Header.Get(writerHeader) != mine {
		return 0, ErrReplaced
	}
	return last.Sequence, nil
}

// CheckpointDue reports whether enough has been committed for a checkpoint, and
// if so starts counting anew.
func (w *Writer) CheckpointDue() bool {
	most := checkpointCommits
	if w.log.store.Shared() {
		most = sharedCheckpointCommits
	}
	due := (w.bytes > checkpointBytes || w.commits > most) && int64(w.bytes) > 2*w.checkpointSize.Load()
	if due {
		w.commits, w.bytes = 0, 0
	}
	return due
}

// Checkpoint stores records that stand for all commits up to covers. It may run
// beside [Writer.Commit], but not beside itself.
func (w *Writer) Checkpoint(ctx context.Context, covers uint64, records []core.Record) error {
	data := w.log.codec.Marshal(&records)
	w.checkpointSize.Store(int64(len(data)))
	msg, sent, err := w.log.message(ctx, checkpointSubject(w.partition), data)
	if err != nil {
		return fmt.Errorf("write a checkpoint: %w", err)
	}
	defer sent()
	msg.Header.Set(coversHeader, strconv.FormatUint(covers, 10))
	if err := w.replaceCheckpoint(ctx, covers, msg); err != nil {
		return fmt.Errorf("write a checkpoint: %w", err)
	}
	w.log.stored(Commit{Seq: w.checkpointSeq}, 0)
	if n := len(records); n > 0 && records[n-1].Progress != nil {
		w.recovery.Store(&recoveryPoint{covers, records[n-1].Progress.Cursor})
	}
	old := w.checkpointBlob
	w.checkpointBlob = msg.Header.Get(BlobHeader)
	return w.log.deleteBlob(ctx, old)
}

// replaceCheckpoint never follows a checkpoint that covers more: retention may have removed what only the older needs.
func (w *Writer) replaceCheckpoint(ctx context.Context, covers uint64, msg *nats.Msg) error {
	for {
		ack, err := w.log.publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(w.checkpointSeq))
		if err == nil {
			w.checkpointSeq = ack.Sequence
		}
		if !store.Stale(err) {
			return err
		}
		// It is an earlier try whose answer was lost, or the work of the writer before or after this one.
		last, err := w.log.last(ctx, msg.Subject)
		if err != nil {
			return err
		}
		if theirs, _ := strconv.ParseUint(last.Header.Get(coversHeader), 10, 64); theirs > covers {
			return ErrReplaced
		}
		w.checkpointSeq = last.Sequence
	}
}
