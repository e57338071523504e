// Package backup copies a master's data and keys to an archive, and back.
//
// An archive holds messages and not JetStream's files, so it depends on no one
// server's layout. It is a line that gives its version, and then a gzip stream of
// entries. Each is a line of JSON followed by as many bytes as that says:
//
//	manifest, key..., (blob?, commit)..., record..., end
package backup

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/core"
)

// Version is the version of the archive's own layout.
const Version = 1

const firstLine = "natron backup %d\n"

// bucketPrefix begins the name of each bucket that is backed up.
const bucketPrefix = "NATRON_"

type kind string

const (
	kindManifest kind = "manifest"
	kindKey      kind = "key"    // a file in the directory of keys
	kindBlob     kind = "blob"   // an object, which the next commit names
	kindCommit   kind = "commit" // a message of the log
	kindRecord   kind = "record" // a value in a bucket; an empty one is a deletion
	kindEnd      kind = "end"
	kindFailure  kind = "failure" // in place of the end: why the writer gave up
)

type entry struct {
	Kind     kind        `json:"kind"`
	Manifest *Manifest   `json:"manifest,omitempty"`
	Bucket   string      `json:"bucket,omitempty"`
	Name     string      `json:"name,omitempty"` // of a file, an object, a subject or a bucket's key
	Seq      uint64      `json:"seq,omitempty"`
	Time     time.Time   `json:"time,omitzero"`
	Header   nats.Header `json:"header,omitempty"`
	Size     int64       `json:"size,omitempty"`
	// First, at the end, is where the log began by then. Earlier commits are not restored.
	First uint64 `json:"first,omitempty"`
	// SHA256, at the end, is the sum of all the entries before.
	SHA256 string `json:"sha256,omitempty"`

	data []byte
}

// Manifest says where an archive comes from.
type Manifest struct {
	Master  string    `json:"master"`
	Release string    `json:"release"`
	Made    time.Time `json:"made"`
	// LogFormat and BucketFormat are the versions of the stored format.
	LogFormat    int `json:"log_format"`
	BucketFormat int `json:"bucket_format"`
	core.Layout
}

// Summary describes a whole archive.
type Summary struct {
	Manifest
	Commits int `json:"commits"`

	first, last uint64
}

func (s *Summary) count(e entry) {
	switch e.Kind {
	case kindManifest:
		s.Manifest = *e.Manifest
	case kindCommit:
		s.Commits, s.last = s.Commits+1, e.Seq
	case kindEnd:
		s.first = e.First
	}
}

type writer struct {
	Summary
	out *bufio.Writer
	zip *gzip.Writer
	sum hash.Hash
}

func newWriter(to io.Writer) *writer {
	out := bufio.NewWriterSize(to, 64<<10)
	fmt.Fprintf(out, firstLine, Version)
	zip, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	return &writer{out: out, zip: zip, sum: sha256.New()}
}

func (w *writer) add(e entry) error {
	w.count(e)
	e.Size = int64(len(e.data))
	to := io.MultiWriter(w.zip, w.sum)
	if err := json.NewEncoder(to).Encode(e); err != nil {
		return err
	}
	_, err := to.Write(e.data)
	return err
}

// end writes the last entry.
func (w *writer) end(e entry) error {
	e.SHA256 = hex.EncodeToString(w.sum.Sum(nil))
	if err := errors.Join(w.add(e), w.zip.Close()); err != nil {
		return err
	}
	return w.out.Flush()
}
