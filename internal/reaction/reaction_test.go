package reaction_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/reaction"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
)

func reactions(t *testing.T, text string) ([]string, error) {
	event := reactor.Event{Tag: "t", Data: valuetest.Map(t, "{act: accept, fun: cmd.run}")}
	doc, err := renderers.New(renderers.Options{}).Data(t.Context(), renderers.Source{Name: "r.sls", Text: text}, renderers.Scope{Vars: expression.EventVars(event.Value())})
	require.NoError(t, err)
	parsed, err := reaction.Read("r.sls", doc)
	var shown []string
	for _, r := range parsed {
		shown = append(shown, fmt.Sprintln(r.ID, r.Client, r.Fun, r.Args, r.Kwargs, r.Job))
	}
	return shown, err
}

func TestEveryFormOfArguments(t *testing.T) {
	got, err := reactions(t, `
keys:
  runner.state.orchestrate: [mods: a, pillar: {n: 1}]
legacy:
  runner.state.orchestrate: [arg: [a], kwarg: {test: true}]
args:
  cmd.cmd.run: [tgt: web*, args: [ls, cwd: /]]
split:
  wheel.key: [finger, match: m1]
picked: wheel.key.{{ data.act }}
`)
	require.NoError(t, err)
	assert.Equal(t, []string{
		`keys runner state.orchestrate [] {"mods":"a","pillar":{"n":1}} {}` + "\n",
		`legacy runner state.orchestrate ["a"] {"test":true} {}` + "\n",
		`args local cmd.run ["ls"] {"cwd":"/"} {"tgt":"web*"}` + "\n",
		`split wheel key.finger [] {"match":"m1"} {}` + "\n",
		"picked wheel key.accept [] {} {}\n",
	}, got)
}

func TestABadReactionIsNamedAndTheOthersStand(t *testing.T) {
	for bad, want := range map[string]string{
		"runer.a.b":                     `does not start with one of local, runner, wheel, caller; closest is "runner"`,
		"runner.a":                      "names no function",
		"{local.cmd.run: [arg: [ls]]}":  "needs tgt",
		"{runner.a.b: {mods: x}}":       "write each as a list item",
		"{runner.a.b: [x]}":             `the argument "x" has no name`,
		"{runner.a.b: [m: 1, m: 2]}":    `"m" is given twice`,
		"{runner.a.b: [kwarg: [1]]}":    "kwarg: got a list, want a map",
		"[1]":                           "got a list, want a function",
		"caller.{{ data.fun }}":         "trusted",
		"{caller: [{{ data['fun'] }}]}": "trusted",
	} {
		got, err := reactions(t, "good: runner.test.arg\n{# a comment\n#}bad: "+bad)
		require.ErrorContains(t, err, `r.sls:3: reaction "bad": `, bad)
		require.ErrorContains(t, err, want, bad)
		assert.Len(t, got, 1, bad)
	}
}
