package orchestrate_test

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func TestCompileRendersWithTheContext(t *testing.T) {
	call := newCall(files{
		"web/init.sls": "include: [.conf]\n{{ sls }}_{{ pillar.n }}: do.it\n",
		"web/conf.sls": "{{ sls }}_{{ saltenv }}: do.it\n",
		"extra.sls":    "extra_{{ saltenv }}: do.it\ndropped: do.it\n",
	})
	call.Pillar = data(t, "n: 7")
	plan, err := call.Compile(t.Context(), orchestrate.CompileOptions{
		Mods: []string{"web"}, Top: []orchestrate.Selection{{Env: "dev", Mods: []string{"extra"}}},
		Exclude: value.NewList(data(t, "id: dropped")),
	})
	require.NoError(t, err)
	var steps []string
	for _, step := range plan.Steps {
		steps = append(steps, step.Env+" "+step.SLS+" "+step.ID)
	}
	assert.Equal(t, []string{"base web.conf web.conf_base", "base web web_7", "dev extra extra_dev"}, steps)
	require.Len(t, plan.Sources, 3)
	assert.Equal(t, "web/init.sls", plan.Sources[0].Name)
	assert.Contains(t, plan.Sources[0].Text.Text(), "web_7: do.it")
}

func TestCompileGathersErrorsAtTheAuthorsLines(t *testing.T) {
	call := newCall(files{
		"a.sls": "{% for i in range(3) %}\nok{{ i }}: do.it\n{% endfor %}\nbad: [x]\n",
		"b.sls": "fine: do.it\nx: {{ nope }}\n",
	})
	_, err := call.Compile(t.Context(), orchestrate.CompileOptions{Mods: []string{"a", "b"}})
	var list interface{ Unwrap() []error }
	require.ErrorAs(t, err, &list)
	var places []string
	for _, err := range list.Unwrap() {
		var at *renderers.Error
		require.ErrorAs(t, err, &at)
		places = append(places, fmt.Sprint(at.File, ":", at.Line))
	}
	assert.Equal(t, []string{"a.sls:4", "b.sls:2"}, places)
}

func TestGlobalArgumentsReachOnlyFunctionsThatDeclareThem(t *testing.T) {
	type plain struct {
		Name string `arg:"name"`
	}
	type keen struct {
		plain
		CheckCmd string `arg:"check_cmd"`
		Failhard bool   `arg:"failhard"`
		Saltenv  string `arg:"saltenv"`
		Cwd      string `arg:"cwd"`
	}
	call := newCall(nil,
		orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: "do.plain"}, func(context.Context, *orchestrate.Call, plain) (orchestrate.Result, error) { return changed(), nil }),
		orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: "do.keen"}, func(context.Context, *orchestrate.Call, keen) (orchestrate.Result, error) { return changed(), nil }),
	)
	const args = "[check_cmd: c, failhard: True, saltenv: dev, cwd: /a, unless: u, order: 1, idempotent: True, reload_pillar: True]"
	plan := compile(t, call, "a: {do.plain: "+args+"}\nb: {do.keen: "+args+"}")

	assert.JSONEq(t, `{"name":"a"}`, plan.Steps[0].Kwargs.String())
	assert.JSONEq(t, `{"check_cmd":"c","unless":"u"}`, plan.Steps[0].Hooks.String())
	assert.JSONEq(t, `{"name":"b","check_cmd":"c","failhard":true,"saltenv":"dev","cwd":"/a"}`, plan.Steps[1].Kwargs.String())
	assert.JSONEq(t, `{"unless":"u"}`, plan.Steps[1].Hooks.String())
	for i, step := range plan.Steps {
		assert.JSONEq(t, `{"cwd":"/a"}`, step.Shell.String())
		assert.True(t, step.Failhard && step.Idempotent)
		assert.Equal(t, "dev", orchestrate.NewRun(call.Context, plan).Task(i).Context.Env)
	}
}

func TestFailhardSetting(t *testing.T) {
	call := newCall(nil)
	call.Opts = data(t, "failhard: True")
	plan := compile(t, call, "a: do.it\nb: {do.it: [failhard: False]}")
	assert.True(t, plan.Steps[0].Failhard)
	assert.False(t, plan.Steps[1].Failhard)
}

func TestUnreadableRetryWarnsAndKeepsTheDefault(t *testing.T) {
	call := newCall(nil)
	plan := compile(t, call, "a: {do.it: [retry: {attempts: many, interval: 0.5, tries: 4}]}\nb: {do.it: [retry: False]}")
	assert.Equal(t, &orchestrate.Retry{Attempts: 2, Interval: time.Second / 2}, plan.Steps[0].Retry)
	assert.Nil(t, plan.Steps[1].Retry)
	warnings := finish(call, plan).Step(0).Result.Extra.Get("warnings").(value.List)
	require.Equal(t, 2, warnings.Len())
	assert.Contains(t, fmt.Sprint(warnings.At(1)), `t.sls:2: step "a": retry: "tries" is ignored`)
}

func TestSecretInAnIDIsMasked(t *testing.T) {
	var steps value.MapBuilder
	steps.Put(value.Concat(value.Str("login "), value.MarkedStr("hunter2", value.Secret)), value.Str("do.it"))
	plan, err := newCall(nil).Compile(t.Context(), orchestrate.CompileOptions{Data: steps.Map()})
	require.NoError(t, err)
	assert.Equal(t, "login "+value.Mask, plan.Steps[0].ID)
	assert.Equal(t, "login hunter2", plan.Steps[0].Name.Text())
}

// manySteps returns n steps with the given arguments, in which %d is the next step's number.
func manySteps(n int, args string) string {
	var sls strings.Builder
	for i := range n - 1 {
		fmt.Fprintf(&sls, "s%d_: {do.it: [%s]}\n", i, strings.ReplaceAll(args, "%d", fmt.Sprint(i+1)))
	}
	fmt.Fprintf(&sls, "s%d_: do.it\n", n-1)
	return sls.String()
}

func TestLongChainNeedsNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	call := newCall(nil)
	run := finish(call, compile(t, call, manySteps(10_000, "onchanges: [s%d_]")))
	assert.Equal(t, orchestrate.StatusSucceeded, run.Status())
	assert.Equal(t, "s0_", run.Plan().Steps[9999].ID)
	assert.Equal(t, 9999, run.Step(9999).Number)
}

func BenchmarkCompileAndRun(b *testing.B) {
	for _, shape := range []struct{ name, args string }{
		{"flat", ""}, {"chain", "require: [do: s%d_]"}, {"globs", "require: ['s%d_*']"}, {"parallel", "parallel: True"},
	} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				sls := manySteps(n, shape.args)
				for b.Loop() {
					call := newCall(nil)
					finish(call, compile(b, call, sls))
				}
			})
		}
	}
}

func BenchmarkOneStep(b *testing.B) {
	call := newCall(nil)
	plan := compile(b, call, "a: do.it")
	b.Run("compile", func(b *testing.B) {
		for b.Loop() {
			compile(b, call, "a: do.it")
		}
	})
	b.Run("run", func(b *testing.B) {
		for b.Loop() {
			finish(call, plan)
		}
	})
}
