package lazy_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/lazy"
)

// A faulty pattern would otherwise show only when it is first used.
func TestEveryPatternCompiles(t *testing.T) {
	calls, module, found := regexp.MustCompile("lazy\\.Regexp\\((?:`([^`]*)`\\))?"), os.DirFS("../.."), 0
	require.NoError(t, fs.WalkDir(module, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, call := range calls.FindAllStringSubmatch(string(source), -1) {
			found++
			assert.NotEmpty(t, call[1], "%s: the pattern must be one raw string", path)
			assert.NotPanics(t, func() { lazy.Regexp(call[1])() }, path)
		}
		return err
	}))
	assert.Positive(t, found)
}
