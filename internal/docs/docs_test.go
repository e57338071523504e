package docs

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/catalog"
	"github.com/natron/natron/internal/modules/sys"
)

var update = flag.Bool("update", false, "write the generated pages anew") //nolint:gochecknoglobals // a flag must exist before the tests start

const root = "../.."

func checkCurrent(t *testing.T, name, want string) {
	path := filepath.Join(root, "docs", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got), "run go test ./internal/docs -update")
}

func TestTheReferenceOfFunctionsIsCurrent(t *testing.T) {
	checkCurrent(t, "functions.md", sys.Reference(catalog.Functions()))
}

var (
	link    = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	code    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notSlug = regexp.MustCompile(`[^\w -]`)
)

// pages returns the paths of the manual's pages, and of those at the root.
func pages(t *testing.T) []string {
	return slices.Concat(matching(t, "docs/*.md"), matching(t, "*.md"))
}

func matching(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range slices.Concat(pages(t), matching(t, "examples/*.md"), matching(t, "examples/*/*.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(string(text), ""), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err, page) && found[2] != "" {
				assert.Contains(t, anchors(t, target), found[2], "%s links to %s", page, found[0])
			}
		}
	}
}

func anchors(t *testing.T, page string) (slugs []string) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, found := range heading.FindAllStringSubmatch(string(text), -1) {
		slugs = append(slugs, strings.ReplaceAll(notSlug.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return slugs
}
