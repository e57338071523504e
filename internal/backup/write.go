package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/version"
)

const requestTimeout = time.Minute

// Site is a master's place on disk.
type Site struct {
	// ID is the master's id.
	ID              string
	DataDir, KeyDir string
	// Clustered is set for a master that shares its data with others.
	Clustered bool
	Logger    *slog.Logger
}

// Write writes an archive of the master to whose server nc leads. The master may
// be at work: the archive has every commit from before the call, and maybe later ones.
func (s Site) Write(ctx context.Context, nc *nats.Conn, to io.Writer) (Summary, error) {
	w := newWriter(to)
	first, err := s.copy(ctx, nc, w)
	if err != nil {
		_ = w.end(entry{Kind: kindFailure, data: []byte(err.Error())}) // it may be the writing that failed
		return Summary{}, err
	}
	err = w.end(entry{Kind: kindEnd, First: first})
	return w.Summary, err
}

// WriteStopped is [Site.Write] for a master that is not running. It cannot start meanwhile.
func (s Site) WriteStopped(ctx context.Context, to io.Writer) (Summary, error) {
	// A master that has just been given a cluster may still have data of its own.
	if _, err := os.Stat(filepath.Join(s.DataDir, storeDir)); err != nil && s.Clustered {
		return Summary{}, errors.New("this master is not running, and alone has no whole copy of its cluster's data; back up one that runs")
	} else if err != nil {
		return Summary{}, fmt.Errorf("there is no data to back up: %w", err)
	}
	if err := checkOwner(s.DataDir); err != nil {
		return Summary{}, err
	}
	server, err := bus.Start(bus.Config{Dir: s.DataDir, Logger: s.Logger})
	if err != nil {
		return Summary{}, err
	}
	summary, err := s.Write(ctx, server.Conn, to)
	return summary, errors.Join(err, server.Close())
}

func (s Site) copy(ctx context.Context, nc *nats.Conn, w *writer) (first uint64, err error) {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return 0, err
	}
	stream, err := js.Stream(ctx, journal.StreamName)
	if err != nil {
		return 0, fmt.Errorf("open the log: %w", err)
	}
	manifest := Manifest{s.ID, version.String(), time.Now().UTC(), journal.Format, bucket.Format, journal.LayoutOf(stream.CachedInfo())}
	if err := w.add(entry{Kind: kindManifest, Manifest: &manifest}); err != nil {
		return 0, err
	}
	if err := copyKeys(s.KeyDir, w); err != nil {
		return 0, fmt.Errorf("copy the keys: %w", err)
	}
	if first, err = copyLog(ctx, js, w); err != nil {
		return 0, fmt.Errorf("copy the log: %w", err)
	}
	// Buckets come last, so that they know every minion that the log speaks of.
	return first, copyBuckets(ctx, js, w)
}

func copyKeys(dir string, w *writer) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			continue
		}
		data, err := os.ReadFile(path)
		if err == nil {
			err = w.add(entry{Kind: kindKey, Name: file.Name(), data: data})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type logCopier struct {
	stream jetstream.Stream
	blobs  jetstream.ObjectStore
	w      *writer
}

// copyLog returns where the log began at the moment that the copy stands for.
//
// A master at work removes old commits and the objects of old checkpoints, but
// only once a later checkpoint has made them needless. So after a stretch that
// lacked anything, the copy goes on to the log's new end.
func copyLog(ctx context.Context, js jetstream.JetStream, w *writer) (first uint64, err error) {
	c := logCopier{w: w}
	if c.stream, err = js.Stream(ctx, journal.StreamName); err != nil {
		return 0, err
	}
	if c.blobs, err = js.ObjectStore(ctx, journal.BlobBucket); err != nil {
		return 0, err
	}
	for copied := uint64(0); ; {
		info, err := c.stream.Info(ctx)
		if err != nil {
			return 0, err
		}
		first, last := info.State.FirstSeq, info.State.LastSeq
		if whole, err := c.stretch(ctx, max(first, copied+1), last); whole || err != nil {
			return first, err
		}
		copied = last
	}
}

// stretch copies the commits from first to last, and reports whether nothing of them was missing.
func (c logCopier) stretch(ctx context.Context, first, last uint64) (whole bool, err error) {
	whole = true
	for seq := first; seq <= last; seq++ {
		msg, err := nextMessage(ctx, c.stream, seq)
		if err != nil || msg == nil || msg.Sequence > last {
			return false, err
		}
		complete, err := c.commit(ctx, msg)
		if err != nil {
			return false, fmt.Errorf("commit %d: %w", msg.Sequence, err)
		}
		whole, seq = whole && complete && msg.Sequence == seq, msg.Sequence
	}
	return whole, nil
}

// nextMessage returns the first message from seq on, or nil if there is none.
func nextMessage(ctx context.Context, stream jetstream.Stream, seq uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(">"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

func (c logCopier) commit(ctx context.Context, msg *jetstream.RawStreamMsg) (complete bool, err error) {
	complete = true
	if name := msg.Header.Get(journal.BlobHeader); name != "" {
		if complete, err = c.blob(ctx, name); err != nil {
			return false, fmt.Errorf("its object %s: %w", name, err)
		}
		if !complete && !journal.Replaceable(msg.Subject) {
			if _, err := c.stream.GetMsg(ctx, msg.Sequence); errors.Is(err, jetstream.ErrMsgNotFound) {
				return false, nil
			}
			return false, fmt.Errorf("its object %s is missing", name)
		}
	}
	// The server's own headers, such as the expected sequence, would be acted on again.
	maps.DeleteFunc(msg.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-") })
	return complete, c.w.add(entry{Kind: kindCommit, Name: msg.Subject, Seq: msg.Sequence, Time: msg.Time, Header: msg.Header, data: msg.Data})
}

func (c logCopier) blob(ctx context.Context, name string) (found bool, err error) {
	data, err := c.blobs.GetBytes(ctx, name)
	if err == nil {
		return true, c.w.add(entry{Kind: kindBlob, Name: name, data: data})
	}
	// An object that is deleted while it is read fails in other ways than by being absent.
	if _, err := c.blobs.GetInfo(ctx, name); errors.Is(err, jetstream.ErrObjectNotFound) {
		return false, nil
	}
	return false, err
}

func copyBuckets(ctx context.Context, js jetstream.JetStream, w *writer) error {
	var names []string
	lister := js.KeyValueStoreNames(ctx)
	for name := range lister.Name() {
		if strings.HasPrefix(name, bucketPrefix) {
			names = append(names, name)
		}
	}
	if err := lister.Error(); err != nil {
		return fmt.Errorf("list the buckets: %w", err)
	}
	for _, name := range names {
		if err := copyBucket(ctx, js, name, w); err != nil {
			return fmt.Errorf("copy the bucket %s: %w", name, err)
		}
	}
	return nil
}

// copyBucket reads the bucket's stream until nothing is left. A watcher stops at a
// count, and so can miss a record that is replaced meanwhile.
func copyBucket(ctx context.Context, js jetstream.JetStream, name string, w *writer) error {
	stream, err := js.Stream(ctx, "KV_"+name)
	if err != nil {
		return err
	}
	for seq := uint64(1); ; {
		msg, err := nextMessage(ctx, stream, seq)
		if err != nil || msg == nil {
			return err
		}
		if err := w.add(entry{Kind: kindRecord, Bucket: name, Name: strings.TrimPrefix(msg.Subject, "$KV."+name+"."), data: msg.Data}); err != nil {
			return err
		}
		seq = msg.Sequence + 1
	}
}
