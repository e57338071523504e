package file

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/modules/file/diff"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/value"
)

// content is what a file should hold: text, or a stream of any size.
type content struct {
	text   value.String
	stream func() (io.ReadCloser, error)
	// digest, if known, spares reading the stream to compare it, and is checked when it is copied.
	digest source.Digest
}

func fileContent(path string) content {
	return content{stream: func() (io.ReadCloser, error) { return source.OpenRegular(path) }}
}

func (c content) open() (io.ReadCloser, error) {
	if c.stream == nil {
		return io.NopCloser(strings.NewReader(c.text.Text())), nil
	}
	return c.stream()
}

// isIn reports whether the file at path holds the content already.
func (c content) isIn(path string) (bool, error) {
	have, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer have.Close()
	if c.digest != (source.Digest{}) {
		sum, err := source.Sum(have, c.digest.Type)
		return sum == c.digest, err
	}
	want, err := c.open()
	if err != nil {
		return false, err
	}
	defer want.Close()
	return sameBytes(have, want)
}

func sameBytes(a, b io.Reader) (bool, error) {
	const chunk = 64 << 10
	var fromA, fromB bytes.Buffer
	for {
		fromA.Reset()
		fromB.Reset()
		n, errA := fromA.ReadFrom(io.LimitReader(a, chunk))
		_, errB := fromB.ReadFrom(io.LimitReader(b, chunk))
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(fromA.Bytes(), fromB.Bytes()) {
			return false, err
		}
		if n < chunk {
			return true, nil
		}
	}
}

// copyTo writes the content to w, and returns as much of its start as a diff needs.
func (c content) copyTo(w io.Writer) (value.String, error) {
	if c.stream == nil {
		_, err := io.WriteString(w, c.text.Text())
		return c.text, err
	}
	r, err := c.stream()
	if err != nil {
		return value.String{}, err
	}
	defer r.Close()
	head, err := readHead(r)
	if err != nil {
		return value.String{}, err
	}
	return value.Str(head), c.digest.Copy(w, io.MultiReader(strings.NewReader(head), r))
}

// readHead reads one byte more than a diff can show, which tells it that there is more.
func readHead(r io.Reader) (string, error) {
	head, err := io.ReadAll(io.LimitReader(r, diff.MaxBytes+1))
	return string(head), err
}

func fileHead(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return readHead(f)
}

// staged is content that is ready to take a file's place.
type staged struct {
	*atomicfile.File
	head value.String
	// born is what the file's permissions were when it was created.
	born perms
}

// stage writes the content beside path, with the permissions p. The caller must
// commit or discard it.
func (c content) stage(path string, p perms) (*staged, error) {
	f, err := atomicfile.Create(path, p.initial(0o666))
	if err != nil {
		return nil, err
	}
	s := &staged{File: f}
	if err := s.fill(c, p); err != nil {
		f.Discard()
		return nil, err
	}
	return s, nil
}

// fill works on the open file, as whoever owns the folder could swap its name for a link.
func (s *staged) fill(c content, p perms) error {
	info, err := s.Stat()
	if err != nil {
		return err
	}
	s.born = permsOf(info)
	p = p.or(s.born)
	if p.uid != s.born.uid || p.gid != s.born.gid {
		if err := s.Chown(p.uid, p.gid); err != nil {
			return err
		}
	}
	if s.head, err = c.copyTo(s); err != nil {
		return err
	}
	return s.Chmod(p.mode.fileMode())
}

// put replaces the file at path with the content.
func (c content) put(path string, p perms) error {
	s, err := c.stage(path, p)
	if err != nil {
		return err
	}
	defer s.Discard()
	return s.Commit()
}
