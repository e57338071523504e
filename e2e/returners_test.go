package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAJobSendsItsReturnsWhereRetSays(t *testing.T) {
	l := newLab(t)
	l.set("master", "returners: {audit: {file: ../out/audit}, other: {file: ../out/other}}")
	l.write("states/react.sls", "echo:\n  local.test.echo: [{tgt: m1}, {arg: [reaction]}, {ret: audit}]\n")
	l.rules("- go: [salt://react.sls]\n")
	f := l.startFleet("m1")
	assert.Contains(t, f.natron("exec", "m1", "test.echo", "refused", "--return", "mysql").stderr, `unknown returner "mysql"`)
	f.ok("exec", "m1", "test.echo", "unasked")
	f.ends(succeeded, stepOf("echo", "salt.function", "name: test.echo", "tgt: m1", "arg: [step]", "ret: [audit]"))
	f.ok("emit", "go", "--wait")
	f.ok("exec", "m1", "test.echo", "command", "--return", "other, audit")

	for name, want := range map[string][]any{"audit": {"step", "reaction", "command"}, "other": {"command"}} {
		var text string
		f.master.await("the last return is in "+name, func() bool {
			text, _ = f.read("out/" + name)
			return strings.Contains(text, "command") && strings.HasSuffix(text, "\n")
		})
		var returns []any
		for line := range strings.Lines(text) {
			returns = append(returns, decode[map[string]any](t, line)["return"])
		}
		assert.Equal(t, want, returns)
	}
}
