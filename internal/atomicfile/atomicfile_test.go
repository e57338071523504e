package atomicfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/atomicfile"
)

func assertOnlyFile(t *testing.T, path, want string) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(data))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestWriteSetsExactPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	for _, perm := range []fs.FileMode{0o666, 0o400, 0o640} {
		require.NoError(t, atomicfile.Write(path, []byte(perm.String()), perm))
		assertOnlyFile(t, path, perm.String())
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, perm, info.Mode())
	}
}

func TestOldContentStaysUntilCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, atomicfile.Write(path, []byte("old"), 0o600))
	start := func() *atomicfile.File {
		f, err := atomicfile.Create(path, 0o600)
		require.NoError(t, err)
		_, err = f.WriteString("new")
		require.NoError(t, err)
		return f
	}

	start().Discard()
	assertOnlyFile(t, path, "old")

	f := start()
	require.NoError(t, f.Commit())
	f.Discard()
	assertOnlyFile(t, path, "new")
}

func TestErrorsNameTheTarget(t *testing.T) {
	dir := t.TempDir()
	err := atomicfile.Write(dir+"/absent/key", nil, 0o600)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, dir+"/absent/key")

	require.NoError(t, os.Mkdir(dir+"/folder", 0o700))
	require.ErrorContains(t, atomicfile.Write(dir+"/folder", nil, 0o600), "replace "+dir+"/folder")
	require.ErrorContains(t, atomicfile.Symlink("x", dir+"/folder"), "link "+dir+"/folder")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestSymlinkReplacesAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "current")
	require.NoError(t, atomicfile.Write(path, nil, 0o600))
	require.NoError(t, atomicfile.Symlink("v2", path))
	target, err := os.Readlink(path)
	require.NoError(t, err)
	assert.Equal(t, "v2", target)
}
