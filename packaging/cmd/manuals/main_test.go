package main

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheOptInHasFilesWithSaltsNames(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, writeAll(dir, "v1.2.3", "2030-01-02"))

	var files []string
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
			assert.Equal(t, strings.HasPrefix(name, "salt-names/"), strings.Contains(path.Base(name), "salt"), name)
		}
		return err
	}))
	assert.Subset(t, files, []string{
		"natron/share/man/man1/natron.1",
		"natron/share/man/man1/natron-runs-list.1",
		"natron/share/bash-completion/completions/natron",
		"natron/share/zsh/site-functions/_natron",
		"natron/share/fish/vendor_completions.d/natron.fish",
		"salt-names/bin/salt-call",
		"salt-names/share/man/man1/salt-call.1",
		"salt-names/share/bash-completion/completions/salt-call",
	})
}
