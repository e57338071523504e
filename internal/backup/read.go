package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/journal"
)

// maxLine bounds an entry's line of JSON.
const maxLine = 64 << 10

// The errors for an archive that cannot be used.
var (
	ErrForeign = errors.New("it is not a natron backup")
	ErrCut     = errors.New("the archive is cut short")
	ErrDamaged = errors.New("the archive is damaged")
	ErrNewer   = errors.New("the archive is from a later release")
)

// Copy copies an archive, and checks it on the way.
func Copy(ctx context.Context, to io.Writer, from io.Reader) (Summary, error) {
	out := bufio.NewWriter(to)
	summary, err := read(ctx, io.TeeReader(from, out), func(entry) error { return nil })
	// A write that failed would otherwise pass for damage.
	return summary, cmp.Or(out.Flush(), err)
}

// read gives take each entry. Only a nil error says that they were all sound.
func read(ctx context.Context, from io.Reader, take func(entry) error) (Summary, error) {
	r, err := newReader(from)
	for err == nil {
		var e entry
		if e, err = r.next(); err != nil {
			break
		}
		if r.count(e); e.Kind == kindEnd {
			return r.Summary, nil
		}
		err = errors.Join(take(e), ctx.Err())
	}
	return Summary{}, err
}

type reader struct {
	Summary
	in   *bufio.Reader
	sum  hash.Hash
	blob string // the name of the last one
}

func newReader(from io.Reader) (*reader, error) {
	in := bufio.NewReader(from)
	line, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	var version int
	if _, err := fmt.Sscanf(string(line), firstLine, &version); err != nil || version < 1 {
		return nil, ErrForeign
	}
	if version > Version {
		return nil, newer("it is", version, Version)
	}
	zip, err := gzip.NewReader(in)
	if err != nil {
		return nil, unreadable(err)
	}
	return &reader{in: bufio.NewReaderSize(zip, maxLine), sum: sha256.New()}, nil
}

func newer(what string, found, known int) error {
	return fmt.Errorf("%w: %s in format %d, and this natron reads format %d; use the release that wrote it, or a later one", ErrNewer, what, found, known)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrDamaged, fmt.Errorf(format, args...))
}

func unreadable(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return damaged("%w", err)
}

func (r *reader) next() (e entry, err error) {
	line, err := r.in.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &e)
	}
	if err != nil {
		return e, unreadable(err)
	}
	if (e.Kind == kindManifest) != r.Made.IsZero() {
		return e, damaged("it does not begin with its one manifest")
	}
	if e.Kind == kindEnd {
		return e, r.checkEnd(e)
	}
	r.sum.Write(line)
	var data bytes.Buffer // the size is only a claim, so it buys no memory in advance
	if _, err := io.CopyN(&data, r.in, e.Size); err != nil {
		return e, unreadable(err)
	}
	e.data = data.Bytes()
	r.sum.Write(e.data)
	return e, r.check(e)
}

func (r *reader) check(e entry) error {
	switch e.Kind {
	case kindManifest:
		return checkManifest(e.Manifest)
	case kindKey:
		if !filepath.IsLocal(e.Name) || filepath.Base(e.Name) != e.Name || e.Name == "." {
			return damaged("%q is not the plain name of a file", e.Name)
		}
	case kindBlob:
		r.blob = e.Name
	case kindCommit:
		if e.Seq <= r.last || !strings.HasPrefix(e.Name, journal.SubjectPrefix) {
			return damaged("commit %d, on %q, does not belong after commit %d", e.Seq, e.Name, r.last)
		}
		if name := e.Header.Get(journal.BlobHeader); name != "" && name != r.blob && !journal.Replaceable(e.Name) {
			return damaged("commit %d comes without its object %s", e.Seq, name)
		}
	case kindRecord:
		if !strings.HasPrefix(e.Bucket, bucketPrefix) {
			return damaged("%q is not one of natron's buckets", e.Bucket)
		}
	case kindFailure:
		return fmt.Errorf("%w, as the backup failed: %s", ErrCut, e.data)
	default:
		return damaged("it has an entry of the unknown kind %q", e.Kind)
	}
	return nil
}

func checkManifest(m *Manifest) error {
	switch {
	case m == nil:
		return damaged("its manifest is empty")
	case m.LogFormat > journal.Format:
		return newer("its log is", m.LogFormat, journal.Format)
	case m.BucketFormat > bucket.Format:
		return newer("its buckets are", m.BucketFormat, bucket.Format)
	}
	return nil
}

func (r *reader) checkEnd(e entry) error {
	if e.SHA256 != hex.EncodeToString(r.sum.Sum(nil)) {
		return damaged("its checksum does not match")
	}
	// This also has gzip check its own sum, which covers the last entry.
	if rest, err := io.Copy(io.Discard, r.in); err != nil {
		return unreadable(err)
	} else if rest > 0 {
		return damaged("%d bytes follow its end", rest)
	}
	return nil
}
