package fileserver

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	diskBytes  = 2 << 30
	blockBytes = 4 << 10
	// Small files may pass the limit by this share of it before they cause a sweep.
	slackShare = 64
)

// disk is a folder of cached files, whose times of modification say when they
// were last used. A small file is kept under its name, so that its hash is at
// hand before the master is asked. A large one is kept under its hash.
type disk struct {
	dir   string
	limit int64

	mu    sync.Mutex
	slack int64 // what may be written before the next sweep
}

func newDisk(dir string, limit int64) *disk { return &disk{dir: dir, limit: limit} }

// charged returns how much of the limit a file of this size takes.
func charged(size int64) int64 { return max(size, blockBytes) }

// entry returns the path of a key, which is hashed as it may be any text.
func (d *disk) entry(key string) string { return filepath.Join(d.dir, sum([]byte(key))) }

// create opens an entry, which may be new. It replaces what cannot be opened, and
// the folder too, as people clear caches under running programs.
func (d *disk) create(path string, flag int) (*os.File, error) {
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(d.dir, 0o700); err != nil { //nolint:gosec // a folder needs its x bit
		return nil, err
	}
	flag |= os.O_CREATE | syscall.O_NOFOLLOW
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil && os.RemoveAll(path) == nil {
		return os.OpenFile(path, flag, 0o600)
	}
	return file, err
}

// touch marks an entry as used. If that fails, it is only evicted sooner.
func touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// readSmall returns whatever is kept for a name. If that is damaged or half
// written, the master does not know its hash, and sends the file.
func (d *disk) readSmall(r ref) content {
	path := d.entry(r.String())
	data, err := os.ReadFile(path)
	if err != nil {
		return content{}
	}
	touch(path)
	return content{sum(data), string(data)}
}

// writeSmall keeps a file if it can: a minion whose disk is full must still run
// the state that clears it.
func (d *disk) writeSmall(r ref, data []byte) {
	d.makeRoom(charged(int64(len(data))))
	if file, err := d.create(d.entry(r.String()), os.O_WRONLY|os.O_TRUNC); err == nil {
		_, _ = file.Write(data)
		_ = file.Close()
	}
}

// makeRoom sweeps for small files, without reading the folder for each.
func (d *disk) makeRoom(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.slack -= size; d.slack < 0 {
		d.slack = d.limit / slackShare
		d.sweep(size)
	}
}

// sweep evicts the entries that were used longest ago, until there is room for
// so many more bytes or all that remain are in use.
func (d *disk) sweep(room int64) {
	entries, _ := os.ReadDir(d.dir) // what cannot be listed cannot be evicted
	infos := make([]fs.FileInfo, 0, len(entries))
	excess := room - d.limit
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
			excess += charged(info.Size())
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range infos {
		if excess > 0 && evict(filepath.Join(d.dir, info.Name())) {
			excess -= charged(info.Size())
		}
	}
}

// evict removes an entry, unless some process is using it.
func evict(path string) bool {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		if lock(file, syscall.LOCK_EX) != nil {
			return false
		}
	}
	return os.RemoveAll(path) == nil
}

// lock takes or converts a lock on an entry. If another's is in the way, the
// error is [syscall.EWOULDBLOCK].
func lock(file *os.File, how int) error {
	return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
}
