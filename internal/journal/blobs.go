package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/store"
)

// A subject has one write under way at a time, so a blob belongs to the next
// message there. Writes that timed out may land in between: up to this many.
const lateWrites = 16

// In a shared log, a blob this young may be one for which another master is about to write the commit.
const blobGrace = 2 * time.Minute

// leastBlobPace is the bytes a second that a shared store is first expected to take.
const leastBlobPace = 8 << 20

// unsent holds the names of the blobs whose commits are still to be written.
type unsent struct {
	mu    sync.Mutex
	names map[string]bool
}

func (u *unsent) add(name string) (remove func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.names[name] = true
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.names, name)
	}
}

func (u *unsent) copy() map[string]bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.names)
}

// putBlob stores data under a name that starts with the log's head. The blob is
// safe from [Log.sweep] until sent is called.
func (l *Log) putBlob(ctx context.Context, data []byte) (name string, sent func(), err error) {
	name = fmt.Sprintf("%d-%s", l.Head(), rand.Text())
	sent = l.unsent.add(name)
	if err := l.putObject(ctx, name, data); err != nil {
		sent()
		return "", nil, fmt.Errorf("store %d bytes in the object store: %w", len(data), err)
	}
	return name, sent, nil
}

func (l *Log) putObject(ctx context.Context, name string, data []byte) error {
	// An object takes many requests, and so longer than one try.
	patience := store.Try + time.Duration(len(data))*time.Second/leastBlobPace
	return store.Do(ctx, l.store, func(try context.Context) error {
		if l.store.Shared() {
			var cancel context.CancelFunc
			try, cancel = context.WithTimeout(ctx, patience)
			defer cancel()
			patience += patience / 4
		}
		return l.blobs.Put(try, name, data, l.maxPayload)
	})
}

// deleteBlob leaves no trace of a blob, if there is one.
func (l *Log) deleteBlob(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	if err := l.blobs.Delete(ctx, name); err != nil {
		return fmt.Errorf("delete %s from the object store: %w", name, err)
	}
	return nil
}

// sweep deletes the blobs from below the floor that no message names, and chunks
// that belong to no blob. The order of its reads makes it safe beside writers.
func (l *Log) sweep(ctx context.Context) error {
	strays, err := l.blobs.Begun(ctx)
	if err != nil {
		return fmt.Errorf("list the object store: %w", err)
	}
	used := l.unsent.copy()
	if len(used) > 0 {
		strays = nil // some may be of a blob that is being written
	}
	blobs, err := l.blobs.List(ctx)
	if err != nil {
		return fmt.Errorf("list the object store: %w", err)
	}
	if err := l.noteOldBlobs(ctx, used); err != nil {
		return fmt.Errorf("find the objects in use: %w", err)
	}
	var errs []error
	for _, blob := range blobs {
		delete(strays, blob.NUID)
		head, _, _ := strings.Cut(blob.Name, "-")
		if seq, err := strconv.ParseUint(head, 10, 64); err == nil && seq < l.Floor() && !used[blob.Name] && l.settled(blob.ModTime) {
			errs = append(errs, l.deleteBlob(ctx, blob.Name))
		}
	}
	for nuid := range strays {
		if written, err := l.blobs.LastChunk(ctx, nuid); err == nil && l.settled(written) {
			errs = append(errs, l.blobs.DeleteChunks(ctx, nuid))
		}
	}
	return errors.Join(errs...)
}

// settled reports whether no commit above the floor can name a blob that was written at a time, bar those of [Log.noteOldBlobs].
func (l *Log) settled(written time.Time) bool {
	return !l.store.Shared() || written.Add(blobGrace).Before(l.Horizon())
}

// noteOldBlobs adds the blobs that may have been begun below the floor for a message above it.
func (l *Log) noteOldBlobs(ctx context.Context, used map[string]bool) error {
	subjects := []string{eventsSubject, keptSubject}
	for partition := range l.layout.Count() {
		subjects = append(subjects, recordsSubject(partition), checkpointSubject(partition))
	}
	for _, subject := range subjects {
		seq := l.Floor()
		for range 1 + lateWrites {
			msg, err := l.get(ctx, seq, jetstream.WithGetMsgSubject(subject))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				break
			}
			if err != nil {
				return err
			}
			used[msg.Header.Get(BlobHeader)], seq = true, msg.Sequence+1
		}
	}
	return nil
}
