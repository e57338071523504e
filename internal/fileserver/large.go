package fileserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/natron/natron/internal/sleep"
)

// lockPause is the time between tries at an entry that another is filling. A
// blocking flock could not be cancelled.
const lockPause = 20 * time.Millisecond

// filler writes a file from an offset to its end.
type filler func(w io.Writer, offset int64) error

// largeFile is an open entry, which holds a large file or its start. Its readers
// share a lock on it, and whoever adds to it holds that lock alone.
type largeFile struct {
	*os.File
	disk *disk
	want description
}

// openLarge returns the file that want describes, after fill has added what the
// cache lacks. If that does not give the hash, the error is [errChanged].
func (d *disk) openLarge(ctx context.Context, want description, fill filler) (io.ReadCloser, error) {
	for {
		file, err := d.create(d.entry(want.SHA256), os.O_RDWR)
		if err != nil {
			return nil, err
		}
		large := largeFile{file, d, want}
		if err = large.complete(ctx, fill); err == nil {
			return large, nil
		}
		_ = file.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
		if !sleep.For(ctx, lockPause) {
			return nil, ctx.Err()
		}
	}
}

// complete leaves the entry whole, verified, locked for reading and at its start.
func (f largeFile) complete(ctx context.Context, fill filler) error {
	if err := f.claim(); err != nil {
		return err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return f.Read(p)
	}))
	if err == nil && size < f.want.Version.Size {
		f.disk.sweep(charged(f.want.Version.Size) - charged(size))
		err = fill(io.MultiWriter(f.File, hash), size)
	}
	if errors.Is(err, syscall.ENOSPC) {
		f.discard() // the start of a file is not worth a full disk
	}
	if err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.want.SHA256 {
		f.discard()
		return errChanged
	}
	touch(f.Name())
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return lock(f.File, syscall.LOCK_SH)
}

// claim locks the entry: for reading if it has its full size, and otherwise for writing.
func (f largeFile) claim() error {
	if err := lock(f.File, syscall.LOCK_SH); err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil || info.Size() >= f.want.Version.Size {
		return err
	}
	return lock(f.File, syscall.LOCK_EX)
}

// discard removes the entry, unless another has already put a new one in its place.
func (f largeFile) discard() {
	mine, err1 := f.Stat()
	current, err2 := os.Stat(f.Name())
	if err1 == nil && err2 == nil && os.SameFile(mine, current) {
		_ = os.Remove(f.Name()) // if it stays, it is refused again
	}
}

// Close also evicts what was over the limit only because it was in use.
func (f largeFile) Close() error {
	defer f.disk.sweep(0)
	return f.File.Close()
}

type readerFunc func(p []byte) (int, error)

func (r readerFunc) Read(p []byte) (int, error) { return r(p) }
