package cli

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMistakesAboutKeys(t *testing.T) {
	for line, says := range map[string]string{
		"natron key acept web1":       `closest is "accept"`,
		"natron key delete":           "name the keys to delete",
		"natron key --delete=":        "name the keys to delete",
		"natron key delete a b":       `"b" is one too many`,
		"natron key -d web1 web2":     "quote a glob",
		"natron key -D web1":          `"web1" is one too many`,
		"natron key --delete-all=no":  "takes no value",
		"salt-key -a web1 -a web2":    "one thing at a time",
		"salt-key -l acc -D":          "one thing at a time",
		"salt-key --log-level=louder": "unknown log level",
	} {
		code, stdout, stderr := run(t, strings.Fields(line)...)
		assert.Equal(t, exitUsage, code, line)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, says, line)
	}
}

func TestAsk(t *testing.T) {
	ask := func(typed string, usual bool) bool {
		return (&app{stdin: strings.NewReader(typed), stderr: io.Discard}).ask(t.Context(), "Proceed?", usual)
	}
	assert.True(t, ask(" Y\r\n", false))
	assert.True(t, ask("\n", true))
	assert.False(t, ask("\n", false))
	assert.False(t, ask("yikes\n", true))
	assert.False(t, ask("", true))

	silent, typist := io.Pipe()
	defer typist.Close()
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	assert.False(t, (&app{stdin: silent, stderr: io.Discard}).ask(interrupted, "Proceed?", true))
}
