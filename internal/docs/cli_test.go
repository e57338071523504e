package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/cli"
	"github.com/natron/natron/internal/clidoc"
)

func TestTheReferenceOfCommandsIsCurrent(t *testing.T) {
	const head = `# Commands and flags

<!-- Generated from the commands' help: go test ./internal/docs -update -->

Every command, as its help and its man page describe it. [Commands](commands.md) explains arguments and exit codes.
`
	checkCurrent(t, "cli.md", head+clidoc.Markdown(cli.Natron()))
}

func TestTheInstallPageLinksEachOfSaltsNames(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "install.md"))
	require.NoError(t, err)
	loop := regexp.MustCompile(`for name in ([^;]*); do`).FindSubmatch(page)
	require.NotNil(t, loop)
	var names []string
	for _, cmd := range cli.SaltNames() {
		names = append(names, cmd.Name())
	}
	assert.ElementsMatch(t, names, strings.Fields(string(loop[1])))
}
