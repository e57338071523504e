package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// shortGrace is the least that a minion on a busy machine can be relied on to meet.
	shortGrace = "minion_grace: 2"
	// slowJob is a shell command that says that it has begun, and ends at the gate.
	slowJob = noteID + "; " + gate + "; echo done"
)

// outlastGrace returns once the short grace has passed, by the clock of a command.
func (l *lab) outlastGrace() { l.run(l.command("sleep", "3")) }

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// pause returns once a process has stopped, which is some time after it is told to.
func (p *process) pause() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	require.NoError(p.t, err)
}

// awaitDown waits until a minion takes no more orders.
func (f *fleet) awaitDown(id string) {
	f.t.Helper()
	f.master.await(id+" is down", func() bool { return f.runner("manage.up", id, "timeout=1") == "[]\n" })
}

// failure is what a job that must fail shows for a minion.
func (p *process) failure(minion string) string {
	p.t.Helper()
	r := p.wait()
	require.Equal(p.t, 1, r.code, r.stdout+r.stderr)
	return fmt.Sprint(decode[map[string]any](p.t, r.stdout)[minion])
}

func TestLongJobIsAwaitedWithoutPolling(t *testing.T) {
	l := newLab(t)
	l.set("master", shortGrace)
	f := l.startFleet("m1")
	assert.JSONEq(t, `{"m1": "done"}`, f.returns("-t", "2", "m1", "cmd.run", "sleep 4; echo done"))
	assert.Len(t, f.events("salt/job/*/new"), 1)
}

func TestKilledMinionIsLost(t *testing.T) {
	l := newLab(t)
	l.set("master", shortGrace)
	f := l.startFleet("m1", "m2")
	job := f.job("*", "cmd.run", slowJob)
	job.await("the job runs", f.logged(2))
	f.returns("m1", "test.ping") // by now the master knows that it has the job
	f.killMinion("m1")
	f.openGate()
	assert.Regexp(t, `^Minion did not return. \[lost: it took the job, and has been silent for \d+s\]$`, job.failure("m1"))
	assert.Equal(t, "done", job.failure("m2"))

	assert.Contains(t, f.job("-t", "0.2", "m1", "test.ping").failure("m1"), "[not attempted: it is not connected]")
	assert.JSONEq(t, `{"up": ["m2"], "down": ["m1"]}`, f.runner("manage.status", "timeout=120"))
	assert.Regexp(t, `(?s)"Up to date": \{\s+"m2".*"Minion offline": \{\s+"m1"`, f.runner("manage.versions", "timeout=120"))
	f.master.await("an event says that m1 has gone", func() bool {
		changes := f.events("salt/presence/change")
		return changes[len(changes)-1].Data.String() == `{"new":[],"lost":["m1"]}`
	})
}

func TestMinionRestartsUnderItsJob(t *testing.T) {
	f := newLab(t).startFleet("m1")
	gone := f.watchHeld()
	job := f.job("m1", "cmd.run", held)
	job.await("the job runs", f.noted("m1", 1))
	f.killMinion("m1")
	f.startMinions("m1")
	assert.Contains(t, job.failure("m1"), "[lost: the minion restarted while the job was running]")
	f.master.await("the command has gone", gone)
	assert.Equal(t, []string{"held"}, f.log())
}

func TestJobWaitsForAMinionUntilItsTimeout(t *testing.T) {
	f := newLab(t).startFleet("m1")
	assert.Zero(t, f.minions["m1"].stop(syscall.SIGTERM).code)
	f.awaitDown("m1")
	assert.Contains(t, f.job("-t", "0.2", "m1", "cmd.run", "echo stale >> @LAB@/out/log").failure("m1"), "[not attempted: it is not connected]")

	f.async("m1", "cmd.run", noteID)
	f.startMinions("m1")
	f.settle()
	assert.Equal(t, []string{"m1"}, f.log())
}

func TestPausedMinionIsUnknown(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.minions["m1"].pause()
	assert.Contains(t, f.job("-t", "0.2", "m1", "cmd.run", noteID).failure("m1"), "[unknown: it was sent the job")
	assert.JSONEq(t, `["m1"]`, f.runner("manage.down", "timeout=0.2"))

	f.minions["m1"].signal(syscall.SIGCONT)
	assert.Contains(t, f.awaitEvent("salt/job/*/ret/m1").Data.String(), `"late":true`)
	assert.Equal(t, []string{"m1"}, f.log())
}

func TestPausedMasterLosesNobody(t *testing.T) {
	l := newLab(t)
	l.set("master", shortGrace)
	f := l.startFleet("m1")
	job := f.job("m1", "cmd.run", slowJob)
	job.await("the job runs", f.logged(1))
	f.returns("m1", "test.ping") // by now the master knows that it has the job
	// The minion is held up too, as on one machine, so no heartbeat waits for the master.
	f.master.pause()
	f.minions["m1"].pause()
	f.outlastGrace()
	f.master.signal(syscall.SIGCONT)
	f.runner("manage.up", "timeout=0.4")
	f.minions["m1"].signal(syscall.SIGCONT)

	f.openGate()
	assert.JSONEq(t, `{"m1": "done"}`, job.wait().stdout)
	for _, change := range f.events("salt/presence/change") {
		assert.Contains(t, change.Data.String(), `"lost":[]`)
	}
}

func TestMasterCrashesInMidJob(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	salt := f.start(f.on("master", "salt", "--batch=1", "*", "cmd.run", "[ $MINION = m1 ] || { "+slowJob+"; }"))
	salt.await("the second minion works", f.logged(1))
	f.restartMaster()
	f.returns("m2", "test.ping") // by now the job has been sent again
	f.openGate()
	r := salt.wait()
	assert.Zero(t, r.code, r.stderr)
	assert.Regexp(t, `^m1:\s+m2:\s+done\n$`, r.stdout)
	assert.Equal(t, []string{"m2"}, f.log())
	assert.Equal(t, 1, f.starts("m2"), "a new connection is not a start")
}

func TestReturnAndEventWaitOnTheMinionsDisk(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", step("slow", slowJob)+"app/built:\n  event.send:\n    - data: {n: 1}\n"+logs("last"))
	f := l.startFleet("m1")
	jid := f.async("m1", "state.apply", "a")
	f.master.await("the job runs", f.logged(1))
	f.master.crash()
	f.openGate()
	f.minions["m1"].await("the last step has run", f.logged(2))
	assert.Zero(t, f.minions["m1"].stop(syscall.SIGTERM).code)

	f.restartMaster()
	for range 2 { // the second start has nothing left to deliver
		f.startMinions("m1")
		f.returns("m1", "test.ping")
		f.killMinion("m1")
	}
	assert.Contains(t, f.runner("jobs.lookup_jid", jid), `"stdout": "done"`)
	assert.Len(t, f.events("app/built"), 1)
	assert.Len(t, f.events("salt/job/"+jid+"/ret/m1"), 1)
	assert.Equal(t, []string{"m1", "last"}, f.log())
}

func TestBatchEndsWithoutItsLastMinion(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	job := f.job("--batch=1", "-t", "2", "*", "cmd.run", slowJob)
	job.await("the first minion works", f.logged(1))
	f.minions["m2"].stop(syscall.SIGTERM)
	f.awaitDown("m2")
	f.openGate()
	assert.Equal(t, "done", job.failure("m1"))
	assert.Contains(t, job.failure("m2"), "[not attempted: it is not connected]")
}

func TestStopEndsAStubbornJob(t *testing.T) {
	f := newLab(t).startFleet("m1")
	gone := f.watchHeld()
	job := f.job("m1", "cmd.run", "trap '' TERM; ("+held+") & "+held)
	job.await("the job and its child run", f.logged(2))
	f.minions["m1"].signal(syscall.SIGTERM)
	f.awaitDown("m1")
	next := f.async("m1", "test.echo", "next")

	assert.Zero(t, f.minions["m1"].wait().code)
	f.master.await("the commands have gone", gone)
	assert.Contains(t, job.failure("m1"), "the minion stopped while the job was running")

	f.startMinions("m1")
	f.settle()
	assert.JSONEq(t, `{"m1": "next"}`, f.runner("jobs.lookup_jid", next), "a job that came during the stop")
}
