package journal

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/store"
)

// An object store is a stream with these subjects. Its own interface can remove
// neither the mark of a deleted object nor the chunks of a half-written one.
const (
	blobStream   = "OBJ_" + BlobBucket
	chunkSubject = "$O." + BlobBucket + ".C."
	metaSubject  = "$O." + BlobBucket + ".M."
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
		return store.PutObject(try, l.js, BlobBucket, name, data, l.maxPayload)
	})
}

// getBlob reads a shared store chunk by chunk. The client library would make a consumer, which may land on a server that has just died.
func (l *Log) getBlob(ctx context.Context, name string) ([]byte, error) {
	if !l.store.Shared() {
		return l.blobs.GetBytes(ctx, name)
	}
	info, err := fromAnyCopy(ctx, l.store, func(ctx context.Context) (*jetstream.ObjectInfo, error) { return l.blobs.GetInfo(ctx, name) })
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, info.Size)
	for seq := uint64(0); uint64(len(data)) < info.Size; {
		chunk, err := fromAnyCopy(ctx, l.store, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			return l.blobStream.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(chunkSubject+info.NUID))
		})
		if err != nil {
			return nil, err
		}
		data, seq = append(data, chunk.Data...), chunk.Sequence
	}
	if sum := sha256.Sum256(data); info.Digest != "SHA-256="+base64.URLEncoding.EncodeToString(sum[:]) {
		return nil, jetstream.ErrDigestMismatch
	}
	return data, nil
}

// fromAnyCopy asks again for what is not found, as the server that says so may be behind.
func fromAnyCopy[T any](ctx context.Context, s store.Store, read func(context.Context) (T, error)) (T, error) {
	began := time.Now()
	return store.Ask(ctx, s, func(ctx context.Context) (T, error) {
		found, err := read(ctx)
		if missing := errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrMsgNotFound); missing && time.Since(began) < 2*store.Try {
			err = nats.ErrTimeout
		}
		return found, err
	})
}

// deleteBlob leaves no trace of a blob, if there is one.
func (l *Log) deleteBlob(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	err := l.blobs.Delete(ctx, name)
	if err == nil || errors.Is(err, jetstream.ErrObjectNotFound) {
		err = l.blobStream.Purge(ctx, jetstream.WithPurgeSubject(metaSubject+base64.URLEncoding.EncodeToString([]byte(name))))
	}
	if err != nil {
		return fmt.Errorf("delete %s from the object store: %w", name, err)
	}
	return nil
}

// sweep deletes the blobs from below the floor that no message names, and chunks
// that belong to no blob. The order of its reads makes it safe beside writers.
func (l *Log) sweep(ctx context.Context) error {
	chunks, err := l.blobStream.Info(ctx, jetstream.WithSubjectFilter(chunkSubject+">"))
	if err != nil {
		return fmt.Errorf("list the object store: %w", err)
	}
	strays, used := chunks.State.Subjects, l.unsent.copy()
	if len(used) > 0 {
		strays = nil // some may be of a blob that is being written
	}
	blobs, err := l.blobs.List(ctx, jetstream.ListObjectsShowDeleted())
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return fmt.Errorf("list the object store: %w", err)
	}
	if err := l.noteOldBlobs(ctx, used); err != nil {
		return fmt.Errorf("find the objects in use: %w", err)
	}
	var errs []error
	for _, blob := range blobs {
		delete(strays, chunkSubject+blob.NUID)
		head, _, _ := strings.Cut(blob.Name, "-")
		if seq, err := strconv.ParseUint(head, 10, 64); err == nil && seq < l.Floor() && !used[blob.Name] && l.settled(blob.ModTime) {
			errs = append(errs, l.deleteBlob(ctx, blob.Name))
		}
	}
	for subject := range strays {
		if last, err := l.blobStream.GetLastMsgForSubject(ctx, subject); err != nil || !l.settled(last.Time) {
			continue
		}
		errs = append(errs, l.blobStream.Purge(ctx, jetstream.WithPurgeSubject(subject)))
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
