package tree

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/lru"
)

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

// twoRoots returns a tree of dir/a and dir/b.
func twoRoots(t *testing.T, files map[string]string) (tree *Tree, dir string) {
	dir = t.TempDir()
	write(t, dir, files)
	return New([]Env{{"base", []string{dir + "/a", dir + "/b"}}, {AnyEnv, []string{dir + "/envs/__env__"}}}), dir
}

func text(t *testing.T, tree *Tree, env, name string) string {
	t.Helper()
	src, err := tree.Load(t.Context(), env, name)
	require.NoError(t, err)
	return src.Text
}

func TestFirstRootWins(t *testing.T) {
	tree, dir := twoRoots(t, map[string]string{"a/x": "first", "b/x": "second", "b/y": "only", "a/y/dir": "", "envs/dev/x": "dev"})
	assert.Equal(t, "first", text(t, tree, "", "./sub/../x"))
	assert.Equal(t, "only", text(t, tree, "base", "y"))
	assert.Equal(t, "dev", text(t, tree, "dev", "x"))
	assert.Equal(t, []string{"base"}, tree.Envs())

	_, err := tree.Load(t.Context(), "base", "x/nope")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, dir+"/a, "+dir+"/b")
}

func TestNothingOutsideTheRootsIsRead(t *testing.T) {
	tree, dir := twoRoots(t, map[string]string{"a/x": "", "private": "no", "envs/dev/x": ""})
	for _, name := range []string{"../private", "x/../../private", dir + "/private", "x\x00"} {
		_, err := tree.Load(t.Context(), "base", name)
		require.ErrorIs(t, err, fs.ErrInvalid, name)
		_, err = tree.Open(t.Context(), "base", name)
		require.ErrorIs(t, err, fs.ErrInvalid, name)
		_, err = tree.List(t.Context(), "base", name)
		require.ErrorIs(t, err, fs.ErrInvalid, name)
		_, err = tree.Glob(t.Context(), "base", name+"/*")
		require.ErrorIs(t, err, fs.ErrInvalid, name)
	}
	_, err := tree.Load(t.Context(), "..", "private")
	require.ErrorContains(t, err, `no environment ".."`)

	require.NoError(t, os.Symlink(dir+"/private", dir+"/a/link"))
	assert.Equal(t, "no", text(t, tree, "base", "link"), "the owner's link is followed")
}

func TestAPipeIsNotAFile(t *testing.T) {
	tree, dir := twoRoots(t, map[string]string{"a/x": ""})
	require.NoError(t, syscall.Mkfifo(dir+"/a/pipe", 0o600))
	_, err := tree.Load(t.Context(), "base", "pipe")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestEveryEditShows(t *testing.T) {
	tree, dir := twoRoots(t, nil)
	for i := range 200 {
		want := fmt.Sprintf("%03d", i)
		write(t, dir, map[string]string{"a/x": want})
		require.NoError(t, os.Chtimes(dir+"/a/x", time.Unix(1, 0), time.Unix(1, 0)))
		require.Equal(t, want, text(t, tree, "base", "x"))
		sum, err := tree.SHA256(t.Context(), "base", "x")
		require.NoError(t, err)
		require.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(want))), sum)
	}
}

func TestAnUnchangedFileGivesTheSameString(t *testing.T) {
	tree, dir := twoRoots(t, map[string]string{"a/x": "some text"})
	first := text(t, tree, "base", "x")
	assert.Same(t, unsafe.StringData(first), unsafe.StringData(text(t, tree, "base", "x")))

	tree.cache.now = func() time.Time { return time.Now().Add(time.Minute) }
	text(t, tree, "base", "x")
	f, err := tree.find("base", "x")
	require.NoError(t, err)
	require.NoError(t, os.Remove(dir+"/a/x"))
	cached, err := tree.cache.get(f, contents)
	require.NoError(t, err, "a settled file is not read again")
	assert.Same(t, unsafe.StringData(first), unsafe.StringData(cached))
}

func TestLimits(t *testing.T) {
	tree, dir := twoRoots(t, map[string]string{"a/1": "1", "a/2": "2", "a/3": "3", "a/big": ""})
	tree.cache.views = lru.New[key, entry](2 * (lru.EntryBytes + 1))
	for _, name := range []string{"1", "2", "3", "1"} {
		assert.Equal(t, name, text(t, tree, "base", name))
	}
	assert.Equal(t, 2, tree.cache.views.Len())

	require.NoError(t, os.Truncate(dir+"/a/big", MaxLoad+1))
	_, err := tree.LoadPath(dir + "/a/big")
	require.ErrorContains(t, err, "larger than 32 MiB")
	info, err := tree.Stat(t.Context(), "base", "big")
	require.NoError(t, err)
	assert.Equal(t, Info{dir + "/a/big", MaxLoad + 1, 0o600, info.ModTime}, info)
}

func TestListAndGlob(t *testing.T) {
	tree, dir := twoRoots(t, map[string]string{"a/web/init.sls": "", "a/web/conf/x": "", "b/web/init.sls": "", "b/web/tls.sls": "", "b/db.sls": ""})
	require.NoError(t, os.Symlink(dir+"/a/web", dir+"/a/web/conf/loop"))
	require.NoError(t, os.Symlink("nowhere", dir+"/a/web/dangling"))
	require.NoError(t, os.Mkdir(dir+"/b/web/empty", 0o755))
	must := func(names []string, err error) []string {
		require.NoError(t, err)
		return names
	}
	ctx := t.Context()
	assert.Equal(t, []string{"web/conf/x", "web/init.sls", "web/tls.sls"}, must(tree.List(ctx, "base", "web/")))
	assert.Equal(t, []string{"web/conf", "web/empty"}, must(tree.ListDirs(ctx, "base", "web")))
	for dir, want := range map[string]bool{"web": true, "web/empty": true, "web/absent": false, "web/init.sls": false, "web/init.sls/x": false} {
		got, err := tree.IsDir(ctx, "base", dir)
		require.NoError(t, err)
		assert.Equal(t, want, got, dir)
	}
	assert.Empty(t, must(tree.List(ctx, "base", "nope")))
	assert.Equal(t, []string{"db.sls", "web/init.sls", "web/tls.sls"}, must(tree.Glob(ctx, "base", "*.sls")))
	assert.Equal(t, []string{"web/tls.sls"}, must(tree.Glob(ctx, "base", "web/t*")))
	assert.Equal(t, []string{"db.sls"}, must(tree.Glob(ctx, "base", "db.sls")))
	assert.Empty(t, must(tree.Glob(ctx, "base", "nope.sls")))

	write(t, dir, map[string]string{"b/web/.hidden.sls": ""})
	assert.Equal(t, []string{dir + "/a/web/init.sls", dir + "/b/web/init.sls", dir + "/b/web/tls.sls"}, must(GlobPath(dir+"/*/web/*.sls")))
	assert.Equal(t, []string{dir + "/b/db.sls"}, must(GlobPath(dir+"/[!a]/*.sls")))
	assert.Empty(t, must(GlobPath(dir+"/nope/*")))
}

func TestParseURL(t *testing.T) {
	for url, want := range map[string]string{
		"salt://a/b?saltenv=x": "a/b x true", "salt:///a b%20?.sls": "a b%20?.sls  true", "/srv/a": "  false",
	} {
		name, env, ok := ParseURL(url)
		assert.Equal(t, want, fmt.Sprintf("%s %s %t", name, env, ok))
	}
}
