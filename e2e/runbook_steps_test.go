package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
)

// unlessBroken is a shell command that notes its minion, and fails on one that [lab.breaks] names.
const unlessBroken = noteID + "; test ! -e @LAB@/out/broken-$MINION"

func (l *lab) breaks(id string) { l.write("out/broken-"+id, "") }

// stepOf returns a step of any function, with its arguments in YAML.
func stepOf(id, fun string, arguments ...string) string {
	return id + ":\n  " + fun + ":\n    - " + strings.Join(arguments, "\n    - ") + "\n"
}

// onMinions returns a step that runs a shell command on minions.
func onMinions(id, tgt, command string, more ...string) string {
	return stepOf(id, "salt.function", append([]string{"name: cmd.run", "tgt: " + tgt, fmt.Sprintf("arg: [%q]", command)}, more...)...)
}

// nests returns a step that runs another runbook.
func nests(id, runbook string, more ...string) string {
	return stepOf(id, "salt.runner", append([]string{"name: state.orchestrate", "mods: " + runbook}, more...)...)
}

// shownRun is a run as `runs show` has it.
type shownRun struct{ api.Run }

// said returns a key of a step's result, as text.
func (r shownRun) said(id, key string) string {
	i := slices.IndexFunc(r.Steps, func(s api.Step) bool { return s.ID == id })
	if i < 0 {
		return "no such step: " + strings.Join(r.Errors, "\n")
	}
	return fmt.Sprint(r.Steps[i].Result.Get(key))
}

func (l *lab) show(id string) shownRun {
	l.t.Helper()
	run, err := l.client().Run(l.t.Context(), id)
	require.NoError(l.t, err)
	return shownRun{run}
}

// awaitStatus returns a run once it has the status. To end with another fails the test.
func (f *fleet) awaitStatus(id string, status orchestrate.Status) (run shownRun) {
	f.t.Helper()
	f.master.await("run "+id+" is "+string(status), func() bool {
		run = f.show(id)
		return run.Status == status || run.Status.Ended()
	})
	require.Equal(f.t, status, run.Status, "%s\n%s", run.Errors, run.Return)
	return run
}

// begin starts a runbook, and returns the run's id.
func (l *lab) begin(args ...string) string {
	l.t.Helper()
	return l.id(append([]string{"orch", "--async"}, args...)...)
}

// ends runs a runbook that must end with the status. It empties out/log first.
func (f *fleet) ends(status orchestrate.Status, sls string, args ...string) shownRun {
	f.t.Helper()
	f.write("out/log", "")
	f.write("states/book.sls", sls)
	return f.awaitStatus(f.begin(append([]string{"book"}, args...)...), status)
}

const (
	waiting   = orchestrate.StatusWaiting
	succeeded = orchestrate.StatusSucceeded
	failed    = orchestrate.StatusFailed
	cancelled = orchestrate.StatusCancelled
)

func TestWhichFailuresFailAStep(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2", "m3")
	f.breaks("m2")
	f.write("states/app.sls", step("app", unlessBroken))
	f.write("states/inner.sls", step("bad", "exit 7"))
	for _, c := range []struct {
		step, comment string
		status        orchestrate.Status
	}{
		{onMinions("s", "m*", unlessBroken), "m2: failed", failed},
		{onMinions("s", "m*", unlessBroken, "fail_minions: [m2]"), "2 of 3", succeeded},
		{onMinions("s", "m*", unlessBroken, "fail_minions: m1, m3"), "m2: failed", failed},
		{onMinions("s", "m*", unlessBroken, "expect_minions: False"), "m2: failed", failed},
		{onMinions("s", "m*", "exit 7", "allow_fail: 2"), "0 of 3", failed},
		{onMinions("s", "[m1, ghost]", "true", "tgt_type: list"), "ghost: not attempted", failed},
		{stepOf("s", "salt.state", "tgt: m*", "sls: app"), "m2: failed", failed},
		{stepOf("s", "salt.state", "tgt: m*", "sls: app", "allow_fail: 1"), "2 of 3", succeeded},
		{stepOf("s", "salt.state", "tgt: m1", "sls: absent"), "m1: failed", failed},
		{stepOf("s", "salt.state", "tgt: nobody-*", "sls: app"), "No minions matched", failed},
		{stepOf("s", "salt.state", "tgt: nobody-*", "sls: app", "batch: 50%"), "No minions matched", failed},
		{stepOf("s", "natron.rollout", "tgt: nobody-*", "orchestrate: inner"), "No minions matched", failed},
		{nests("s", "inner"), "failed, as run", failed},
		{stepOf("s", "salt.wheel", "name: key.list_all"), "succeeded, as run", succeeded},
		{stepOf("s", "salt.parallel_runners", "runners: {up: [name: manage.up], in: [name: state.orch, mods: inner]}"), "in failed", failed},
	} {
		run := f.ends(c.status, c.step+logs("after", "require: [s]"))
		assert.Contains(t, run.said("s", "comment"), c.comment, c.step)
		assert.Equal(t, c.status == succeeded, slices.Contains(f.log(), "after"), c.step)
	}
}

func TestFailhardStopsABatch(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2", "m3")
	f.breaks("m2")
	run := f.ends(failed, onMinions("s", "m*", unlessBroken, "batch: 1", "failhard: True")+logs("after"))
	assert.Equal(t, []string{"m1", "m2"}, f.log())
	assert.JSONEq(t, `{"ok": ["m1"], "failed": ["m2"], "lost": [], "unknown": [], "not_attempted": ["m3"]}`, run.said("s", "minions"))
	assert.Regexp(t, `s \(job \d{20}\)\n +failed: m2\n +not attempted \(the batch stopped at a failure\): m3\n +ok: m1\n`, f.ok("runs", "show", run.ID))

	run = f.ends(failed, stepOf("s", "salt.function", "name: file.file_exists", "tgt: m*", "arg: [@LAB@/absent]", "batch: 1", "failhard: True"))
	assert.Contains(t, run.said("s", "minions"), `"not_attempted":["m2","m3"]`, "False is a failure too")

	f.ends(succeeded, onMinions("s", "m*", unlessBroken, "batch: 1", "failhard: True", "allow_fail: 1"))
	assert.Equal(t, []string{"m1", "m2", "m3"}, f.log())
}

func TestAMinionThatIsAwayFailsAStep(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	f.minions["m1"].stop(syscall.SIGTERM)
	f.master.await("the master knows that m1 has gone", func() bool { return f.runner("manage.up", "m1", "timeout=0.1") == "[]\n" })
	run := f.ends(failed, onMinions("s", "m*", noteID, "timeout: 0.5"))
	assert.Contains(t, run.said("s", "comment"), "m1: not attempted: it is not connected")

	f.ends(succeeded, onMinions("s", "m*", noteID, "timeout: 2", "expect_minions: False", "batch: 1", "failhard: True"))
	assert.Equal(t, []string{"m2"}, f.log(), "an absence that is forgiven does not stop the batch")
}

func TestOutsideTextReachesMinionsAsText(t *testing.T) {
	const text = "a'b\"; touch @LAB@/out/ran #: $(touch @LAB@/out/ran)\n{{ 1 + 1 }} $[[ 1 + 1 ]] k=v"
	l := newLab(t)
	l.rules("- {name: say, tag: say, orchestrate: say, pillar: {text: '$[[ data.text ]]'}}\n")
	l.write("states/keep.sls", stepOf("keep", "cmd.run", "name: printf %s {{ pillar.text }} > @LAB@/out/{{ pillar.to }}"))
	l.write("states/batch.sls", stepOf("s", "salt.state", "tgt: {{ pillar.batch }}", "tgt_type: list", "sls: keep", "pillar: {{ pillar | json }}"))
	l.write("states/say.sls", onMinions("function", "m1", "printf %s {{ pillar.text }} | tee @LAB@/out/function")+
		onMinions("output", "m1", "printf %s $[[ steps.function.changes.ret.m1 ]] > @LAB@/out/output")+
		stepOf("state", "salt.state", "tgt: m1", "sls: keep", "pillar: {to: state, text: '{{ pillar.text }}'}")+
		stepOf("rollout", "natron.rollout", "tgt: m1", "orchestrate: batch", "pillar: {to: rollout, text: '$[[ event.data.text ]]'}"))
	f := l.startFleet("m1")
	f.ok("emit", "say", fmt.Sprintf(`{"text": %q}`, text), "--wait")
	for _, name := range []string{"function", "output", "state", "rollout"} {
		got, _ := f.read("out/" + name)
		assert.Equal(t, f.expand(text), got, name)
	}
	assert.NoFileExists(t, f.path("out/ran"))

	run := f.ends(failed, step("star", "echo '*'")+onMinions("s", "$[[ steps.star.changes.stdout ]]", noteID))
	assert.Contains(t, run.said("s", "comment"), "trusted")
	assert.Empty(t, f.log())
}

func TestADryRunChangesNothingAndWaitsForNothing(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	f.write("states/app.sls", step("app", noteID))
	f.write("states/batch.sls", logs("drain")+stepOf("s", "salt.state", "tgt: {{ pillar.batch }}", "tgt_type: list", "sls: app"))
	run := f.ends(succeeded, logs("local")+onMinions("function", "m*", noteID, "expect_restart: True")+
		stepOf("state", "salt.state", "tgt: m*", "sls: app")+nests("runner", "app")+
		stepOf("wheel", "salt.wheel", "name: key.delete", "match: m1")+
		stepOf("parallel", "salt.parallel_runners", "runners: {a: [name: state.orch, mods: app]}")+
		stepOf("event", "salt.wait_for_event", "name: never")+stepOf("nap", "natron.sleep", "duration: 1d")+
		stepOf("ask", "natron.approval", "name: Go?")+stepOf("roll", "natron.rollout", "tgt: m*", "orchestrate: batch", "batch_wait: 1d")+
		step("reads", "echo $[[ steps.local.changes.stdout ]] >> @LAB@/out/log"), "test=True")
	for _, s := range run.Steps {
		assert.Nil(t, s.Result.Get("result"), s.ID)
	}
	assert.Contains(t, run.said("state", "changes"), `"m2":{"cmd_|-app_|-`)
	assert.Len(t, run.Children, 2, "each batch has a dry run")
	assert.Empty(t, f.log())
}

func TestRestartingAMinionTwiceWaitsTwice(t *testing.T) {
	f := newLab(t).startFleet("m1")
	awaitStart := func(id string) string {
		return stepOf(id, "salt.wait_for_event", "name: salt/minion/*/start", "id_list: [m1]")
	}
	f.write("states/a.sls", onMinions("reboot", "m1", slowJob, "expect_restart: True")+awaitStart("back")+
		onMinions("again", "m1", noteID)+awaitStart("back_again")+logs("last"))
	id := f.begin("a")
	f.master.await("the job runs", f.logged(1))
	f.killMinion("m1")
	f.startMinions("m1") // its start event comes before the first wait begins
	f.master.await("the second job has run", f.logged(2))
	assert.Contains(t, f.awaitStatus(id, waiting).said("reboot", "changes"), "restarted, as expected")
	assert.Regexp(t, `back_again +salt.wait_for_event +waits: the event salt/minion/\*/start from m1`, f.ok("runs", "show", id))

	f.minions["m1"].stop(syscall.SIGTERM)
	f.startMinions("m1")
	run := f.awaitStatus(id, succeeded)
	assert.JSONEq(t, `{"minions_seen": ["m1"]}`, run.said("back_again", "changes"))
	assert.NotEqual(t, run.said("back", "events"), run.said("back_again", "events"))
}

func TestAnOrderlyShutdownIsAnExpectedRestart(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.write("states/reboot.sls", step("reboot", slowJob))
	f.write("states/a.sls", stepOf("reboot", "salt.state", "tgt: m1", "sls: reboot", "expect_restart: True")+
		stepOf("back", "salt.wait_for_event", "name: salt/minion/m1/start"))
	id := f.begin("a")
	f.master.await("the job runs", f.logged(1))
	f.minions["m1"].stop(syscall.SIGTERM)
	f.startMinions("m1")
	f.awaitStatus(id, succeeded)
}

func TestANestedRunHasItsOwnEnvironment(t *testing.T) {
	l := newLab(t)
	l.set("master", "file_roots: {base: [../states], dev: [../dev]}")
	const tells = "echo {{ saltenv }}:{{ pillar.n + 1 }}:{{ pillar.get('hosts', []) | length }} >> @LAB@/out/log"
	l.write("dev/inner.sls", step("inner", tells))
	f := l.startFleet()
	f.ends(succeeded, nests("nest", "inner", "saltenv: dev", "pillar: {n: 7, hosts: [a, b]}")+step("outer", tells), "pillar={n: 1}")
	assert.Equal(t, []string{"dev:8:2", "base:2:0"}, f.log())
}

func TestATimeOutIsNeverExitZero(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", stepOf("wait", "salt.wait_for_event", "name: never", "timeout: 0.001"))
	l.startMaster()
	for _, format := range []string{"highstate", "json", "yaml", "nested", "txt", "raw", "quiet"} {
		r := l.natron("orch", "a", "--out", format)
		assert.Equal(t, 1, r.code, format)
		assert.Contains(t, r.stderr, "failed at wait", format)
	}
}
