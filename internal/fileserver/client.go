package fileserver

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/natron/natron/internal/lru"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/renderers"
)

// Client is the master's tree as a minion sees it. Its methods are those of
// [tree.Tree], and it is safe for concurrent use.
type Client struct {
	master *wire.Client
	disk   *disk
	loaded *lru.Cache[ref, content]
	// slots bounds the parts in flight, for all files together, so that little
	// is ever ahead of another call on the connection.
	slots chan struct{}
}

// memoryBytes limits the texts that a client keeps in memory.
const memoryBytes = 8 << 20

// content is a file's text and its hash. The zero content is no file's.
type content struct{ sha256, text string }

// NewClient returns a client that keeps files in a private folder within cacheDir.
// Several processes may share that.
func NewClient(c *wire.Client, cacheDir string) *Client {
	return &Client{
		master: c,
		disk:   newDisk(filepath.Join(cacheDir, "fileserver"), diskBytes),
		loaded: lru.New[ref, content](memoryBytes),
		slots:  make(chan struct{}, window),
	}
}

// Load returns a file's text. While the file is unchanged it returns the very same string.
func (c *Client) Load(ctx context.Context, env, name string) (renderers.Source, error) {
	r := newRef(env, name)
	have, ok := c.loaded.Get(r)
	if !ok {
		have = c.disk.readSmall(r)
	}
	d, now, err := c.get(ctx, r, have)
	if err == nil && now.sha256 != d.SHA256 {
		now, err = c.loadLarge(ctx, r, d)
	}
	if err != nil {
		return renderers.Source{}, err
	}
	c.loaded.Put(r, now, len(now.text))
	return renderers.Source{Name: r.Name, Path: r.String(), Text: now.text}, nil
}

// get describes a file. Its content is returned too if it is small or is have.
func (c *Client) get(ctx context.Context, r ref, have content) (description, content, error) {
	answer, err := getFile.Call(ctx, c.master, getRequest{r, have.sha256})
	switch d := answer.File; {
	case err != nil:
		return d, content{}, err
	case d.SHA256 == have.sha256:
		return d, have, nil
	case d.small():
		c.disk.writeSmall(r, answer.Data)
		return d, content{d.SHA256, string(answer.Data)}, nil
	default:
		return d, content{}, nil
	}
}

func (c *Client) loadLarge(ctx context.Context, r ref, d description) (content, error) {
	tooLarge := fmt.Errorf("%s is larger than %d MiB, the limit for a file that is rendered", r, tree.MaxLoad>>20)
	if d.Version.Size > tree.MaxLoad {
		return content{}, tooLarge
	}
	file, err := c.fetch(ctx, r, d)
	if err != nil {
		return content{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, tree.MaxLoad+1))
	if len(data) > tree.MaxLoad {
		return content{}, tooLarge
	}
	return content{sum(data), string(data)}, err
}

// Open opens a file of any size. A large one is fetched by the first Read, under
// ctx, so that it is cheap to ask whether it exists.
func (c *Client) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	r := newRef(env, name)
	d, now, err := c.get(ctx, r, c.disk.readSmall(r))
	switch {
	case err != nil:
		return nil, err
	case now.sha256 == d.SHA256:
		return io.NopCloser(strings.NewReader(now.text)), nil
	}
	return &lazyFile{open: func() (io.ReadCloser, error) { return c.fetch(ctx, r, d) }}, nil
}

// lazyFile is opened by its first Read.
type lazyFile struct {
	open func() (io.ReadCloser, error)
	file io.ReadCloser
	err  error
}

func (l *lazyFile) Read(p []byte) (int, error) {
	if l.file == nil && l.err == nil {
		l.file, l.err = l.open()
	}
	if l.err != nil {
		return 0, l.err
	}
	return l.file.Read(p)
}

func (l *lazyFile) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// SHA256 returns a file's digest in hex, without fetching it.
func (c *Client) SHA256(ctx context.Context, env, name string) (string, error) {
	d, err := hashFile.Call(ctx, c.master, newRef(env, name))
	return d.SHA256, err
}

// Stat describes a file. Its Path is its salt:// address.
func (c *Client) Stat(ctx context.Context, env, name string) (tree.Info, error) {
	r := newRef(env, name)
	v, err := statFile.Call(ctx, c.master, r)
	if err != nil {
		return tree.Info{}, err
	}
	return tree.Info{Path: r.String(), Size: v.Size, Mode: v.Mode, ModTime: time.Unix(0, v.Modified)}, nil
}

// List returns the full names of the files at any depth below dir, sorted.
func (c *Client) List(ctx context.Context, env, dir string) ([]string, error) {
	found, err := listFiles.Call(ctx, c.master, newRef(env, dir))
	return found.Names, err
}

// ListDirs is [Client.List] for directories, empty ones included.
func (c *Client) ListDirs(ctx context.Context, env, dir string) ([]string, error) {
	found, err := listDirs.Call(ctx, c.master, newRef(env, dir))
	return found.Names, err
}

// IsDir reports whether the tree has this directory, however empty.
func (c *Client) IsDir(ctx context.Context, env, dir string) (bool, error) {
	answer, err := probeDir.Call(ctx, c.master, newRef(env, dir))
	return answer.Found, err
}

// Glob returns the names of the files that match pattern, sorted.
func (c *Client) Glob(ctx context.Context, env, pattern string) ([]string, error) {
	found, err := globFiles.Call(ctx, c.master, newRef(env, pattern))
	return found.Names, err
}

// ListEnvs is [tree.Tree.Envs], which here can wait and fail.
func (c *Client) ListEnvs(ctx context.Context) ([]string, error) {
	found, err := listEnvs.Call(ctx, c.master, wire.Nothing{})
	return found.Names, err
}
