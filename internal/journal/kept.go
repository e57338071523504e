package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/store"
)

// ErrPurged is wrapped by the error for a commit that retention has removed.
var ErrPurged = errors.New("retention has removed it")

// remnant is what is left of the commits below the floor. The last message on
// keptSubject holds all of it, so one write moves the floor, and the stream is
// only ever cut at its start.
type remnant struct {
	seq     uint64 // of its own message
	floor   uint64
	horizon time.Time
	commits map[uint64]keptCommit
	blob    string
}

type keptCommit struct {
	Seq       uint64 `pack:"seq"`
	Partition int    `pack:"partition"`
	Records   string `pack:"records"` // an encoded []keptRecord
}

type keptRecord struct {
	Index  int         `pack:"index"`
	Record core.Record `pack:"record"`
}

// Floor returns the first commit from which the log is whole.
func (l *Log) Floor() uint64 { return l.remnant.Load().floor }

// Horizon returns the time up to which the log has been trimmed, or zero.
func (l *Log) Horizon() time.Time { return l.remnant.Load().horizon }

// Refresh learns of a trim that another process has made.
func (l *Log) Refresh(ctx context.Context) error {
	if err := l.loadRemnant(ctx); err != nil {
		return fmt.Errorf("read what is kept of the log's start: %w", err)
	}
	return nil
}

// adopt takes a remnant, unless a later one is there already.
func (l *Log) adopt(r *remnant, commits []keptCommit) {
	r.commits = make(map[uint64]keptCommit, len(commits))
	for _, c := range commits {
		r.commits[c.Seq] = c
	}
	for old := l.remnant.Load(); old.seq < r.seq && !l.remnant.CompareAndSwap(old, r); {
		old = l.remnant.Load()
	}
}

func (l *Log) loadRemnant(ctx context.Context) error {
	msg, err := l.last(ctx, keptSubject)
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && msg.Sequence == l.remnant.Load().seq {
		return nil
	}
	if err != nil {
		return err
	}
	var commits []keptCommit
	if err := l.unwrap(ctx, msg, &commits); err != nil {
		return err
	}
	r := &remnant{seq: msg.Sequence, blob: msg.Header.Get(BlobHeader)}
	if r.horizon, err = time.Parse(time.RFC3339Nano, msg.Header.Get(horizonHeader)); err != nil {
		return err
	}
	if r.floor, err = strconv.ParseUint(msg.Header.Get(floorHeader), 10, 64); err == nil {
		l.adopt(r, commits)
	}
	return err
}

// readKept returns a commit from below the floor. The records that were removed
// are blank, so that the others keep their positions.
func (l *Log) readKept(seq uint64) (Commit, error) {
	kept, ok := l.remnant.Load().commits[seq]
	if !ok {
		return Commit{}, fmt.Errorf("read commit %d: %w", seq, ErrPurged)
	}
	var records []keptRecord
	if err := l.codec.Unmarshal([]byte(kept.Records), &records); err != nil {
		return Commit{}, fmt.Errorf("read what is kept of commit %d: %w", seq, err)
	}
	commit := Commit{Seq: seq, Partition: kept.Partition, Records: make([]core.Record, records[len(records)-1].Index+1)}
	for _, r := range records {
		commit.Records[r.Index] = r.Record
	}
	return commit, nil
}

// Replay gives take what is kept of the commits below the floor, in order.
func (l *Log) Replay(take func(Commit) error) error {
	for _, seq := range slices.Sorted(maps.Keys(l.remnant.Load().commits)) {
		commit, err := l.readKept(seq)
		if err == nil {
			err = take(commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Cut says what a trim removes: all below Floor, but for the records that Keep
// wants of the commits in Kept.
type Cut struct {
	Floor uint64
	// Horizon is when the last commit below the floor was written.
	Horizon time.Time
	Kept    []uint64
	Keep    func(core.Record, core.Position) bool
}

// Trim removes the start of the log. The floor must not be past any [Writer.Needed].
// Of two trims at once, one fails. What a crash leaves undone, the next trim does.
func (l *Log) Trim(ctx context.Context, cut Cut) error {
	before := l.remnant.Load()
	commits, err := l.sift(ctx, cut)
	if err != nil {
		return err
	}
	msg, sent, err := l.message(ctx, keptSubject, l.codec.Marshal(&commits))
	if err != nil {
		return err
	}
	defer sent()
	msg.Header.Set(floorHeader, strconv.FormatUint(cut.Floor, 10))
	msg.Header.Set(horizonHeader, cut.Horizon.UTC().Format(time.RFC3339Nano))
	ack, err := l.publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(before.seq))
	if err != nil {
		// It may have landed all the same.
		return errors.Join(fmt.Errorf("write what is kept of the log's start: %w", err), l.Refresh(ctx))
	}
	l.adopt(&remnant{seq: ack.Sequence, floor: cut.Floor, horizon: cut.Horizon, blob: msg.Header.Get(BlobHeader)}, commits)
	l.stored(Commit{Seq: ack.Sequence}, 0)
	if err := store.Do(ctx, l.store, func(ctx context.Context) error { return l.stream.Purge(ctx, jetstream.WithPurgeSequence(cut.Floor)) }); err != nil {
		return fmt.Errorf("purge the stream: %w", err)
	}
	return errors.Join(l.deleteBlob(ctx, before.blob), l.sweep(ctx))
}

func (l *Log) sift(ctx context.Context, cut Cut) (commits []keptCommit, err error) {
	for _, seq := range cut.Kept {
		commit, err := l.Read(ctx, seq)
		if errors.Is(err, ErrPurged) {
			continue // it concerned what is kept only by way of a record that is not
		}
		if err != nil {
			return nil, err
		}
		var records []keptRecord
		for i, record := range commit.Records {
			if cut.Keep(record, core.Position{Seq: seq, Index: i}) {
				records = append(records, keptRecord{i, record})
			}
		}
		if len(records) > 0 {
			commits = append(commits, keptCommit{seq, commit.Partition, string(l.codec.Marshal(&records))})
		}
	}
	return commits, nil
}
