package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// run names settings that do not exist, so that no command can reach a master of this machine's.
func run(t *testing.T, argv ...string) (code int, stdout, stderr string) {
	t.Setenv("NATRON_CONFIG_DIR", filepath.Join(t.TempDir(), "absent"))
	var out, errs strings.Builder
	code = Main(argv, strings.NewReader(""), &out, &errs)
	return code, out.String(), errs.String()
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	for line, says := range map[string]string{
		"natron ocrh":                     `unknown command "ocrh"; closest is "orch"`,
		"natron runs lst":                 `closest is "list"`,
		"natron completion tcsh":          `unknown command "tcsh"`,
		"natron orch":                     "name the runbook",
		"natron runs show":                "name the run",
		"natron runs cancel 1 2":          `"2" is one too many`,
		"natron version --out xml":        "use one of highstate, json",
		"natron version --nope":           "unknown flag: --nope",
		"natron events --since yesterday": "want an age such as",
		"natron runs list --limit -1":     "from 0 up",
		"natron events --as-test e1 --url https://master.invalid": "takes no --url",
		"natron version -l loud":                                  `unknown log level "loud"`,
		"natron version --state-output all":                       "unknown state output",
		"salt-master -d":                                          "stays in the foreground",
		"/usr/bin/salt-call --local":                              `See "salt-call --help"`,
	} {
		code, stdout, stderr := run(t, strings.Fields(line)...)
		assert.Equal(t, exitUsage, code, line)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, says, line)
	}
}

func TestCommandsThatOnlyPrint(t *testing.T) {
	for line, says := range map[string]string{
		"natron":                    "natron demo",
		"natron runs":               "cancel",
		"natron version":            "natron ",
		"natron version --out=json": `"platform": `,
		"natron completion bash":    "__start_natron",
		"natron __complete runs s":  "show",
		"renamed-binary help orch":  "natron orch RUNBOOK",
	} {
		code, stdout, _ := run(t, strings.Fields(line)...)
		assert.Zero(t, code, line)
		assert.Contains(t, stdout, says, line)
	}
}

func TestACommandWithoutItsParent(t *testing.T) {
	for line, says := range map[string]string{
		"natron approve 1":        `unknown command "approve"; try "natron runs approve"`,
		"natron approve 1 -m yes": `unknown command "approve"; try "natron runs approve"`,
		"natron aprove":           `try "natron runs approve"`,
		"natron accept web1":      `try "natron key accept"`,
		"natron list":             `try "natron key list" or "natron rules list" or "natron runs list" or "natron token list"`,
		"natron runs show 1 -z":   "unknown shorthand flag",
	} {
		code, _, stderr := run(t, strings.Fields(line)...)
		assert.Equal(t, exitUsage, code, line)
		assert.Contains(t, stderr, says, line)
	}
}
