package conventions

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

// sources returns the module's Go files by path, without its tests.
func sources(t *testing.T) map[string][]byte {
	tree, files := os.DirFS(root), map[string][]byte{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == "testdata" || name != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files[name], err = fs.ReadFile(tree, name)
		}
		return err
	}))
	require.Contains(t, files, "engine/engine.go")
	return files
}

func TestEachPackageHasOneDocComment(t *testing.T) {
	comments := map[string]int{}
	for name, text := range sources(t) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.PackageClauseOnly|parser.ParseComments)
		require.NoError(t, err)
		dir, opening := path.Dir(name), "Package "+file.Name.Name+" "
		if file.Name.Name == "main" {
			opening = "Command " + path.Base(dir) + " "
		}
		n := comments[dir]
		if strings.HasPrefix(file.Doc.Text(), opening) {
			n++
		}
		comments[dir] = n
	}
	for dir, n := range comments {
		assert.Equal(t, 1, n, `%s needs one comment that begins "Package NAME" or "Command NAME"`, dir)
	}
}

func TestNoFileIsTooLong(t *testing.T) {
	for name, text := range sources(t) {
		assert.LessOrEqual(t, bytes.Count(text, []byte("\n")), 500, "split %s by subject", name)
	}
}
