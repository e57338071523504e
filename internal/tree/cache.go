package tree

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/internal/lru"
)

const (
	// MaxLoad is the largest file that [Tree.Load] reads.
	MaxLoad = 32 << 20

	cacheBytes = 64 << 20

	// tick is the coarsest timestamp of any file system. A file that changed
	// less than this before it was read can change again and keep its version.
	tick = 2 * time.Second
	// fineTick is that of one which records fractions of a second, with room to spare.
	fineTick = 100 * time.Millisecond
)

// file is a regular file as one stat saw it.
type file struct {
	name, path string
	mode       fs.FileMode
	version
}

// version tells a file's contents apart. It has the inode's change time, which
// unlike the modification time cannot be set back.
type version struct {
	inode                   uint64
	size, modified, changed int64
}

func stat(name, path string) (file, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &st)
	}
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		return file{}, missing(path + " does not exist")
	case err != nil:
		return file{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	case st.Mode&unix.S_IFMT != unix.S_IFREG:
		return file{}, missing(path + " is not a regular file")
	}
	return file{name, path, fs.FileMode(st.Mode).Perm(), version{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}}, nil
}

// view is what the cache can hold of a file.
type view uint8

const (
	contents view = iota
	digest
)

func (v view) read(f file) (string, error) {
	r, err := os.Open(f.path)
	if err != nil {
		return "", err
	}
	defer r.Close()
	if v == digest {
		sum := sha256.New()
		_, err := io.Copy(sum, r)
		return hex.EncodeToString(sum.Sum(nil)), err
	}
	var text strings.Builder
	if f.size <= MaxLoad {
		text.Grow(int(f.size))
		_, err = io.CopyBuffer(&text, io.LimitReader(r, MaxLoad+1), make([]byte, min(f.size+1, 32<<10)))
	}
	if f.size > MaxLoad || text.Len() > MaxLoad {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a file that is rendered", f.path, MaxLoad>>20)
	}
	return text.String(), err
}

type key struct {
	path string
	view view
}

type entry struct {
	version version
	settled bool // any further edit will change the version
	text    string
}

// cache keeps the views that were used last.
type cache struct {
	now   func() time.Time
	views *lru.Cache[key, entry]
}

func newCache() *cache { return &cache{time.Now, lru.New[key, entry](cacheBytes)} }

func (c *cache) get(f file, v view) (string, error) {
	k := key{f.path, v}
	old, _ := c.views.Get(k)
	if old.settled && old.version == f.version {
		return old.text, nil
	}
	changed := time.Unix(0, f.changed)
	age := c.now().Sub(changed)
	settled := age > tick || age > fineTick && changed.Nanosecond() != 0
	text, err := v.read(f)
	if err != nil {
		return "", err
	}
	if text == old.text {
		text = old.text // so that callers compare it by address
	}
	c.views.Put(k, entry{f.version, settled, text}, len(text))
	return text, nil
}
