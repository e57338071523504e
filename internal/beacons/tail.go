package beacons

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

const (
	// maxLine is how much of a line is kept.
	maxLine = 64 << 10
	// markBytes is how much must still be in its place, for a file not to count as truncated.
	markBytes = 256
)

// tail follows the lines that are added to whichever file has a path.
type tail struct {
	path    string
	started bool
	current *reader
	// rotated is read for as long as it grows, as its writer may be slow to let go.
	rotated *reader
}

// follow gives take the new lines. What the file held at the first call is not new.
func (t *tail) follow(ctx context.Context, take func(line string)) error {
	if t.rotated != nil {
		before := t.rotated.offset
		if err := t.rotated.read(ctx, take); err != nil || t.rotated.offset == before {
			t.dropRotated(take)
		}
	}
	first := !t.started
	t.started = true
	if t.current != nil {
		if err := t.current.read(ctx, take); err != nil {
			return err
		}
		if info, err := os.Stat(t.path); err != nil || os.SameFile(info, t.current.info) {
			return nil // a file that is gone may have no successor yet
		}
		t.dropRotated(take)
		t.rotated = t.current
	}
	var err error
	if t.current, err = openReader(t.path, first); err != nil {
		// A file that was there all along, but could not be read, has no new lines.
		t.started = !first || errors.Is(err, fs.ErrNotExist)
		return err
	}
	return t.current.read(ctx, take)
}

func (t *tail) dropRotated(take func(string)) {
	if t.rotated == nil {
		return
	}
	if len(t.rotated.partial) > 0 {
		take(string(t.rotated.partial))
	}
	_ = t.rotated.file.Close() // it was only read
	t.rotated = nil
}

func (t *tail) Close() error {
	if t.dropRotated(func(string) {}); t.current == nil {
		return nil
	}
	return t.current.file.Close()
}

// reader is a place in one file.
type reader struct {
	file    *os.File
	info    fs.FileInfo
	offset  int64
	mark    []byte // what came just before offset
	partial []byte // a line whose end has not been written
}

func openReader(path string, atEnd bool) (*reader, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not block
	if err != nil {
		return nil, err
	}
	r := &reader{file: file}
	if r.info, err = file.Stat(); err == nil && !r.info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if atEnd {
		r.offset = r.info.Size()
		r.mark = r.behind()
	}
	return r, nil
}

// behind returns what the file now has just before the offset.
func (r *reader) behind() []byte {
	mark := make([]byte, min(r.offset, markBytes))
	n, _ := r.file.ReadAt(mark, r.offset-int64(len(mark))) // a short read shows as a difference
	return mark[:n]
}

func (r *reader) read(ctx context.Context, take func(string)) error {
	if !bytes.Equal(r.behind(), r.mark) {
		r.offset, r.mark, r.partial = 0, nil, nil
	}
	for chunk := make([]byte, 16<<10); ctx.Err() == nil; {
		n, err := r.file.ReadAt(chunk, r.offset)
		r.offset, r.mark = r.offset+int64(n), append(r.mark, chunk[max(n-markBytes, 0):n]...)
		r.mark = r.mark[max(len(r.mark)-markBytes, 0):]
		for piece := range bytes.Lines(chunk[:n]) {
			r.partial = append(r.partial, piece[:min(len(piece), maxLine-len(r.partial))]...)
			if piece[len(piece)-1] == '\n' {
				take(strings.TrimRight(string(r.partial), "\r\n"))
				r.partial = r.partial[:0]
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}
