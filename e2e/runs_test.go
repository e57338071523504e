package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
)

// step returns a cmd.run step, with further arguments in YAML.
func step(id, command string, more ...string) string {
	text := id + ":\n  cmd.run:\n    - name: |-\n        " + command + "\n"
	for _, argument := range more {
		text += "    - " + argument + "\n"
	}
	return text
}

// logs returns a step that writes its id to out/log.
func logs(id string, more ...string) string { return step(id, "echo "+id+" >> @LAB@/out/log", more...) }

func TestOrchShowsStepsAsTheyFinish(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", logs("first")+step("second", gate))
	l.startMaster()
	orch := l.start(l.on("master", "natron", "orch", "a"))
	orch.awaitText("ID: first")
	assert.NotContains(t, orch.stdout.String(), "ID: second")

	l.openGate()
	r := orch.wait()
	assert.Zero(t, r.code)
	assert.Empty(t, r.stderr)
	assert.Regexp(t, `(?s)^master:\n.*ID: first.*ID: second.*Summary for master.*Succeeded: 2`, r.stdout)
}

func TestFailureIsNeverExitZero(t *testing.T) {
	l := newLab(t)
	l.write("states/fails.sls", step("bad", "exit 7")+logs("after", "require: [bad]"))
	l.write("states/broken.sls", "a: test.nop\n{{ nope }}\n")
	l.startMaster()
	for _, format := range []string{"highstate", "json", "yaml", "nested", "txt", "raw", "quiet"} {
		for _, args := range [][]string{{"orch", "fails"}, {"orch", "broken"}, {"runner", "no.such"}} {
			r := l.natron(append(args, "--out", format)...)
			assert.Equal(t, 1, r.code, "%s as %s", args, format)
			assert.Regexp(t, `run \d{20} failed`, r.stderr)
			assert.Equal(t, format == "quiet", r.stdout == "")
		}
	}
	assert.Empty(t, l.log())
	assert.Contains(t, l.natron("orch", "broken").stdout, "broken.sls:2: ")
	assert.EqualValues(t, 1, decode[map[string]any](t, l.natron("orch", "fails", "--out=json").stdout)["retcode"])
}

func TestRunnerPrintsItsReturn(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	assert.Equal(t, "True\n", l.ok("runner", "event.send", "app/x", "data={port: 80}"))
	assert.Contains(t, l.ok("events", "app/*", "--since", "1h"), `"port":80`)

	shown := l.ok("runs", "show", l.id("runner", "event.send", "app/y", "--async"), "--follow")
	assert.Regexp(t, `(?s)Function: +event.send.*Arguments:\n  - app/y\n\nTrue\n$`, shown)
}

func TestInterruptLeavesTheRunGoing(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", logs("first")+step("second", gate)+logs("third"))
	l.startMaster()
	orch := l.start(l.on("master", "natron", "orch", "a"))
	orch.awaitText("ID: first")
	r := orch.stop(syscall.SIGINT)
	assert.Equal(t, 130, r.code)

	id := l.runs()[0].ID
	assert.Contains(t, r.stderr, "natron runs cancel "+id)
	assert.Contains(t, r.stderr, "natron runs show "+id+" --follow")
	l.openGate()
	assert.Contains(t, l.ok("runs", "show", id, "--follow"), "Succeeded: 3")
}

func TestCancel(t *testing.T) {
	l := newLab(t)
	gone := l.watchHeld()
	l.write("states/a.sls", step("slow", held)+logs("later"))
	m := l.startMaster()
	orch := l.start(l.on("master", "natron", "orch", "a"))
	m.await("the step runs", l.logged(1))
	id := l.runs("--status", "running")[0].ID
	assert.Regexp(t, `slow +cmd.run +running\nlater +cmd.run +not started`, l.ok("runs", "show", id))

	assert.Contains(t, l.ok("runs", "cancel", id), "cancelled")
	m.await("the command has gone", gone)
	r := orch.wait()
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stderr, "was cancelled")
	assert.Equal(t, []string{"held"}, l.log())
	assert.Equal(t, orchestrate.StatusCancelled, l.runs()[0].Status)

	again := l.natron("runs", "cancel", id)
	assert.Equal(t, 1, again.code)
	assert.Contains(t, again.stderr, "already ended")
}

func TestShowSaysWhatARunWaitsFor(t *testing.T) {
	l := newLab(t)
	l.write("states/outer.sls", "nest:\n  salt.runner:\n    - name: state.orchestrate\n    - mods: inner\n")
	l.write("states/inner.sls", logs("begun")+step("slow", gate))
	m := l.startMaster()
	id := l.id("orch", "outer", "--async")
	m.await("the inner run has begun", l.logged(1))
	assert.Regexp(t, `nest +salt.runner +waits: a run of inner`, l.ok("runs", "show", id))
	assert.Contains(t, l.ok("runs", "list"), "run "+id)
}

func TestListAndShow(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: build, tag: ci/*, orchestrate: build, pillar: {code: '$[[ data.code ]]'}}\n")
	l.write("states/build.sls", step("make", "exit {{ pillar['code'] + 0 }}"))
	l.startMaster()
	assert.Equal(t, "[]\n", l.ok("runs", "list", "--out=json"))
	assert.Contains(t, l.natron("runs", "list").stderr, "No runs yet")

	event := decode[api.EventDetail](t, l.natron("emit", "ci/push", "code=3", "--wait", "--out=json").stdout).ID
	l.ok("orch", "build", "pillar={code: 0}")
	require.Len(t, l.runs("--since", "1h"), 2)
	assert.Empty(t, l.runs("--since", "2999-01-01"))
	assert.Equal(t, l.runs("--status", "succeeded"), l.runs("--limit", "1"))
	byRule := decode[[]map[string]any](t, l.ok("runs", "list", "--rule", "build", "--out=json"))
	require.Len(t, byRule, 1)
	assert.Subset(t, byRule[0], map[string]any{"status": "failed", "rule": "build", "event": event})
	assert.Regexp(t, `^ID +STATUS.*\n\d{20} +succeeded .* user .*\n\d{20} +failed .* rule build\n$`, l.ok("runs", "list"))

	id := byRule[0]["id"].(string)
	shown := l.ok("runs", "show", id)
	for _, text := range []string{"rule build", event + " (ci/push)", "Pillar:\n  code: 3", "ID: make", "Result: False"} {
		assert.Contains(t, shown, text)
	}
	assert.NotContains(t, shown, "Rendered")
	assert.Contains(t, l.ok("runs", "show", id, "--rendered"), "Rendered build.sls:\n  make:\n")
	assert.Equal(t, 1, l.natron("runs", "show", id, "--follow").code)

	missing := l.natron("runs", "show", strings.Repeat("1", 20))
	assert.Equal(t, 1, missing.code)
	assert.Contains(t, missing.stderr, "natron runs list")
}
