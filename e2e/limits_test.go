package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

// Each file is used both as a reaction and as a runbook, beside a rule that is sound.
func TestRunawayFileFailsAlone(t *testing.T) {
	for name, c := range map[string]struct{ text, line string }{
		"endless loop":    {"{% set r = range(10000) %}{% for a in r %}{% for b in r %}{% for c in r %}{% endfor %}{% endfor %}{% endfor %}\n", "2"},
		"recursive macro": {"{% macro m() %}{{ m() }}{% endmacro %}\n{{ m() }}\n", "2"},
		"alias bomb":      {aliasBomb(), `\d+`},
		"huge output":     {"{% for i in range(100000) %}{{ 'x' * 100000 }}{% endfor %}\n", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.rules("- go: [salt://bad.sls]\n- {name: bad, tag: go, orchestrate: bad}\n- {name: good, tag: go, orchestrate: good}\n")
			l.write("states/bad.sls", "# a runaway\n"+c.text)
			l.write("states/good.sls", logs("good"))
			l.startMaster()

			r := l.natron("emit", "go", "--wait", "--out=json")
			assert.Equal(t, 1, r.code)
			got := decode[struct {
				Reactions []api.Reaction
				Runs      []api.Run
			}](t, r.stdout)
			require.Len(t, got.Reactions, 3)
			require.Len(t, got.Runs, 2)
			place := `bad\.sls:` + c.line + `: `
			assert.Equal(t, reactor.Failed, got.Reactions[0].Outcome)
			assert.Regexp(t, place, got.Reactions[0].Detail)
			assert.Regexp(t, place, fmt.Sprint(got.Runs[0].Errors))
			assert.Equal(t, orchestrate.StatusSucceeded, got.Runs[1].Status)

			l.ok("orch", "good")
			assert.Equal(t, []string{"good", "good"}, l.log())
		})
	}
}
