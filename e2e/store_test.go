package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
)

// storeLab has the runbooks ask, which waits for approval; listen, which then waits
// for an event; and fail. The webhook of each one's name starts it.
func storeLab(t *testing.T, settings ...string) *lab {
	l := newLab(t)
	l.write("master/master.d/store.conf", strings.Join(settings, "\n"))
	ask := stepOf("ask", "natron.approval", "name: Go on?")
	l.write("states/ask.sls", nests("child", "child")+ask+stepOf("then", "cmd.run", "name: echo done >> @LAB@/out/log"))
	l.write("states/child.sls", stepOf("fine", "test.succeed_without_changes", "name: fine"))
	l.write("states/listen.sls", ask+stepOf("hear", "salt.wait_for_event", "name: early", "id_list: [me]"))
	l.write("states/fail.sls", stepOf("no", "test.fail_without_changes", "name: bad"))
	for _, name := range []string{"ask", "listen", "fail"} {
		l.write("master/master.d/"+name+".conf", fmt.Sprintf("reactor:\n  - {name: %s, tag: salt/netapi/hook/%[1]s, orchestrate: %[1]s}\n", name))
	}
	return l
}

// startByHook returns the run that a webhook starts, once it has a status.
func (f *fleet) startByHook(name string, status orchestrate.Status) shownRun {
	require.Equal(f.t, http.StatusOK, f.master.hook(name, "{}"))
	f.master.await("the run begins", func() bool { return len(f.runs("--rule", name)) > 0 })
	runs := f.runs("--rule", name)
	return f.awaitStatus(runs[len(runs)-1].ID, status)
}

func (f *fleet) awaitGone(id string) {
	f.master.await(id+" is gone", func() bool {
		_, err := f.client().Run(f.t.Context(), id)
		return err != nil && strings.Contains(err.Error(), "is gone")
	})
}

func (m *master) awaitReadiness(want int) {
	m.await(fmt.Sprint("/readyz answers ", want), func() bool {
		status, _ := m.request(http.MethodGet, "/readyz", "", "")
		return status == want
	})
}

// ballast is a webhook's body of about so many KiB.
func ballast(kib int) string { return `{"x": "` + strings.Repeat(rand.Text(), kib*40) + `"}` }

func TestListsFilterByTagRuleAndTime(t *testing.T) {
	f := storeLab(t).startFleet()
	follower := f.start(f.on("master", "natron", "events", "--rule", "fail", "--since", "1h", "--follow"))
	f.startByHook("ask", orchestrate.StatusWaiting)
	failed := f.startByHook("fail", orchestrate.StatusFailed)
	follower.await("the event shows", func() bool { return strings.Contains(follower.stdout.String(), "hook/fail") })
	assert.NotContains(t, follower.stdout.String(), "hook/ask")
	require.Len(t, f.runs("--tag", "*/fail"), 1)
	assert.Equal(t, failed.ID, f.runs("--tag", "*/fail")[0].ID)
	assert.Empty(t, f.runs("--until", "1h"))
	listed := f.ok("events", "--rule", "ask", "--until", "0s")
	assert.Contains(t, listed, "hook/ask")
	assert.Equal(t, 1, strings.Count(listed, "\n"))
}

func TestRetentionPassesARunThatWaitsAndKeepsItWhole(t *testing.T) {
	f := storeLab(t, "keep_jobs_seconds: 1").startFleet()
	waiting := f.startByHook("ask", orchestrate.StatusWaiting)
	failed := f.startByHook("fail", orchestrate.StatusFailed)
	f.awaitGone(failed.ID)
	for _, verb := range []string{"show", "retry"} {
		assert.Contains(t, f.natron("runs", verb, failed.ID).stderr, "is gone: retention has removed")
	}
	assert.Equal(t, waiting, f.show(waiting.ID))

	f.master.crash()
	require.NoError(t, os.Remove(f.path(masterData+"/history.db")))
	f.master = f.startMaster()
	assert.Equal(t, waiting, f.show(waiting.ID))
	assert.Len(t, f.runs(), 2, "the run and its child")
	assert.Contains(t, f.ok("events", waiting.Event), "started "+waiting.ID)
	f.awaitGone(failed.ID)

	f.ok("runs", "approve", waiting.ID)
	f.awaitGone(waiting.ID)
	assert.Equal(t, []string{"done"}, f.log())
	assert.Empty(t, f.runs())
}

func TestALogThatCannotShrinkRefusesEventsUntilItCan(t *testing.T) {
	f := storeLab(t, "max_store_mb: 1").startFleet()
	run := f.startByHook("listen", orchestrate.StatusWaiting)
	f.ok("emit", "early", "id=me")
	require.Equal(t, http.StatusOK, f.master.hook("big", ballast(1500)))
	f.master.awaitReadiness(http.StatusServiceUnavailable)
	f.master.awaitText("may yet wait for events")
	assert.Contains(t, f.natron("emit", "late").stderr, "the store is full: the log is past its limit of 1 MiB")

	f.ok("runs", "approve", run.ID)
	f.master.awaitReadiness(http.StatusOK)
	assert.NotContains(t, f.master.stderr.String(), "run failed")
	assert.Empty(t, f.events("salt/netapi/hook/big"))
	f.ok("emit", "late")
}

func TestTrimsUnderLoadLoseNoEventAcrossCrashes(t *testing.T) {
	l := storeLab(t, "max_store_mb: 1", "keep_jobs_seconds: 0.1")
	l.write("states/note.sls", stepOf("note", "cmd.run", "name: echo {{ pillar.n }} >> @LAB@/out/log", "idempotent: True"))
	l.write("states/react.sls", stepOf("go", "runner.state.orchestrate", "mods: note", "pillar: {n: {{ tag }}}"))
	l.rules("  - 'salt/netapi/hook/n/*': [salt://react.sls]\n")
	f := l.startFleet()
	var acknowledged []string
	for round := range 3 {
		f.master.await("the log has been trimmed", func() bool {
			name := fmt.Sprint("n/", round, "/", rand.Text())
			if f.master.hook(name, ballast(4)) == http.StatusOK {
				acknowledged = append(acknowledged, "salt/netapi/hook/"+name)
			}
			return len(acknowledged) > 30*(round+1) && len(l.events(acknowledged[len(acknowledged)-30])) == 0
		})
		f.master.crash()
		if round%2 == 0 {
			require.NoError(t, os.Remove(f.path(masterData+"/history.db")))
		}
		f.master = l.startMaster()
	}
	f.master.await("every run has ended, and is gone", func() bool { return len(l.runs())+len(l.events("")) == 0 })
	assert.Subset(t, l.log(), acknowledged)
	assert.NotContains(t, f.master.stderr.String(), "cannot trim")
}

// smallDisk mounts one for the master's data, and returns functions that fill it
// but for so many KiB, and that empty it again.
func (l *lab) smallDisk() (fill func(spare int), free func()) {
	dir := l.path(masterData)
	require.NoError(l.t, os.MkdirAll(dir, 0o700))
	if out, err := l.command("mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", dir).CombinedOutput(); err != nil {
		l.t.Skipf("this needs to mount a tmpfs, which is not allowed here: %v: %s", err, out)
	}
	l.t.Cleanup(func() { assert.NoError(l.t, l.command("umount", dir).Run()) })
	name := dir + "/filler"
	return func(spare int) {
		require.Error(l.t, os.WriteFile(name, make([]byte, 16<<20), 0o600))
		info, err := os.Stat(name)
		require.NoError(l.t, err)
		require.NoError(l.t, os.Truncate(name, info.Size()-int64(spare<<10)))
	}, func() { require.NoError(l.t, os.Remove(name)) }
}

func TestBelowTheReserveEventsAreRefusedAndResultsTaken(t *testing.T) {
	l := storeLab(t, "min_free_mb: 8")
	fill, free := l.smallDisk()
	f := l.startFleet("m1")
	l.write("states/job.sls", onMinions("job", "m1", "echo begun >> @LAB@/out/log; "+gate))
	run := l.begin("job")
	f.master.await("the job begins", l.logged(1))

	fill(4 << 10)
	status, answer := f.master.request(http.MethodPost, "/hook/fail", f.master.token, "{}")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, answer, "below the reserve of 8 MiB")
	f.master.awaitReadiness(http.StatusServiceUnavailable)
	l.openGate()
	f.awaitStatus(run, orchestrate.StatusSucceeded)
	sender := l.start(l.on("m1", "natron", "call", "event.send", "from/minion"))

	free()
	f.awaitEvent("from/minion")
	assert.Zero(t, sender.wait().code)
	f.master.awaitReadiness(http.StatusOK)
	f.startByHook("fail", orchestrate.StatusFailed)
}

func TestAMasterWaitsOutAFullDiskAndLosesNothing(t *testing.T) {
	l := storeLab(t, "min_free_mb: 0")
	fill, free := l.smallDisk()
	f := l.startFleet()
	waiting := f.startByHook("ask", orchestrate.StatusWaiting)
	fill(300)
	acknowledged := 0
	for f.master.hook(fmt.Sprint("n/", acknowledged), ballast(10)) == http.StatusOK {
		acknowledged++
	}
	require.Positive(t, acknowledged)
	f.master.awaitText("stopping, as the store cannot be written")
	f.master.awaitText("waits for room")
	f.master.await("events are refused", func() bool { return strings.Contains(l.natron("emit", "late").stderr, "the store is full") })

	// A supervisor starts it again while the disk is still full.
	assert.Zero(t, f.master.stop(syscall.SIGTERM).code)
	fill(0)
	again := l.start(l.on("master", "natron", "master"))
	again.await("it waits or serves", func() bool {
		l.natron("emit", "late") // a master that did start fails at this
		return strings.Contains(again.stderr.String(), "waits for room")
	})

	free()
	again.await("it takes events by itself", func() bool { return l.natron("emit", "late").code == 0 })
	f.master = &master{process: again}
	for n := range acknowledged {
		assert.Len(t, l.events(fmt.Sprint("salt/netapi/hook/n/", n)), 1)
	}
	f.ok("runs", "approve", waiting.ID)
	f.awaitStatus(waiting.ID, orchestrate.StatusSucceeded)
}
