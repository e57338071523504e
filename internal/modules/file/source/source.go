// Package source finds and streams the files that states and modules name:
// salt:// names, local paths and http(s) addresses.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/value"
)

// MaxText is the size of the largest file that is ever read into memory.
const MaxText = 32 << 20

// Tree serves salt:// names. It may also be a [Hasher], a [Stater] or a [DirLister].
type Tree interface {
	// Open's error for a file that does not exist wraps [fs.ErrNotExist].
	Open(ctx context.Context, env, name string) (io.ReadCloser, error)
	// List returns the full names of the files at any depth below dir.
	List(ctx context.Context, env, dir string) ([]string, error)
}

// Hasher gives a file's digest in hex, so that an unchanged file is not fetched.
type Hasher interface {
	SHA256(ctx context.Context, env, name string) (string, error)
}

// Stater gives a file's mode, which `mode: keep` needs.
type Stater interface {
	Stat(ctx context.Context, env, name string) (tree.Info, error)
}

// DirLister lists directories, empty ones included, which `include_empty` needs.
type DirLister interface {
	ListDirs(ctx context.Context, env, dir string) ([]string, error)
	IsDir(ctx context.Context, env, dir string) (bool, error)
}

// Kind is where a source lives.
type Kind int

// The kinds of source.
const (
	InTree Kind = iota
	OnDisk
	OnWeb
)

// Ref names a source.
type Ref struct {
	Kind Kind
	// Name is the name in the tree, the path or the address.
	Name string
	Env  string
	// Given is the source as it was written.
	Given value.String
	// Insecure skips the check of an https server's certificate.
	Insecure bool
}

// Parse reads a source. A salt:// name is in the environment env unless it
// names its own.
func Parse(given value.String, env string) (Ref, error) {
	text, err := guard.Path(given)
	if err != nil {
		return Ref{}, err
	}
	if name, own, ok := tree.ParseURL(text); ok {
		err := keepShape(given, "?")
		return Ref{Kind: InTree, Name: name, Env: cmp.Or(own, env), Given: given}, err
	}
	if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		// Outside text may be the whole address, but cannot reshape the author's.
		if !guard.IsOutside(given.Slice(0, 1)) {
			err = keepShape(given, "?#&@%")
		}
		return Ref{Kind: OnWeb, Name: text, Given: given}, err
	}
	if path := strings.TrimPrefix(text, "file://"); strings.HasPrefix(path, "/") {
		return Ref{Kind: OnDisk, Name: path, Given: given}, nil
	}
	return Ref{}, fmt.Errorf("source %q is not a salt://, file://, http:// or https:// address, or an absolute path", redact(given.String()))
}

// keepShape refuses outside text that brings one of an address's special characters.
func keepShape(given value.String, special string) error {
	if _, err := guard.Pattern(given, special); err != nil {
		return guard.Refuse(value.Str(redact(given.String())), "would reshape the address with one of "+special)
	}
	return nil
}

// String returns the source for a message, without secrets or a password.
func (r Ref) String() string { return redact(r.Given.String()) }

// Fetcher opens sources. It is safe for concurrent use.
type Fetcher struct {
	tree             Tree
	secure, insecure *http.Client
}

// NewFetcher returns a Fetcher whose salt:// names are those of t.
func NewFetcher(t Tree) *Fetcher {
	return &Fetcher{tree: t, secure: newClient(false), insecure: newClient(true)}
}

// Open streams a source. The error for one that does not exist wraps [fs.ErrNotExist].
func (f *Fetcher) Open(ctx context.Context, r Ref) (body io.ReadCloser, err error) {
	switch r.Kind {
	case InTree:
		body, err = f.tree.Open(ctx, r.Env, r.Name)
	case OnDisk:
		body, err = OpenRegular(r.Name)
	case OnWeb:
		body, err = f.get(ctx, r)
	}
	if err != nil {
		return nil, r.wrap(err)
	}
	return cancellable{ctx, body}, nil
}

func (r Ref) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("source %s: %w", r, err)
}

// Text reads a source of at most [MaxText] bytes. What comes from the web, or
// from a file that outside text chose, is marked as outside text.
func (f *Fetcher) Text(ctx context.Context, r Ref) (value.String, error) {
	body, err := f.Open(ctx, r)
	if err != nil {
		return value.String{}, err
	}
	defer body.Close()
	text, err := ReadText(body)
	if r.Kind == OnWeb || r.Kind == OnDisk && guard.IsOutside(r.Given) {
		return value.MarkedStr(text, value.Outside), r.wrap(err)
	}
	return value.Str(text), r.wrap(err)
}

// Known returns a source's digest if that can be had without reading it, and
// otherwise the zero Digest.
func (f *Fetcher) Known(ctx context.Context, r Ref) (Digest, error) {
	hasher, ok := f.tree.(Hasher)
	if !ok || r.Kind != InTree {
		return Digest{}, nil
	}
	sum, err := hasher.SHA256(ctx, r.Env, r.Name)
	return Digest{"sha256", sum}, r.wrap(err)
}

// Mode returns a source's permissions.
func (f *Fetcher) Mode(ctx context.Context, r Ref) (fs.FileMode, error) {
	if stater, ok := f.tree.(Stater); ok && r.Kind == InTree {
		info, err := stater.Stat(ctx, r.Env, r.Name)
		return info.Mode, r.wrap(err)
	}
	if r.Kind != OnDisk {
		return 0, r.wrap(errors.New("it has no mode to keep"))
	}
	info, err := os.Stat(r.Name)
	if err != nil {
		return 0, r.wrap(err)
	}
	return info.Mode(), nil
}

// cancellable lets a cancelled run stop in the middle of a large file.
type cancellable struct {
	ctx context.Context
	io.ReadCloser
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.ReadCloser.Read(p)
}
