package fileserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sync/singleflight"

	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/wire"
)

// Serve lets every accepted minion read the tree. Call it before s runs.
func Serve(s *wire.Server, t *tree.Tree) {
	files := &server{tree: t}
	serve(s, t, statFile, files.stat)
	serve(s, t, hashFile, files.describe)
	serve(s, t, getFile, files.get)
	serve(s, t, getPart, files.part)
	serve(s, t, listFiles, lister(t.List))
	serve(s, t, listDirs, lister(t.ListDirs))
	serve(s, t, globFiles, lister(t.Glob))
	serve(s, t, probeDir, func(ctx context.Context, r ref) (presence, error) {
		found, err := t.IsDir(ctx, r.Env, r.Name)
		return presence{found}, err
	})
	listEnvs.Serve(s, func(context.Context, string, wire.Nothing) (listing, error) { return listing{t.Envs()}, nil })
}

// request is a request about one name in the tree.
type request interface{ subject() ref }

func (r ref) subject() ref         { return r }
func (r getRequest) subject() ref  { return r.File }
func (r partRequest) subject() ref { return r.File }

// serve sets a handler, none of whose errors reach a minion in their own words.
func serve[R request, A any](s *wire.Server, t *tree.Tree, method wire.Method[R, A], handle func(context.Context, R) (A, error)) {
	method.Serve(s, func(ctx context.Context, _ string, r R) (A, error) {
		answer, err := handle(ctx, r)
		if err != nil {
			err = withoutPaths(t, r.subject(), err)
		}
		return answer, err
	})
}

func withoutPaths(t *tree.Tree, r ref, err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !t.Has(r.Env):
		return fmt.Errorf("%s: %w: the master has no saltenv %q, only [%s]", r, fs.ErrNotExist, r.Env, strings.Join(t.Envs(), ", "))
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w on the master", r, fs.ErrNotExist)
	case errors.Is(err, fs.ErrInvalid):
		return fmt.Errorf("%q is not a name within the file roots", r)
	case fromSystem:
		return fmt.Errorf("the master cannot read %s: %w", r, errno)
	}
	return fmt.Errorf("the master cannot read %s", r)
}

func lister(list func(ctx context.Context, env, name string) ([]string, error)) func(context.Context, ref) (listing, error) {
	return func(ctx context.Context, r ref) (listing, error) {
		names, err := list(ctx, r.Env, r.Name)
		return listing{names}, err
	}
}

type server struct {
	tree    *tree.Tree
	hashing singleflight.Group
}

func versionOf(info tree.Info) version {
	return version{info.Size, info.ModTime.UnixNano(), info.Mode}
}

func (s *server) stat(ctx context.Context, r ref) (version, error) {
	info, err := s.tree.Stat(ctx, r.Env, r.Name)
	return versionOf(info), err
}

func (s *server) describe(ctx context.Context, r ref) (d description, err error) {
	if d.Version, err = s.stat(ctx, r); err != nil {
		return d, err
	}
	if d.small() {
		d.SHA256, err = s.tree.SHA256(ctx, r.Env, r.Name)
		return d, err
	}
	// A whole fleet may ask about a new large file at once.
	digest, err, _ := s.hashing.Do(fmt.Sprintf("%q %q %v", r.Env, r.Name, d.Version), func() (any, error) {
		return s.tree.SHA256(ctx, r.Env, r.Name)
	})
	d.SHA256, _ = digest.(string)
	return d, err
}

func (s *server) get(ctx context.Context, r getRequest) (getAnswer, error) {
	d, err := s.describe(ctx, r.File)
	if err != nil || d.SHA256 == r.Have || !d.small() {
		return getAnswer{File: d}, err
	}
	src, err := s.tree.Load(ctx, r.File.Env, r.File.Name)
	data := []byte(src.Text)
	d.SHA256 = sum(data) // it may have changed since it was hashed
	return getAnswer{d, data}, err
}

func (s *server) part(ctx context.Context, r partRequest) (part, error) {
	info, err := s.tree.Stat(ctx, r.File.Env, r.File.Name)
	if err != nil || versionOf(info) != r.Version {
		return part{}, err
	}
	file, err := os.Open(info.Path)
	if err != nil {
		return part{}, err
	}
	defer file.Close()
	data := make([]byte, partSize)
	n, err := file.ReadAt(data, r.Offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return part{data[:n]}, err
}
