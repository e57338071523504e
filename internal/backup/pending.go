package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/store"
)

// pendingFile is an archive that waits for its cluster.
const pendingFile = "restore.pending"

func keepPending(dir string, archive io.ReadSeeker) error {
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := atomicfile.Create(filepath.Join(dir, pendingFile), 0o600)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := io.Copy(file, archive); err != nil {
		return err
	}
	return file.Commit()
}

// Holds reports whether the data directory has the data of a lone master, and that of a cluster's.
func (s Site) Holds() (own, shared bool) {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(s.DataDir, name))
		return err == nil
	}
	return has(storeDir), has(bus.RoutedDir) || has(pendingFile)
}

// Pending is an archive that is to become a new cluster's data.
type Pending struct {
	Summary
	Path string
}

// Pending returns the archive that a restore has left, or nil.
func (s Site) Pending(ctx context.Context) (*Pending, error) {
	p := &Pending{Path: filepath.Join(s.DataDir, pendingFile)}
	file, err := os.Open(p.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if p.Summary, err = read(ctx, file, func(entry) error { return nil }); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Path, err)
	}
	return p, nil
}

// Name tells the archive from any other.
func (p *Pending) Name() string { return p.Master + " " + p.Made.Format(time.RFC3339Nano) }

// Load puts the archive into a store that no master is using, in place of what an earlier try has left there.
func (p *Pending) Load(ctx context.Context, to store.Store) error {
	js, err := to.JetStream()
	if err != nil {
		return err
	}
	// The buckets are only ever given the same records again.
	for _, name := range []string{journal.StreamName, "OBJ_" + journal.BlobBucket} {
		err := store.Do(ctx, to, func(ctx context.Context) error {
			if err := js.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
				return err
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("remove the half-loaded stream %s: %w", name, err)
		}
	}
	file, err := os.Open(p.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return load(ctx, to, file, p.Summary)
}
