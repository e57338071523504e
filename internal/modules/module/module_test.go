package module_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/cmd"
	"github.com/natron/natron/internal/modules/module"
	"github.com/natron/natron/internal/modules/test"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/orchestrate"
)

func newStates() calltest.Caller {
	return calltest.New(orchestrate.State, slices.Concat(module.Functions(), test.Functions(""), cmd.Functions(proc.New(""), nil)))
}

func TestRun(t *testing.T) {
	const ok, failed = orchestrate.OK, orchestrate.Failed
	for _, tt := range []struct {
		kwargs  string
		verdict orchestrate.Verdict
		changes string
	}{
		{"name: test.echo, text: a", ok, `{"ret":"a"}`},
		{"name: test.arg, args: [1], kwargs: {k: v}, m_name: n", ok, `{"ret":{"args":[1],"kwargs":{"k":"v","name":"n"}}}`},
		{"name: cmd.run, cmd: 'echo a; b'", ok, `{"ret":"a; b"}`},
		{"name: cmd.shell, cmd: 'echo a; exit 1'", failed, `{"ret":"a"}`},
		{"name: test.false", failed, `{"ret":false}`},
		{"name: test.echo, text: {a: {result: False}}", failed, `{"ret":{"a":{"result":false}}}`},
		{"name: test.echo", failed, `{}`},
		{"name: x, test.ping: , 'test.echo:1': [a], 'test.echo:2': [{text: b}]", ok, `{"test.ping":true,"test.echo:1":"a","test.echo:2":"b"}`},
		{"name: x, cmd.run: ['echo a; echo b', {python_shell: True}]", ok, `{"cmd.run":"a\nb"}`},
		{"name: x, test.false: , test.true: ", failed, `{"test.true":true}`},
	} {
		t.Run(tt.kwargs, func(t *testing.T) {
			result := newStates().Do(t, "module.run", tt.kwargs)
			assert.Equal(t, tt.verdict, result.Verdict, result.Comment)
			assert.JSONEq(t, tt.changes, result.Changes.String())
			assert.Equal(t, result, newStates().Do(t, "module.mod_watch", "sfun: wait, "+tt.kwargs))
			assert.Zero(t, newStates().Do(t, "module.wait", tt.kwargs))
		})
	}
}

func TestDryRunCallsNothingButChecksTheName(t *testing.T) {
	states := newStates()
	states.Test = true
	assert.Equal(t, orchestrate.WouldChange, states.Do(t, "module.run", "name: test.exception").Verdict)
	states.Refuses(t, "module.run", map[string]string{
		"name: test.pign":              "test.ping",
		"name: x, no.such: ":           `no module "no.such"`,
		"name: «cmd.run»":              "trusted",
		"name: test.ping, returner: a": "does not support",
	})
}
