package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Objects is an object store. It works on the stream beneath wherever the client library's
// interface is unsafe during an election, or leaves something behind.
type Objects struct {
	store   Store
	js      jetstream.JetStream
	bucket  string
	library jetstream.ObjectStore
	stream  jetstream.Stream
}

// Objects opens an object store, and creates it if there is none.
func (s Store) Objects(ctx context.Context, js jetstream.JetStream, bucket string) (*Objects, error) {
	o := &Objects{store: s, js: js, bucket: bucket}
	return o, Do(ctx, s, func(ctx context.Context) (err error) {
		o.library, err = js.ObjectStore(ctx, bucket)
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			o.library, err = js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Storage: jetstream.FileStorage, Replicas: s.Replicas})
		}
		if err == nil {
			o.stream, err = js.Stream(ctx, o.StreamName())
		}
		return err
	})
}

// StreamName names the stream that holds the objects.
func (o *Objects) StreamName() string { return "OBJ_" + o.bucket }

func (o *Objects) chunkSubject(nuid string) string { return "$O." + o.bucket + ".C." + nuid }

func (o *Objects) metaSubject(name string) string {
	return "$O." + o.bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "SHA-256=" + base64.URLEncoding.EncodeToString(sum[:])
}

// Put tries once to write an object, one chunk after another. The client library answers a moment
// without a leader by sending a later chunk in place of the refused one, and reports success.
func (o *Objects) Put(ctx context.Context, name string, data []byte, chunkSize int) error {
	info := jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(chunkSize)}},
		Bucket:     o.bucket, NUID: rand.Text(), Size: uint64(len(data)), Digest: digest(data),
	}
	for chunk := range slices.Chunk(data, chunkSize) {
		if _, err := o.js.Publish(ctx, o.chunkSubject(info.NUID), chunk); err != nil {
			return err
		}
		info.Chunks++
	}
	meta, err := json.Marshal(info)
	if err != nil {
		return err
	}
	_, err = o.js.PublishMsg(ctx, &nats.Msg{
		Subject: o.metaSubject(name), Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}, Data: meta,
	})
	return err
}

// Get reads a shared store chunk by chunk. The client library would make a consumer, which may land on a server that has just died.
func (o *Objects) Get(ctx context.Context, name string) ([]byte, error) {
	if !o.store.Shared() {
		return o.library.GetBytes(ctx, name)
	}
	info, err := fromAnyCopy(ctx, o.store, func(ctx context.Context) (*jetstream.ObjectInfo, error) { return o.library.GetInfo(ctx, name) })
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, info.Size)
	for seq := uint64(0); uint64(len(data)) < info.Size; {
		chunk, err := fromAnyCopy(ctx, o.store, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			return o.stream.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(o.chunkSubject(info.NUID)))
		})
		if err != nil {
			return nil, err
		}
		data, seq = append(data, chunk.Data...), chunk.Sequence
	}
	if info.Digest != digest(data) {
		return nil, jetstream.ErrDigestMismatch
	}
	return data, nil
}

// fromAnyCopy asks again for what is not found, as the server that says so may be behind.
func fromAnyCopy[T any](ctx context.Context, s Store, read func(context.Context) (T, error)) (T, error) {
	began := time.Now()
	return Ask(ctx, s, func(ctx context.Context) (T, error) {
		found, err := read(ctx)
		if missing := errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrMsgNotFound); missing && time.Since(began) < 2*Try {
			err = nats.ErrTimeout
		}
		return found, err
	})
}

// Delete leaves no trace of an object, if there is one. The client library would leave a mark.
func (o *Objects) Delete(ctx context.Context, name string) error {
	if err := o.library.Delete(ctx, name); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
		return err
	}
	return o.stream.Purge(ctx, jetstream.WithPurgeSubject(o.metaSubject(name)))
}

// List includes the objects whose deletion was cut short.
func (o *Objects) List(ctx context.Context) ([]*jetstream.ObjectInfo, error) {
	all, err := o.library.List(ctx, jetstream.ListObjectsShowDeleted())
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	return all, err
}

// Begun returns the NUID of every object that has a chunk. A half-written one is in no [Objects.List].
func (o *Objects) Begun(ctx context.Context) (map[string]bool, error) {
	info, err := o.stream.Info(ctx, jetstream.WithSubjectFilter(o.chunkSubject(">")))
	if err != nil {
		return nil, err
	}
	nuids := make(map[string]bool, len(info.State.Subjects))
	for subject := range info.State.Subjects {
		nuids[strings.TrimPrefix(subject, o.chunkSubject(""))] = true
	}
	return nuids, nil
}

// LastChunk returns when the last chunk with a NUID was written.
func (o *Objects) LastChunk(ctx context.Context, nuid string) (time.Time, error) {
	last, err := o.stream.GetLastMsgForSubject(ctx, o.chunkSubject(nuid))
	if err != nil {
		return time.Time{}, err
	}
	return last.Time, nil
}

// DeleteChunks removes a half-written object.
func (o *Objects) DeleteChunks(ctx context.Context, nuid string) error {
	return o.stream.Purge(ctx, jetstream.WithPurgeSubject(o.chunkSubject(nuid)))
}
