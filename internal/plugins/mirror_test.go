package plugins

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/tree"
)

// counted is a master's tree that notes what is fetched.
type counted struct {
	*tree.Tree
	fetched []string
}

func (c *counted) ListEnvs(context.Context) ([]string, error) { return c.Envs(), nil }

func (c *counted) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	c.fetched = append(c.fetched, env+":"+name)
	return c.Tree.Open(ctx, env, name)
}

func TestSync(t *testing.T) {
	base, dev := t.TempDir(), t.TempDir()
	master := &counted{Tree: tree.New([]tree.Env{{Name: "dev", Dirs: []string{dev}}, {Name: "base", Dirs: []string{base}}})}
	m := NewMirror(t.TempDir(), master)
	c := Choice{Kinds: []string{"modules"}}
	sync := func(changed []string, fetched ...string) {
		t.Helper()
		master.fetched = nil
		got, err := m.Sync(t.Context(), c)
		require.NoError(t, err)
		assert.Equal(t, map[string][]string{"modules": changed}, got)
		assert.Equal(t, fetched, master.fetched)
	}
	sync(nil)
	assert.NoDirExists(t, m.dir)

	for _, name := range []string{"_modules/a.sh", "_modules/b", "_modules/salt.py", "_modules/deep/c", "_states/s", "_runners/r"} {
		write(t, base+"/"+name, "#!/bin/sh")
	}
	sync([]string{"modules.a", "modules.b"}, "base:_modules/a.sh", "base:_modules/b", "base:_modules/salt.py")
	sync(nil)

	write(t, m.dir+"/_modules/a.sh", "damaged")
	require.NoError(t, os.Remove(base+"/_modules/b"))
	sync([]string{"modules.a", "modules.b"}, "base:_modules/a.sh")
	assert.NoFileExists(t, m.dir+"/_modules/b")

	write(t, dev+"/_modules/a", "#!/bin/bash")
	c.Top = func(context.Context) ([]string, error) { return nil, nil }
	sync(nil)
	c.Top = func(context.Context) ([]string, error) { return []string{"dev"}, nil }
	sync([]string{"modules.a"}, "dev:_modules/a")
	assert.NoFileExists(t, m.dir+"/_modules/a.sh")

	c.Envs = []string{"typo"}
	_, err := m.Sync(t.Context(), c)
	require.ErrorContains(t, err, `no environment "typo"`)
	assert.FileExists(t, m.dir+"/_modules/a")

	c.Envs, c.Allows = nil, func(_, family string) bool { return family != "a" }
	sync([]string{"modules.a"})
}
