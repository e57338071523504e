package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/store"
)

// What a restore makes lies inside the data directory, which may be a mount point.
const (
	storeDir    = "jetstream"
	lockFile    = "lock"
	stagingDir  = "restoring"
	asidePrefix = "before-restore-"
)

// ErrOccupied is wrapped by the error for a restore over data or other keys.
var ErrOccupied = errors.New("is not empty")

// Restored is what a restore did.
type Restored struct {
	Summary
	// SetAside lists the directories that now hold what was in the way.
	SetAside []string `json:"set_aside,omitempty"`
}

// obstacle is the files of one directory that are in a restore's way.
type obstacle struct {
	dir   string
	names []string
}

// Restore brings an archive back. It checks all of it before it changes anything,
// and builds the new store beside the old, so that until its last few renames a
// failure leaves what was there. It deletes nothing: what is in the way is
// refused, or with setAside moved.
//
// A cluster's store exists only while its masters run, so there the archive is left [Site.Pending].
func (s Site) Restore(ctx context.Context, archive io.ReadSeeker, setAside bool) (r Restored, err error) {
	var keys []entry
	r.Summary, err = read(ctx, archive, func(e entry) error {
		if e.Kind == kindKey {
			keys = append(keys, e)
		}
		return nil
	})
	if err != nil {
		return r, err
	}
	unlock, err := s.lock()
	if err != nil {
		return r, err
	}
	staging := filepath.Join(s.DataDir, stagingDir)
	defer func() { err = errors.Join(err, os.RemoveAll(staging), unlock()) }()

	obstacles, err := s.obstacles(keys)
	if err != nil {
		return r, err
	}
	if len(obstacles) > 0 && !setAside {
		return r, fmt.Errorf("%s %w: it has %s", obstacles[0].dir, ErrOccupied, strings.Join(obstacles[0].names, ", "))
	}
	if err := s.stage(ctx, staging, archive, r.Summary); err != nil {
		return r, err
	}
	if r.SetAside, err = moveAside(obstacles); err != nil {
		return r, err
	}
	return r, s.install(staging, keys)
}

func (s Site) lock() (unlock func() error, err error) {
	for _, dir := range []string{s.DataDir, s.KeyDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	if err := checkOwner(s.DataDir); err != nil {
		return nil, err
	}
	return lockfile.Claim(filepath.Join(s.DataDir, lockFile))
}

// checkOwner keeps root from leaving files that the master's own user cannot open.
func checkOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 && stat.Uid != 0 {
		return fmt.Errorf("%s belongs to the user with id %d; run this as that user", dir, stat.Uid)
	}
	return nil
}

func (s Site) obstacles(keys []entry) (found []obstacle, err error) {
	files, err := os.ReadDir(s.DataDir)
	if err != nil {
		return nil, err
	}
	data, other := obstacle{dir: s.DataDir}, obstacle{dir: s.KeyDir}
	for _, file := range files {
		if !stays(file.Name()) {
			data.names = append(data.names, file.Name())
		}
	}
	for _, key := range keys {
		present, err := os.ReadFile(filepath.Join(s.KeyDir, key.Name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && !bytes.Equal(present, key.data) {
			other.names = append(other.names, key.Name)
		}
	}
	for _, o := range []obstacle{data, other} {
		if len(o.names) > 0 {
			found = append(found, o)
		}
	}
	return found, nil
}

// stays reports whether a file of the data directory is no data. The next master
// needs "processes" to end the commands that the last one left behind.
func stays(name string) bool {
	return name == lockFile || name == stagingDir || name == "processes" || name == "lost+found" || strings.HasPrefix(name, asidePrefix)
}

func (s Site) stage(ctx context.Context, dir string, archive io.ReadSeeker, whole Summary) error {
	if err := os.RemoveAll(dir); err != nil { // a restore that was killed leaves one
		return err
	}
	if s.Clustered {
		return keepPending(dir, archive)
	}
	server, err := bus.Start(bus.Config{Dir: dir, Logger: s.Logger})
	if err != nil {
		return err
	}
	return errors.Join(load(ctx, store.Store{Conn: server.Conn}, archive, whole), server.Close())
}

func moveAside(obstacles []obstacle) (dirs []string, err error) {
	name := asidePrefix + time.Now().UTC().Format("20060102T150405.000")
	for _, o := range obstacles {
		aside := filepath.Join(o.dir, name)
		if err := os.Mkdir(aside, 0o700); err != nil {
			return dirs, err
		}
		dirs = append(dirs, aside)
		for _, file := range o.names {
			if err := os.Rename(filepath.Join(o.dir, file), filepath.Join(aside, file)); err != nil {
				return dirs, err
			}
		}
	}
	return dirs, nil
}

// install moves the store last: a master that found it without its keys would make new ones.
func (s Site) install(staging string, keys []entry) error {
	for _, key := range keys {
		path := filepath.Join(s.KeyDir, key.Name)
		if _, err := os.Stat(path); err == nil {
			continue // it is the same, and may be a link or read-only
		}
		if err := atomicfile.Write(path, key.data, 0o600); err != nil {
			return err
		}
	}
	staged := storeDir
	if s.Clustered {
		staged = pendingFile
	}
	if err := os.Rename(filepath.Join(staging, staged), filepath.Join(s.DataDir, staged)); err != nil {
		return err
	}
	dir, err := os.Open(s.DataDir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
