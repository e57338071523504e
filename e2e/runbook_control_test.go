package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
)

func (l *lab) mends(id string) { require.NoError(l.t, os.Remove(l.path("out/broken-"+id))) }

// retry carries on a run that must then end with the status. It returns what that attempt logged.
func (f *fleet) retry(id string, status orchestrate.Status) []string {
	f.t.Helper()
	f.write("out/log", "")
	r := f.natron("runs", "retry", id)
	require.Equal(f.t, status, f.show(id).Status, r.stdout+r.stderr)
	assert.Equal(f.t, status == succeeded, r.code == 0, r.stderr)
	return f.log()
}

func TestCancelReachesMinionsAndNestedRuns(t *testing.T) {
	l := newLab(t)
	gone := l.watchHeld()
	l.rules("- {name: go, tag: go, orchestrate: outer}\n")
	l.write("states/held.sls", step("held", held))
	l.write("states/batch.sls", stepOf("s", "salt.state", "tgt: {{ pillar.batch }}", "tgt_type: list", "sls: held"))
	l.write("states/outer.sls", onMinions("job", "m*", held, "batch: 1", "parallel: True")+nests("nest", "held", "parallel: True")+
		stepOf("called", "module.run", "name: saltutil.runner", "m_name: salt.execute", "arg: [m2, cmd.run, ['"+held+"']]", "parallel: True")+
		stepOf("roll", "natron.rollout", "tgt: m*", "orchestrate: batch")+logs("later"))
	f := l.startFleet("m1", "m2")
	f.ok("emit", "go")
	f.master.await("all four commands run", f.logged(4))
	runs := f.runs()

	f.ok("runs", "cancel", runs[len(runs)-1].ID)
	f.master.await("the commands have gone", gone)
	f.settle()
	assert.Len(t, f.runs("--status", "cancelled"), 4)
	assert.Len(t, f.log(), 4)
	assert.Contains(t, f.natron("runs", "retry", runs[0].ID).stderr, "only a failed one")
}

func TestRetryRunsOnTheFailedMinionsOnly(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2", "m3")
	f.write("states/app.sls", step("app", unlessBroken))
	for _, fleetStep := range []string{onMinions("s", "m*", unlessBroken), stepOf("s", "salt.state", "tgt: m*", "sls: app")} {
		f.breaks("m2")
		f.breaks("m3")
		id := f.ends(failed, step("first", "echo first | tee -a @LAB@/out/log")+fleetStep+logs("page", "onfail: [s]")+
			step("last", "echo $[[ steps.first.changes.stdout ]]-$[[ len(steps.s.minions.ok) ]]-{{ pillar.n }} >> @LAB@/out/log", "require: [s]"),
			"pillar={n: 7}").ID
		f.write("states/book.sls", logs("edited"))

		f.mends("m2")
		assert.ElementsMatch(t, []string{"m2", "m3", "page"}, f.retry(id, failed))
		f.mends("m3")
		assert.Equal(t, []string{"m3", "first-3-7"}, f.retry(id, succeeded))
		assert.Regexp(t, `"m1":.*"m2":.*"m3":`, f.show(id).said("s", "changes"))
		assert.Regexp(t, `Attempt: +3`, f.ok("runs", "show", id))
		assert.Contains(t, f.natron("runs", "retry", id).stderr, "only a failed one")
	}

	f.breaks("m3")
	id := f.ends(failed, onMinions("s", "m*", unlessBroken)).ID
	f.killMinion("m3")
	f.ok("key", "-y", "-d", "m3")
	for range 2 {
		assert.Empty(t, f.retry(id, failed), "with the failed minion gone, the others are still left alone")
	}
}

func TestRetryGoesOnInsideNestedRunsAndRollouts(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2", "m3")
	f.breaks("m2")
	f.write("states/batch.sls", logs("drain")+onMinions("s", "{{ pillar.batch }}", unlessBroken, "tgt_type: list"))
	f.write("states/roll.sls", logs("begin")+stepOf("roll", "natron.rollout", "tgt: m*", "orchestrate: batch"))
	f.write("states/fine.sls", logs("fine"))
	f.write("states/both.sls", stepOf("both", "salt.parallel_runners", "runners: {a: [name: state.orch, mods: fine], b: [name: state.orch, mods: roll]}"))
	id := f.ends(failed, nests("nest", "both")).ID
	assert.ElementsMatch(t, []string{"fine", "begin", "drain", "m1", "drain", "m2"}, f.log())

	assert.Equal(t, []string{"m2"}, f.retry(id, failed))
	f.restartMaster()
	f.mends("m2")
	assert.Equal(t, []string{"m2", "drain", "m3"}, f.retry(id, succeeded))
	assert.Len(t, f.runs("--status", "succeeded"), 7)
	assert.Empty(t, f.runs("--status", "failed"))
}

func TestRetryOfAWaitLooksBackToTheFirstAttempt(t *testing.T) {
	f := newLab(t).startFleet()
	awaitUp := func(id string) string { return stepOf(id, "salt.wait_for_event", "name: up", "timeout: 0.01") }
	id := f.ends(failed, stepOf("up", "event.send", "data: {}")+awaitUp("first")+awaitUp("second")).ID
	f.retry(id, failed) // the one event is still the first wait's
	f.ok("emit", "up")
	f.retry(id, succeeded)
}

func TestRetryRendersARunbookThatDidNotRender(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: go, tag: go, orchestrate: a}\n")
	l.write("states/a.sls", "{{ nope }}")
	f := l.startFleet()
	assert.Equal(t, 1, f.natron("emit", "go", "word=hello", "--wait").code)
	f.write("states/a.sls", step("say", "echo {{ event.data.word }} >> @LAB@/out/log"))
	assert.Equal(t, []string{"hello"}, f.retry(f.runs()[0].ID, succeeded))
}

func TestRunEventsFireRules(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: tell, tag: [natron/run/*/waiting, natron/run/*/failed], when: data.name == 'a', orchestrate: tell}\n" +
		"- {name: go, tag: go, orchestrate: a}\n- {name: done, tag: salt/run/*/ret, when: 'data.success == false', orchestrate: done}\n")
	l.write("states/done.sls", logs("done"))
	l.write("states/tell.sls", step("tell", "echo {{ event.data.status }}:{{ event.data.steps[0].id }} >> @LAB@/out/log"))
	l.write("states/a.sls", stepOf("ask", "natron.approval", "name: Go?"))
	f := l.startFleet()
	f.ok("emit", "go")
	f.master.await("the question is announced", f.logged(1))
	id := f.runs("--rule", "go")[0].ID
	f.ok("runs", "reject", id)
	f.settle()
	assert.ElementsMatch(t, []string{"waiting:ask", "failed:ask", "done"}, f.log())

	var statuses []string
	for _, event := range f.events("natron/run/" + id + "/*") {
		statuses = append(statuses, strings.TrimPrefix(event.Tag, "natron/run/"+id+"/"))
	}
	assert.Equal(t, []string{"running", "waiting", "running", "failed"}, statuses)
}

func TestAStormBecomesAVisibleQueue(t *testing.T) {
	const storm = 8
	l := newLab(t)
	l.set("master", "max_steps: 2", "reactor_worker_hwm: 3")
	l.rules("- {name: go, tag: salt/netapi/hook/go, orchestrate: outer}\n")
	l.write("states/inner.sls", logs("inner"))
	l.write("states/outer.sls", step("slow", "echo slow >> @LAB@/out/log; "+gate)+nests("nest", "inner")+
		stepOf("called", "module.run", "name: saltutil.runner", "m_name: salt.execute", "arg: [m1, test.ping]"))
	f := l.startFleet("m1")
	for range storm {
		f.master.hook("go", "{}")
	}
	f.master.await("two steps run", f.logged(2))
	f.master.await("the rest are queued", func() bool { return len(f.runs("--status", "queued")) == storm-2 })
	last := f.runs()[0].ID
	f.master.await("the last says why", func() bool { return strings.Contains(f.ok("runs", "show", last), "waits for a worker (see max_steps)") })
	assert.Len(t, f.log(), 2)

	f.openGate()
	f.settle()
	assert.Len(t, f.runs("--status", "succeeded"), 3*storm)
}
