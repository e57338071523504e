package fileserver

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/lru"
	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestOnlyChangesCross(t *testing.T) {
	r := newRig(t)
	m := r.minion()
	for _, size := range []int{0, 1, partSize, partSize + 1} {
		for _, letter := range []string{"a", "\xff"} {
			want := strings.Repeat(letter, size)
			r.put("base/f", want)
			var first, again string
			trips, _ := m.cost(func() { first = m.text("f") })
			require.Equal(t, sum([]byte(want)), sum([]byte(first)), "an edit shows at once")
			assert.Equal(t, size <= partSize, trips == 1, "only a small file comes with the answer")

			trips, bytes := m.cost(func() { again = m.text("./f") })
			assert.Equal(t, 1, trips)
			assert.Less(t, bytes, 256)
			assert.True(t, size == 0 || unsafe.StringData(first) == unsafe.StringData(again), "the very same string")

			other := r.minion()
			trips, bytes = other.cost(func() { assert.Equal(t, sum([]byte(want)), other.mustRead("f")) })
			assert.Equal(t, 1, trips, "another process finds it on disk")
			assert.Less(t, bytes, 256)
		}
	}
}

func TestAnswersAsTheTreeDoes(t *testing.T) {
	r := newRig(t)
	r.put("base/web/init.sls", "base")
	r.put("dev/web/init.sls", "dev")
	r.put("dev/web/a b/c.sls", "")
	r.put("dev/top.sls", "")
	require.NoError(t, os.Mkdir(r.path("dev/web/empty"), 0o755))
	require.NoError(t, os.Chmod(r.path("dev/top.sls"), 0o751))
	m, ctx := r.minion(), t.Context()
	must := func(v any, err error) any {
		require.NoError(t, err)
		return v
	}
	for _, dir := range []string{"", "web", "web/", "absent"} {
		assert.Equal(t, must(r.tree.List(ctx, "dev", dir)), must(m.List(ctx, "dev", dir)))
		assert.Equal(t, must(r.tree.ListDirs(ctx, "dev", dir)), must(m.ListDirs(ctx, "dev", dir)))
		assert.Equal(t, must(r.tree.IsDir(ctx, "dev", dir)), must(m.IsDir(ctx, "dev", dir)))
	}
	assert.Equal(t, []string{"web/a b/c.sls", "web/init.sls"}, must(m.Glob(ctx, "dev", "w*.sls")))
	assert.Equal(t, []string{"base", "dev"}, must(m.ListEnvs(ctx)))
	assert.Equal(t, sum([]byte("dev")), must(m.SHA256(ctx, "dev", "web/init.sls")))

	want := must(r.tree.Stat(ctx, "dev", "top.sls")).(tree.Info)
	want.Path = "salt://top.sls?saltenv=dev"
	assert.Equal(t, want, must(m.Stat(ctx, "dev", "top.sls")))

	assert.Equal(t, "base", m.text("web/init.sls"))
	src, err := m.Load(ctx, "dev", "web//init.sls")
	require.NoError(t, err)
	assert.Equal(t, []string{"web/init.sls", "salt://web/init.sls?saltenv=dev", "dev"}, []string{src.Name, src.Path, src.Text})
}

func TestErrorsKeepTheMastersPaths(t *testing.T) {
	r := newRig(t)
	r.put("secret", "not in the roots")
	r.put("base/dir/gone", "soon")
	r.put("base/huge", "")
	require.NoError(t, os.Truncate(r.path("base/huge"), tree.MaxLoad+1))
	require.NoError(t, os.Symlink("loop", r.path("base/loop")))
	m := r.minion()
	m.text("dir/gone")
	require.NoError(t, os.Remove(r.path("base/dir/gone")))
	for _, c := range []struct {
		env, name, want string
		missing         bool
	}{
		{"", "dir/gone", "salt://dir/gone: file does not exist on the master", true},
		{"", "dir", "salt://dir: file does not exist on the master", true},
		{"..", "secret", `the master has no saltenv "..", only [base, dev]`, true},
		{"", "dir/../../secret", `"salt://../secret" is not a name within the file roots`, false},
		{"", "/secret", "is not a name within the file roots", false},
		{"", "a\x00b", "is not a name within the file roots", false},
		{"", "loop", "the master cannot read salt://loop: too many levels of symbolic links", false},
		{"", "huge", "salt://huge is larger than 32 MiB", false},
	} {
		_, err := m.Load(t.Context(), c.env, c.name)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), r.dir)
		assert.Equal(t, c.missing, errors.Is(err, fs.ErrNotExist), c.name)
	}
	_, err := m.List(t.Context(), "", "..")
	require.ErrorContains(t, err, "is not a name within the file roots")
	_, err = getPart.Call(t.Context(), m.master, partRequest{File: ref{"base", "../secret"}})
	require.ErrorContains(t, err, "is not a name within the file roots")
}

func TestCacheSurvivesDamage(t *testing.T) {
	r := newRig(t)
	want := map[string]string{"small": r.putRandom("base/small", 100, 1), "large": r.putRandom("base/large", 3*partSize, 2)}
	m := r.minion()
	readAll := func(after string) {
		for name, digest := range want {
			assert.Equal(t, digest, m.mustRead(name), after)
		}
	}
	readAll("nothing")
	for name, damage := range map[string]func(path string) error{
		"wrong start":   func(path string) error { return os.WriteFile(path, []byte("junk"), 0o600) },
		"wrong content": func(path string) error { return os.WriteFile(path, make([]byte, 3*partSize), 0o600) },
		"too long":      func(path string) error { return os.Truncate(path, 4*partSize) },
		"a folder":      func(path string) error { return errors.Join(os.Remove(path), os.MkdirAll(path+"/x", 0o700)) },
		"no cache":      func(string) error { return os.RemoveAll(r.path("cache")) },
	} {
		entries, err := filepath.Glob(m.disk.dir + "/*")
		require.NoError(t, err)
		require.Len(t, entries, 2)
		for _, path := range entries {
			require.NoError(t, damage(path))
		}
		readAll(name)
		_, bytes := m.cost(func() { readAll(name) })
		assert.Less(t, bytes, 512, "the cache has healed")
	}
	info, err := os.Stat(m.disk.dir)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm())

	require.NoError(t, os.RemoveAll(r.path("cache")))
	r.put("cache", "in the way")
	assert.Equal(t, want["small"], m.mustRead("small"), "small files need no cache")
	_, err = m.read(t.Context(), "large")
	require.ErrorContains(t, err, "fetching salt://large: mkdir")
}

func TestSmallFilesAreBounded(t *testing.T) {
	r := newRig(t)
	m := r.minion()
	m.disk.limit, m.loaded = 4*blockBytes, lru.New[ref, content](2*(lru.EntryBytes+1))
	for i := range 10 {
		r.put("base/"+strconv.Itoa(i), "x")
		m.text(strconv.Itoa(i))
	}
	entries, err := os.ReadDir(m.disk.dir)
	require.NoError(t, err)
	assert.Len(t, entries, 4)
	assert.Equal(t, 2, m.loaded.Len())
	_, kept := m.loaded.Get(newRef("", "9"))
	assert.True(t, kept)
}

func TestRunners(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/web/empty", 0o755))
	require.NoError(t, os.WriteFile(root+"/web/init.sls", nil, 0o644))
	c := calltest.New(orchestrate.Runner, Functions(tree.New([]tree.Env{{Name: "base", Dirs: []string{root}}, {Name: "dev", Dirs: []string{root + "/web"}}})))
	assert.Equal(t, value.Strings("web/init.sls"), c.Do(t, "fileserver.file_list", "").Value)
	assert.Equal(t, value.Strings("empty"), c.Do(t, "fileserver.dir_list", "saltenv: dev").Value)
	assert.Equal(t, value.Strings("base", "dev"), c.Do(t, "fileserver.envs", "").Value)
	assert.Contains(t, c.Do(t, "fileserver.update", "").Value.(value.String).Text(), "nothing to update")
	c.Refuses(t, "fileserver.file_list", map[string]string{"saltenv: qa": `no environment "qa"`, "backend: git": "does not support"})
}
