package cmd_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/cmd"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func newCaller(t *testing.T, kind orchestrate.Kind, files map[string]string) calltest.Caller {
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	t.Setenv("SHELL", "/usr/sbin/nologin")
	return calltest.New(kind, cmd.Functions(proc.New(""), tree.New([]tree.Env{{Name: "base", Dirs: []string{root}}})))
}

// shown is a value as users see it, less its pid.
func shown(v value.Value) string {
	if m, ok := v.(value.Map); ok {
		v = m.Without("pid")
	}
	return string(value.JSON(v))
}

func TestModules(t *testing.T) {
	modules := newCaller(t, orchestrate.Module, nil)
	t.Setenv("INHERITED", "yes")
	for _, tt := range []struct {
		name, kwargs, want string
		retcode            int
	}{
		{"run", `cmd: 'echo a; echo b >&2; exit 3'`, `"a\nb"`, 3},
		{"run_all", `cmd: 'echo a; echo b >&2; exit 3'`, `{"retcode":3,"stdout":"a","stderr":"b"}`, 3},
		{"run_all", `cmd: 'echo b >&2', redirect_stderr: True, rstrip: False`, `{"retcode":0,"stdout":"b\n","stderr":""}`, 0},
		{"run_stdout", `cmd: 'echo a; echo b >&2'`, `"a"`, 0},
		{"run_stderr", `cmd: 'echo a; echo b >&2'`, `"b"`, 0},
		{"retcode", `cmd: exit 5`, `5`, 5},
		{"retcode", `cmd: exit 5, ignore_retcode: True`, `5`, 0},
		{"retcode", `cmd: exit 5, success_retcodes: '4, 5'`, `0`, 0},
		{"retcode", `cmd: 'echo fine; exit 5', success_stdout: [fin]`, `0`, 0},
		{"run", `cmd: echo a, hide_output: True`, `""`, 0},
		{"run", `cmd: 'pwd; umask', cwd: /, umask: 027`, `"/\n0027"`, 0},
		{"run", `cmd: 'echo $A $B $INHERITED $LC_TIME', env: [{A: «$(id)»}, {B: 2}]`, `"$(id) 2 yes C"`, 0},
		{"run", `cmd: [env], env: {A: }, clean_env: True, reset_system_locale: False, prepend_path: /x`, `"A=\nPATH=/x"`, 0},
		{"run", `cmd: cat, stdin: 'a\n«b\n»'`, `"a\nb\\n"`, 0},
		{"run", `cmd: 'echo $A; "b  c"', python_shell: False`, `"$A; b  c"`, 0},
		{"run", `cmd: 'echo «a;  $(echo b)»'`, `"a;  $(echo b)"`, 0},
		{"run", `cmd: 'echo ‹one› $A; cat', env: {A: ‹two›}, stdin: x‹three›`, `"******** ********\nx********"`, 0},
		{"run", `cmd: exec sleep 60, timeout: 0.01`, `"Timed out after 0.01 seconds"`, 1},
		{"exec_code", `lang: sh, code: 'echo "$1"', args: [«a; b»]`, `"a; b"`, 0},
		{"which_bin", `cmds: [no-such-program, /bin/sh]`, `"/bin/sh"`, 0},
		{"which", `cmd: no-such-program`, `null`, 0},
		{"has_exec", `cmd: sh`, `true`, 0},
	} {
		t.Run(tt.name+" "+tt.kwargs, func(t *testing.T) {
			result := modules.Do(t, "cmd."+tt.name, tt.kwargs)
			assert.Equal(t, tt.want, shown(result.Value))
			assert.Equal(t, tt.retcode, result.Retcode)
			assert.Equal(t, tt.retcode != 0, result.Verdict == orchestrate.Failed)
		})
	}
	assert.Equal(t, value.MarkedStr("a", value.Outside), modules.Do(t, "cmd.run", "cmd: echo a").Value)
}

func TestRefusals(t *testing.T) {
	modules := newCaller(t, orchestrate.Module, nil)
	modules.Refuses(t, "cmd.run", map[string]string{
		"cmd: «id»":                        "the command itself",
		"cmd: [env, «id»]":                 "the command itself",
		"cmd: a, env: {«A»: b}":            "name an environment variable",
		"cmd: a, env: {BASH_ENV: «b»}":     "expanded by the shell",
		"cmd: a, shell: «/bin/sh»":         "choose the shell",
		"cmd: a, prepend_path: «/tmp»":     "choose the programs",
		"cmd: a, template: «jinja»":        "choose the template engine",
		"cmd: a «b», template: jinja":      "rendered as a template",
		"cmd: a, cwd: /tmp/«..»":           `".."`,
		"cmd: a, cwd: tmp":                 "not the absolute path",
		"cmd: a, umask: 99":                "octal",
		"cmd: a, env: [A]":                 "want NAME: value",
		"cmd: a, runas: no-such-user":      "no user",
		"cmd: a, success_retcodes: [x]":    "whole number",
		"cmd: a, use_vt: True":             "does not support",
		"cmd: [‹hunter2›]":                 `"********": executable file not found`,
		"cmd: 'exit 2', raise_err: True":   "exited with 2",
		"cmd: 'a \"', python_shell: False": "not closed",
	})
	modules.Refuses(t, "cmd.script", map[string]string{
		"source: salt://missing.sh":          "missing.sh",
		"source: salt://«a.sh»":              "the command itself",
		"source: 'http://127.0.0.1:1/«a»/b'": "script to download",
	})
	modules.Refuses(t, "cmd.exec_code", map[string]string{"lang: sh, code: «id»": "run as code", "lang: «sh», code: id": "the command itself"})
}

func TestAnUnquotedCommandIsToldToUseQuotes(t *testing.T) {
	modules := newCaller(t, orchestrate.Module, nil)
	refusal := func(words ...string) string {
		_, err := modules.Invoke(t.Context(), orchestrate.Module, "cmd.run", value.Strings(words...), value.Map{})
		require.Error(t, err)
		return err.Error()
	}
	assert.Regexp(t, `cwd: "hi" is not .*; a command of several words needs quotes`, refusal("echo", "hi", "there"))
	assert.Contains(t, refusal("echo", "hi", "there", "no-such-user"), "needs quotes")
	assert.NotContains(t, refusal("echo hi", "there"), "quotes")
	assert.NotContains(t, refusal("echo", "/", "", "no-such-user"), "quotes")
}

func TestRunas(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change users")
	}
	modules := newCaller(t, orchestrate.Module, map[string]string{"who.sh": "id -un; echo $USER"})
	assert.JSONEq(t, `{"retcode":0,"stdout":"nobody\nnobody","stderr":""}`, shown(modules.Do(t, "cmd.script", "source: salt://who.sh, runas: nobody").Value))
}

func TestBackgroundScriptOutlivesTheCall(t *testing.T) {
	modules := newCaller(t, orchestrate.Module, map[string]string{"s.sh": "until [ -e go ]; do sleep 0.01; done; rm go"})
	dir := t.TempDir()
	result := modules.Do(t, "cmd.script", "source: salt://s.sh, bg: True, timeout: 30, cwd: "+dir)
	assert.JSONEq(t, `{"retcode":null,"stdout":"","stderr":""}`, shown(result.Value))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	require.Eventually(t, func() bool {
		left, err := os.ReadDir(dir)
		return err == nil && len(left) == 0
	}, 20*time.Second, 5*time.Millisecond, "it runs to its end, and is then removed")
}

func TestStates(t *testing.T) {
	states := newCaller(t, orchestrate.State, map[string]string{"args.sh": "\ufeff#!/bin/sh\r\necho \"$#:$1\"\r\n"})
	const ok, failed = orchestrate.OK, orchestrate.Failed
	for _, tt := range []struct {
		name, kwargs string
		verdict      orchestrate.Verdict
		changes      string
	}{
		{"run", `name: 'echo a; exit 4'`, failed, `{"retcode":4,"stdout":"a","stderr":""}`},
		{"run", `name: exec sleep 60, timeout: 0.01, ignore_timeout: True, hide_output: True`, ok, `{"retcode":0,"stdout":"","stderr":""}`},
		{"run", `name: 'echo a; echo changed=no', stateful: True`, ok, `{}`},
		{"run", `name: 'echo a; echo changed=yes comment=b "v=\"2 ‹pw›\""', stateful: True`, ok, `{"retcode":0,"stdout":"a","stderr":"","changed":"yes","v":"2 ********"}`},
		{"run", `name: cat, stdin: '{"changed": true, "n": 3}', stateful: True`, ok, `{"retcode":0,"stdout":"","stderr":"","changed":true,"n":3}`},
		{"run", `name: echo prose, stateful: True`, failed, `{"retcode":0,"stdout":"prose","stderr":""}`},
		{"wait", `name: exit 1, cwd: /`, ok, `{}`},
		{"mod_watch", `name: echo a, sfun: wait`, ok, `{"retcode":0,"stdout":"a","stderr":""}`},
		{"script", `name: salt://args.sh`, ok, `{"retcode":0,"stdout":"0:","stderr":""}`},
		{"script", `name: x a b, source: salt://args.sh`, ok, `{"retcode":0,"stdout":"2:a","stderr":""}`},
		{"mod_watch", `name: x, source: salt://args.sh, args: '«a; b» c', sfun: wait_script`, ok, `{"retcode":0,"stdout":"2:a; b","stderr":""}`},
	} {
		t.Run(tt.name+" "+tt.kwargs, func(t *testing.T) {
			result := states.Do(t, "cmd."+tt.name, tt.kwargs)
			assert.Equal(t, tt.verdict, result.Verdict, result.Comment)
			assert.Equal(t, tt.changes, shown(result.Changes))
		})
	}
	assert.Contains(t, states.Do(t, "cmd.run", "name: ':', user: ada").Extra.String(), `Argument \"user\" is unknown`)
}

func TestTemplates(t *testing.T) {
	states := newCaller(t, orchestrate.State, map[string]string{"t.sh": "echo {{ pillar.p }} {{ a }} {{ b }}"})
	states.Pillar = valuetest.Map(t, "p: one").With("event", value.MarkedStr("a; id", value.Outside))
	stdout := func(name, kwargs string) string { return shown(states.Do(t, name, kwargs).Changes.Get("stdout")) }
	assert.Equal(t, `"one 1 3"`, stdout("cmd.script", "name: salt://t.sh, template: jinja, defaults: {a: 1, b: 2}, context: {b: 3}"))
	assert.Equal(t, `"a; id ********"`, stdout("cmd.run", "name: 'echo {{ pillar.event }} ‹pw›', template: jinja"))
}

func TestDryRun(t *testing.T) {
	states, dir := newCaller(t, orchestrate.State, nil), t.TempDir()
	states.Test = true
	for kwargs, want := range map[string]orchestrate.Verdict{
		"stateful: False": orchestrate.WouldChange,
		"stateful: [{test_name: echo changed=yes}]": orchestrate.WouldChange,
		"stateful: [{test_name: echo changed=no}]":  orchestrate.OK,
	} {
		assert.Equal(t, want, states.Do(t, "cmd.run", "name: touch ran, cwd: "+dir+", "+kwargs).Verdict, kwargs)
	}
	assert.NoFileExists(t, filepath.Join(dir, "ran"))
}

func TestFiltersKeepTheirMeaning(t *testing.T) {
	const text = `it's "$(echo b)";  \ *`
	modules := newCaller(t, orchestrate.Module, nil)
	modules.Pillar = value.NewMap(value.F("v", value.MarkedStr(text, value.Outside)))
	for command, want := range map[string]string{
		`printf %s {{ pillar.v | quote }}`:         text,
		`printf %s {{ pillar.v | json }}`:          text,
		`sh -c "printf %s {{ pillar.v | quote }}"`: text,
		`printf %s '{{ pillar | json }}'`:          `{"v": "it's \"$(echo b)\";  \\ *"}`,
		`{{ "echo a b" | trusted }}`:               "a b",
	} {
		result, err := modules.Invoke(t.Context(), orchestrate.Module, "cmd.run", value.Strings(command), valuetest.Map(t, "template: jinja"))
		require.NoError(t, err, command)
		assert.Equal(t, value.MarkedStr(want, value.Outside), result.Value, command)
	}
}
