// Package examples_test keeps the example trees working.
package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/cli"
)

// natron test fails where it finds no tests, so an example without any fails here.
func TestEveryExamplePassesItsTests(t *testing.T) {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	examples := 0
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		examples++
		t.Run(entry.Name(), func(t *testing.T) {
			assert.FileExists(t, filepath.Join(entry.Name(), "README.md"))
			for _, command := range []string{"check", "test"} {
				var out strings.Builder
				code := cli.Main([]string{"natron", command, "-c", entry.Name()}, nil, &out, &out)
				assert.Zero(t, code, "natron %s:\n%s", command, &out)
			}
		})
	}
	assert.NotZero(t, examples)
}
