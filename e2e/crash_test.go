package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCrashFailsTheStepThatItCutOff(t *testing.T) {
	l := newLab(t)
	gone := l.watchHeld()
	l.write("states/a.sls", logs("first")+step("cut", held)+logs("after", "require: [cut]")+logs("rescue", "onfail: [cut]"))
	m := l.startMaster()
	id := l.id("orch", "a", "--async")
	m.await("the second step runs", l.noted("master", 2))
	assert.Regexp(t, `cut +cmd.run +running`, l.ok("runs", "show", id))

	m.crash()
	require.False(t, gone(), "the command outlives the master")
	l.startMaster().await("the command has gone", gone)

	r := l.natron("runs", "show", id, "--follow")
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stdout, "Comment: interrupted")
	assert.Equal(t, []string{"first", "held", "rescue"}, l.log())
}

func TestCrashRepeatsAnIdempotentStep(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", logs("first")+step("again", "echo again >> @LAB@/out/log; "+gate, "idempotent: True")+logs("last"))
	m := l.startMaster()
	orch := l.start(l.on("master", "natron", "orch", "a"))
	orch.awaitText("ID: first")
	m.await("the second step runs", l.logged(2))

	m.crash()
	orch.awaitText("waiting for it to come back")
	l.write("states/a.sls", logs("edited"))
	l.startMaster().await("the step runs again", l.logged(3))
	l.openGate()

	r := orch.wait()
	assert.Zero(t, r.code, r.stderr)
	assert.Equal(t, []string{"first", "again", "again", "last"}, l.log())
	for _, once := range []string{"master:\n", "ID: first", "ID: again", "ID: last", "Succeeded: 3"} {
		assert.Equal(t, 1, strings.Count(r.stdout, once), once)
	}
}

func TestOrchOutlastsAnOrderlyRestart(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", logs("first")+step("flaky", "echo try >> @LAB@/out/log; test -e @LAB@/out/gate", "retry: {attempts: 1000, interval: 1}", "idempotent: True"))
	m := l.startMaster()
	orch := l.start(l.on("master", "natron", "orch", "a", "--out=json"))
	m.await("the step has been tried", l.logged(2))

	assert.Zero(t, m.stop(syscall.SIGTERM).code)
	l.openGate()
	l.startMaster()
	r := orch.wait()
	assert.Zero(t, r.code, r.stderr)
	assert.EqualValues(t, 0, decode[map[string]any](t, r.stdout)["retcode"])
}

func TestCrashLosesNoAcceptedEvent(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: go, tag: salt/netapi/hook/go, orchestrate: a, pillar: {n: '$[[ data.post.n ]]'}}\n")
	l.write("states/a.sls", "mark:\n  file.managed:\n    - name: @LAB@/out/{{ pillar['n'] }}\n    - contents: done\n    - idempotent: True\n")
	m := l.startMaster()

	var mu sync.Mutex
	var accepted []int
	inParallel(200, func(n int) {
		if m.hook("go", fmt.Sprintf(`{"n": %d}`, n)) != http.StatusOK {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if accepted = append(accepted, n); len(accepted) == 100 {
			assert.NoError(t, m.cmd.Process.Kill())
		}
	})
	require.GreaterOrEqual(t, len(accepted), 100)
	m.wait()

	m = l.startMaster()
	stored := strings.Count(l.ok("events", "salt/netapi/*", "--since", "1h"), "\n")
	m.await("every event has had its run", func() bool { return len(l.runs("--status", "succeeded")) >= stored })
	for _, n := range accepted {
		assert.FileExists(t, l.path(fmt.Sprint("out/", n)))
	}
	events := map[string]bool{}
	for _, run := range l.runs() {
		assert.False(t, events[run.Event], "event %s has two runs", run.Event)
		events[run.Event] = true
	}
}
