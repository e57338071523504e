// Package atomicfile replaces files so that a reader, or a restart after a
// crash, finds either all of the old content or all of the new.
//
// Content goes to a hidden file beside the target, which is synced and then
// renamed over it; the folder is synced last. A symbolic link at the target is
// replaced, not followed.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write durably replaces the file at path with data. The file gets exactly the
// permissions perm, whatever the umask, and never has wider ones.
func Write(path string, data []byte, perm fs.FileMode) error {
	f, err := Create(path, perm&0o600)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.Chmod(perm); err != nil {
		return err
	}
	return f.Commit()
}

// File is the next content of a path. Write to it, set its owner and mode, and
// call [File.Commit]. Until then the path is untouched.
type File struct {
	*os.File
	path    string
	renamed bool
}

// Create starts a replacement for path, with the permissions perm less the
// umask. The caller should defer [File.Discard].
func Create(path string, perm fs.FileMode) (*File, error) {
	f, err := os.OpenFile(sibling(path), os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	return &File{File: f, path: path}, nil
}

// Commit puts the file in place, durably, and closes it.
func (f *File) Commit() error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), f.path); err != nil {
		return &fs.PathError{Op: "replace", Path: f.path, Err: errors.Unwrap(err)}
	}
	f.renamed = true
	return syncDir(filepath.Dir(f.path))
}

// Discard drops the replacement. After [File.Commit] it does nothing.
func (f *File) Discard() {
	if !f.renamed {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
}

// Symlink makes path a link to target, in place of any file or link that is there.
func Symlink(target, path string) error {
	temp := sibling(path)
	err := os.Symlink(target, temp)
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return &fs.PathError{Op: "link", Path: path, Err: errors.Unwrap(err)}
	}
	return syncDir(filepath.Dir(path))
}

// sibling returns an unused name beside path. It borrows nothing from path's own
// name, which may be as long as a name can be, or match an include such as *.conf.
func sibling(path string) string {
	dir, _ := filepath.Split(path)
	return dir + ".natron-" + rand.Text()
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop folder can be written to, but not opened
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
