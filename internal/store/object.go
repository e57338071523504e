package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// PutObject writes an object one chunk after another. The client library's Put answers a moment
// without a leader by sending a later chunk in place of the refused one, and reports success.
func PutObject(ctx context.Context, js jetstream.Publisher, bucket, name string, data []byte, chunkSize int) error {
	digest := sha256.Sum256(data)
	info := jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(chunkSize)}},
		Bucket:     bucket, NUID: rand.Text(), Size: uint64(len(data)), Digest: "SHA-256=" + base64.URLEncoding.EncodeToString(digest[:]),
	}
	for chunk := range slices.Chunk(data, chunkSize) {
		if _, err := js.Publish(ctx, "$O."+bucket+".C."+info.NUID, chunk); err != nil {
			return err
		}
		info.Chunks++
	}
	meta, err := json.Marshal(info)
	if err != nil {
		return err
	}
	_, err = js.PublishMsg(ctx, &nats.Msg{
		Subject: "$O." + bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name)),
		Header:  nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}, Data: meta,
	})
	return err
}
