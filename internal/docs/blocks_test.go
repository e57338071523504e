package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// block is a fenced block of a page.
type block struct {
	page string
	line int
	// A fence such as "yaml pillar" has a language and a label.
	language, label string
	// from is the file that the comment <!-- from FILE --> above the block names.
	from string
	text string
}

var fenced = regexp.MustCompile("(?ms)^(?:<!-- from (\\S+) -->\n)? *```(\\w*) *(\\w*)\n(.*?)^ *```$")

func fencedBlocks(t *testing.T) (blocks []block) {
	for _, page := range pages(t) {
		data, err := os.ReadFile(page)
		require.NoError(t, err)
		text := string(data)
		for _, at := range fenced.FindAllStringIndex(text, -1) {
			m := fenced.FindStringSubmatch(text[at[0]:at[1]])
			blocks = append(blocks, block{filepath.Base(page), 1 + strings.Count(text[:at[0]], "\n"), m[2], m[3], m[1], m[4]})
		}
	}
	return blocks
}

// Go that a reader may copy is quoted from a file that the tests compile and run.
func TestGoBlocksAreQuotedFromTheTree(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	quoted := 0
	for _, b := range fencedBlocks(t) {
		if b.language != "go" || b.page == "architecture.md" { // which only sketches signatures
			continue
		}
		require.NotEmpty(t, b.from, "%s:%d: name its file above it, as <!-- from FILE -->", b.page, b.line)
		source, err := os.ReadFile(filepath.Join(root, b.from))
		require.NoError(t, err)
		assert.Contains(t, words(string(source)), words(b.text), "%s:%d no longer quotes %s", b.page, b.line, b.from)
		quoted++
	}
	assert.NotZero(t, quoted)
}
