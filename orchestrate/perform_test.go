package orchestrate_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// recorder is a host whose functions write down how they are called.
type recorder struct {
	*orchestrate.Call
	calls []string
}

func newRecorder() *recorder {
	r := &recorder{}
	noting := func(kind orchestrate.Kind, name string, run func(*orchestrate.Call, anyArgs) orchestrate.Result) orchestrate.Function {
		return define(kind, name, func(c *orchestrate.Call, a anyArgs) orchestrate.Result {
			note := name
			if a.Args.Len() > 0 {
				note += " " + a.Args.String()
			}
			if rest := a.Kwargs.Without("name", "python_shell"); rest.Len() > 0 {
				note += " " + rest.String()
			}
			if c.Wake != nil {
				note += fmt.Sprint(" woken with ", c.Wake.Memo)
			}
			r.calls = append(r.calls, note)
			return run(c, a)
		})
	}
	always := func(result orchestrate.Result) func(*orchestrate.Call, anyArgs) orchestrate.Result {
		return func(*orchestrate.Call, anyArgs) orchestrate.Result { return result }
	}
	waitsOnce := func(memo string) func(*orchestrate.Call, anyArgs) orchestrate.Result {
		return func(c *orchestrate.Call, _ anyArgs) orchestrate.Result {
			if c.Wake == nil {
				return orchestrate.Result{Await: &orchestrate.Await{For: time.Hour, Memo: value.Str(memo)}}
			}
			return orchestrate.Result{}
		}
	}
	isNamed := func(name string) func(*orchestrate.Call, anyArgs) orchestrate.Result {
		return func(_ *orchestrate.Call, a anyArgs) orchestrate.Result {
			return orchestrate.Return(value.Bool(value.Equal(a.Args.At(0), value.Str(name))))
		}
	}
	r.Call = newCall(nil,
		fixed(orchestrate.State, "other.edit", changed()),
		noting(orchestrate.State, "svc.quiet", always(orchestrate.Result{})),
		noting(orchestrate.State, "svc.edit", always(changed())),
		noting(orchestrate.State, "svc.fail", always(orchestrate.Failf("no"))),
		noting(orchestrate.State, "svc.mod_watch", always(changed())),
		noting(orchestrate.State, "slow.wait", waitsOnce("first")),
		noting(orchestrate.State, "slow.mod_watch", waitsOnce("second")),
		noting(orchestrate.Module, "cmd.retcode", func(_ *orchestrate.Call, a anyArgs) orchestrate.Result {
			if strings.HasPrefix(fmt.Sprint(a.Args.At(0)), "pass") {
				return orchestrate.Return(value.Int(0))
			}
			return orchestrate.Result{Verdict: orchestrate.Failed, Value: value.Int(1)}
		}),
		noting(orchestrate.Module, "m.first", func(_ *orchestrate.Call, a anyArgs) orchestrate.Result { return orchestrate.Return(a.Args.At(0)) }),
		define(orchestrate.Module, "file.file_exists", isNamed("/file")),
		define(orchestrate.Module, "file.directory_exists", isNamed("/dir")),
	)
	return r
}

func (r *recorder) run(t *testing.T, steps string) *orchestrate.Run {
	t.Helper()
	plan, err := r.Compile(t.Context(), orchestrate.CompileOptions{Data: data(t, steps)})
	require.NoError(t, err)
	return finish(r.Call, plan)
}

func TestPerform(t *testing.T) {
	for _, c := range []struct{ step, calls, result string }{
		{"svc.edit: [unless: pass]", `cmd.retcode ["pass"]`, `ok "unless condition is true"`},
		{"svc.edit: [unless: [pass, fail, unasked]]", `cmd.retcode ["pass"]; cmd.retcode ["fail"]; svc.edit`, "ok"},
		{"svc.edit: [onlyif: [pass, fail], unless: unasked]", `cmd.retcode ["pass"]; cmd.retcode ["fail"]`, `ok "onlyif condition is false"`},
		{"svc.edit: [onlyif: [], unless: [], creates: ~]", "svc.edit", "ok"},
		{"svc.edit: [onlyif: False]", "", `ok "onlyif condition is false"`},
		{"svc.edit: [onlyif: pass, cwd: /a, env: {A: b}, cmd_opts_exclude: [env]]", `cmd.retcode ["pass"] {"cwd":"/a"}; svc.edit {"cwd":"/a","env":{"A":"b"}}`, "ok"},
		{"svc.edit: [unless: [{fun: m.first, args: [1], more: 2}]]", `m.first [1] {"more":2}`, `ok "unless condition is true"`},
		{"svc.edit: [onlyif: {fun: m.first, args: [{a: {b: 0}}], get_return: 'a:b'}]", `m.first [{"a":{"b":0}}]`, `ok "onlyif condition is false"`},
		{"svc.edit: [unless: {fun: m.none}]", "", `failed "unless: unknown function`},
		{"svc.edit: [unless: {path: /a}]", "", `failed "unless: fun: `},
		{"svc.edit: [onlyif: {fun: <<m.first>>, args: [1]}]", "", `failed "onlyif: outside text in \"m.first\" would choose the function`},
		{"svc.edit: [onlyif: 7]", "", `failed "onlyif: got a`},
		{"svc.edit: [creates: /file]", "", `ok "/file exists"`},
		{"svc.edit: [creates: [/file, /dir]]", "", `ok "All files in creates exist"`},
		{"svc.edit: [creates: [/file, /none]]", "svc.edit", "ok"},
		{"svc.edit: [check_cmd: [pass, fail]]", `svc.edit; cmd.retcode ["pass"]; cmd.retcode ["fail"]`, `failed "check_cmd determined the state failed"`},
		{"svc.fail: [check_cmd: pass]", `svc.fail; cmd.retcode ["pass"]`, `ok "check_cmd determined the state succeeded"`},
		{"svc.edit: [check_cmd: fail, when: False]", "", `ok "Not run: when is false"`},
		{"svc.edit: [check_cmd: fail, unless: pass]", `cmd.retcode ["pass"]; cmd.retcode ["fail"]`, `failed "check_cmd determined the state failed"`},
		{"svc.edit: [check_cmd: fail, test: True]", "svc.edit", "ok"},
		{"svc.quiet: [watch: [source], port: 80]", `svc.quiet {"port":80}; svc.mod_watch {"port":80,"sfun":"quiet"}`, "ok"},
		{"svc.edit: [watch: [source]]", "svc.edit", "ok"},
		{"svc.quiet: [watch: [source], unless: pass]", `cmd.retcode ["pass"]`, `ok "unless condition is true"`},
		{"svc.quiet: [listen: [source]]", `svc.quiet; svc.mod_watch {"sfun":"quiet"}`, "ok"},
		{"slow.wait: [onlyif: pass]", `cmd.retcode ["pass"]; slow.wait; slow.wait woken with first`, "ok"},
		{"slow.wait: [watch: [source]]", `slow.wait; slow.wait woken with first; slow.mod_watch {"sfun":"wait"}; slow.mod_watch {"sfun":"wait"} woken with second`, "ok"},
		{"svc.fail: [retry: {attempts: 3}]", "svc.fail; svc.fail; svc.fail", "failed"},
		{"svc.quiet: [retry: {until: False}]", "svc.quiet; svc.quiet", "ok"},
		{"svc.edit: [user: '__slot__:salt:m.first(1)']", "", `failed "step \"step\": natron does not support Salt's __slot__`},
		{"svc.edit: [user: '<<__slot__:x>>', reload_modules: True]", `svc.edit {"user":"__slot__:x"}`, "ok"},
	} {
		r := newRecorder()
		run := r.run(t, "source: other.edit\nstep: {"+c.step+"}")
		assert.Equal(t, c.calls, strings.Join(r.calls, "; "), c.step)
		got := describeResult(run.Step(1).Result)
		assert.True(t, strings.HasPrefix(got, c.result), "%s: got %s, want %s", c.step, got, c.result)
	}
}

func TestGateKeepsMarksAndCountsAsNotRun(t *testing.T) {
	var command value.Value
	call := newCall(nil, define(orchestrate.Module, "cmd.retcode", func(_ *orchestrate.Call, a anyArgs) orchestrate.Result {
		command = a.Args.At(0)
		return orchestrate.Return(value.Int(0))
	}))
	run := (&recorder{Call: call}).run(t, "a: {do.it: [unless: grep <<x; y>> /f]}\nb: do.it")
	assert.Equal(t, value.Concat(value.Str("grep "), value.MarkedStr("x; y", value.Outside), value.Str(" /f")), command)
	assert.False(t, run.Step(0).Ran)
	assert.True(t, run.Step(1).Ran)
}

func TestProbeOfAWatcherWouldChange(t *testing.T) {
	r := newRecorder()
	r.run(t, "source: other.edit\nservice: {svc.quiet: [watch: [source]]}\ndrain: {svc.edit: [prereq: [service]]}")
	assert.Equal(t, []string{"svc.quiet", "svc.edit", "svc.quiet", `svc.mod_watch {"sfun":"quiet"}`}, r.calls)
}

func TestStepCannotLeaveADryRun(t *testing.T) {
	var dry []bool
	r := &recorder{Call: newCall(nil, define(orchestrate.State, "do.it", func(c *orchestrate.Call, _ anyArgs) orchestrate.Result {
		dry = append(dry, c.Test)
		return orchestrate.Result{}
	}))}
	const steps = "a: {do.it: [test: True]}\nb: {do.it: [test: False]}"
	r.run(t, steps)
	r.Test = true
	r.run(t, steps)
	assert.Equal(t, []bool{true, false, true, true}, dry)
}

func TestFireEvent(t *testing.T) {
	r := newRecorder()
	r.Opts = data(t, "id: web1")
	var events []string
	r.Emit = func(_ context.Context, tag string, data value.Map) error {
		events = append(events, fmt.Sprint(tag, " ", data.Get("ret").(value.Map).Get("result")))
		return errors.New("the bus is away")
	}
	const steps = "a: {svc.edit: [name: /a, fire_event: True]}\nb: {svc.fail: [fire_event: my/tag, retry: True]}\nc: svc.edit"
	run := r.run(t, steps)
	want := []string{"salt/state_result/20300102030405000000/web1//a true", "salt/state_result/20300102030405000000/web1/my/tag false"}
	assert.Equal(t, want, events, "one event a step, however many attempts")
	assert.JSONEq(t, `{"warnings":["fire_event: the bus is away"]}`, run.Step(0).Result.Extra.String())

	r.Test = true
	r.run(t, steps)
	assert.Equal(t, want, events, "a dry run sends nothing")

	r.Test, r.Emit = false, func(context.Context, string, value.Map) error { panic("oh") }
	assert.Equal(t, `failed "svc.edit panicked: oh"`, describeResult(r.run(t, steps).Step(0).Result))
}

func TestFireEventKeepsTheSecretsOfAGate(t *testing.T) {
	call := newCall(nil, fixed(orchestrate.Module, "cmd.retcode", orchestrate.Failf("cannot start login hunter2")))
	command := value.Concat(value.Str("login "), value.MarkedStr("hunter2", value.Secret))
	hooks := value.NewMap(value.F("unless", command), value.F("fire_event", value.Bool(true)))
	var sent string
	task := orchestrate.Task{Step: orchestrate.Step{Kind: orchestrate.State, Fun: "do.it", Hooks: hooks}}
	call.Host.Perform(t.Context(), task, func(_ context.Context, _ string, data value.Map) error {
		sent = data.String()
		return nil
	})
	assert.Contains(t, sent, "cannot start login")
	assert.NotContains(t, sent, "hunter2")
}

func TestStepsThatDoNotRunFireTheirEvents(t *testing.T) {
	call := newCall(nil, fixed(orchestrate.State, "do.fail", orchestrate.Failf("no")), fixed(orchestrate.State, "do.never", changed()))
	var events []string
	call.Emit = func(_ context.Context, _ string, data value.Map) error {
		ret := data.Get("ret").(value.Map)
		events = append(events, fmt.Sprint(ret.Get("name"), " ", ret.Get("result"), " ", ret.Get("changes")))
		return nil
	}
	run := finish(call, compile(t, call, `
good: do.it
bad: do.fail
skipped: {do.never: [onchanges: [good], fire_event: True]}
blocked: {do.never: [require: [bad], retry: True, fire_event: True]}
faulty: {do.never: [require: [absent], fire_event: True]}
`))
	assert.Equal(t, []string{"skipped true {}", "blocked false {}", "faulty false {}"}, events)
	assert.Equal(t, "One or more requisite failed: t.bad", run.Step(3).Result.Comment.Text(), "it is not tried again")
}

func TestSingleKeepsItsResult(t *testing.T) {
	want := orchestrate.Result{Verdict: orchestrate.Failed, Retcode: 7, Value: value.Str("out")}
	var got anyArgs
	call := newCall(nil, define(orchestrate.Runner, "r.f", func(_ *orchestrate.Call, a anyArgs) orchestrate.Result {
		got = a
		return want
	}))
	request := orchestrate.Request{Kind: orchestrate.Runner, Fun: "r.f", Args: value.Strings("a"), Kwargs: data(t, "unless: b")}
	run := finish(call, orchestrate.Single(request))
	assert.Equal(t, anyArgs{request.Args, request.Kwargs}, got)
	assert.Equal(t, want, run.Step(0).Result)
	assert.Equal(t, orchestrate.StatusFailed, run.Status())
}

func TestRepeatable(t *testing.T) {
	safe := fixed(orchestrate.State, "do.safe", orchestrate.Result{})
	safe.Idempotent = true
	host := newCall(nil, safe).Host
	step := func(fun string) orchestrate.Step { return orchestrate.Step{Kind: orchestrate.State, Fun: fun} }
	declared := step("do.it")
	declared.Idempotent = true

	assert.False(t, host.Repeatable(orchestrate.Task{Step: step("do.it")}))
	assert.False(t, host.Repeatable(orchestrate.Task{Step: step("do.it"), Wake: &orchestrate.Wake{}}))
	assert.False(t, host.Repeatable(orchestrate.Task{Step: step("do.safe"), Mode: orchestrate.ModeWatch}), "mod_watch may have been at work")
	assert.True(t, host.Repeatable(orchestrate.Task{Step: step("do.safe")}))
	assert.True(t, host.Repeatable(orchestrate.Task{Step: declared}))
	assert.True(t, host.Repeatable(orchestrate.Task{Step: step("do.it"), Context: orchestrate.Context{Test: true}}))
}
