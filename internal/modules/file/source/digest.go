package source

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"path"
	"strings"

	"github.com/natron/natron/internal/hashlib"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// Digest is a hash of a file. The zero Digest is none.
type Digest struct{ Type, Hex string }

func newHash(typ string) (hash.Hash, error) {
	if h := hashlib.New(typ); h != nil {
		return h, nil
	}
	return nil, fmt.Errorf("unknown hash type %q; use one of %s", typ, strings.Join(hashlib.Names(), ", "))
}

// Sum reads r to its end, and returns its digest of the given type.
func Sum(r io.Reader, typ string) (Digest, error) {
	h, err := newHash(typ)
	if err != nil {
		return Digest{}, err
	}
	_, err = io.Copy(h, r)
	return Digest{typ, hex.EncodeToString(h.Sum(nil))}, err
}

// Copy copies src to dst, and then fails unless it had the digest d. The zero
// Digest accepts anything.
func (d Digest) Copy(dst io.Writer, src io.Reader) error {
	if d == (Digest{}) {
		_, err := io.Copy(dst, src)
		return err
	}
	got, err := Sum(io.TeeReader(src, dst), d.Type)
	if err == nil && got != d {
		return &MismatchError{got, d}
	}
	return err
}

// MismatchError is the error for a source that does not have its digest.
type MismatchError struct{ got, want Digest }

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the source has the %s hash %s, and should have %s", e.want.Type, e.got.Hex, e.want.Hex)
}

// digestOf takes the type of a bare digest from its length.
func digestOf(digits string) (Digest, bool) {
	if raw, err := hex.DecodeString(digits); err == nil {
		for _, typ := range hashlib.Names() {
			if hashlib.New(typ).Size() == len(raw) {
				return Digest{typ, strings.ToLower(digits)}, true
			}
		}
	}
	return Digest{}, false
}

// Expected reads a source_hash: a digest, type=digest, or the source of a list
// of sums. From a list it takes the entry for the earliest of names that has
// one, and failing that the first entry.
func (f *Fetcher) Expected(ctx context.Context, given value.String, env string, insecure bool, names ...string) (Digest, error) {
	if !strings.Contains(given.Text(), "/") {
		return parseDigest(given)
	}
	r, err := Parse(given, env)
	if err != nil {
		return Digest{}, err
	}
	r.Insecure = insecure
	list, err := f.Text(ctx, r)
	if err != nil {
		return Digest{}, err
	}
	if d, ok := pickDigest(list.Text(), names); ok {
		return d, nil
	}
	return Digest{}, fmt.Errorf("source_hash %s holds no hash", r)
}

func parseDigest(given value.String) (Digest, error) {
	typ, digits, typed := strings.Cut(given.Text(), "=")
	if !typed {
		digits = typ
	}
	d, ok := digestOf(strings.TrimSpace(digits))
	if !ok || typed && d.Type != strings.ToLower(strings.TrimSpace(typ)) {
		return Digest{}, fmt.Errorf("source_hash %q is not a hash of the right length, such as sha256=<64 digits>, or the address of a list of them", given)
	}
	return d, nil
}

// sumsWord splits a line of `sum  *name`, `name sum` or `SHA256 (name) = sum`.
var sumsWord = lazy.Regexp(`[^\s*()=:\x{FEFF}]+`)

func pickDigest(list string, names []string) (best Digest, found bool) {
	bestRank := len(names) + 1
	for line := range strings.Lines(list) {
		var d Digest
		rank := len(names)
		for _, word := range sumsWord().FindAllString(line, -1) {
			if digest, ok := digestOf(word); ok && d == (Digest{}) {
				d = digest
			}
			for i, name := range names[:rank] {
				if name != "" && (word == name || path.Base(word) == name) {
					rank = min(rank, i)
				}
			}
		}
		if d != (Digest{}) && rank < bestRank {
			best, bestRank, found = d, rank, true
		}
	}
	return best, found
}
