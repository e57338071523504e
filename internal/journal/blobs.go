package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// An object store is a stream with these subjects. Its own interface can remove
// neither the mark of a deleted object nor the chunks of a half-written one.
const (
	blobStream   = "OBJ_" + blobBucket
	chunkSubject = "$O." + blobBucket + ".C."
	metaSubject  = "$O." + blobBucket + ".M."
)

// A subject has one write under way at a time, so a blob belongs to the next
// message there. Writes that timed out may land in between: up to this many.
const lateWrites = 16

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
	meta := jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(l.maxPayload)}}
	if _, err := l.blobs.Put(ctx, meta, bytes.NewReader(data)); err != nil {
		sent()
		return "", nil, fmt.Errorf("store %d bytes in the object store: %w", len(data), err)
	}
	return name, sent, nil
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
		if seq, err := strconv.ParseUint(head, 10, 64); err == nil && seq < l.Floor() && !used[blob.Name] {
			errs = append(errs, l.deleteBlob(ctx, blob.Name))
		}
	}
	for subject := range strays {
		errs = append(errs, l.blobStream.Purge(ctx, jetstream.WithPurgeSubject(subject)))
	}
	return errors.Join(errs...)
}

// noteOldBlobs adds the blobs that may have been begun below the floor for a message above it.
func (l *Log) noteOldBlobs(ctx context.Context, used map[string]bool) error {
	for _, subject := range []string{eventsSubject, recordsSubject, checkpointSubject, keptSubject} {
		seq := l.Floor()
		for range 1 + lateWrites {
			msg, err := l.stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(subject))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				break
			}
			if err != nil {
				return err
			}
			used[msg.Header.Get(blobHeader)], seq = true, msg.Sequence+1
		}
	}
	return nil
}
