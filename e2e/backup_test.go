package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const masterData = "master/var/lib/natron/master"

// loseMaster kills the master, and deletes its data and keys.
func (f *fleet) loseMaster() {
	f.t.Helper()
	f.master.crash()
	require.NoError(f.t, os.RemoveAll(f.path("master/var")))
	require.NoError(f.t, os.RemoveAll(f.path("master/etc")))
}

// refusal returns what a command that must fail says.
func (l *lab) refusal(args ...string) string {
	l.t.Helper()
	r := l.natron(args...)
	require.Equal(l.t, 1, r.code, r.stderr)
	return r.stderr
}

func TestRestoreBringsBackKeysHistoryAndOpenRuns(t *testing.T) {
	f := newLab(t).startFleet("m1")
	done := f.ends(succeeded, logs("done")).ID
	f.write("states/ask.sls", logs("before")+stepOf("ask", "natron.approval", "name: Go?")+onMinions("after", "m1", noteID, "timeout: 120"))
	open := f.begin("ask")
	f.awaitStatus(open, waiting)
	token := f.master.token

	f.ok("backup", "saved")
	info, err := os.Stat(f.path("saved"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	status, _ := f.master.request(http.MethodGet, "/api/v1/backup", token, "")
	assert.Equal(t, http.StatusForbidden, status)

	f.loseMaster()
	f.ok("restore", "saved")
	f.set("master", "auto_accept: False")
	f.restartMaster()
	assert.Equal(t, token, f.master.token)
	assert.Equal(t, succeeded, f.show(done).Status)
	f.ok("runs", "approve", open)
	f.awaitStatus(open, succeeded)
	assert.Equal(t, []string{"done", "before", "m1"}, f.log())
}

func TestRestoreOfAnOlderMomentRepeatsLaterSteps(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.write("states/a.sls", onMinions("job", "m1", noteID+"; "+gate)+logs("later"))
	id := f.begin("a")
	f.master.await("the job runs", f.logged(1))
	f.ok("backup", "saved")
	f.openGate()
	f.awaitStatus(id, succeeded)

	f.loseMaster()
	f.ok("restore", "saved")
	f.set("master", "minion_grace: 2")
	f.restartMaster()
	assert.Contains(t, f.awaitStatus(id, failed).said("job", "comment"), "m1: lost", "its return went to the master that is gone")
	assert.Equal(t, []string{"m1", "later", "later"}, f.log())
}

func TestRestoreAfterRetentionHasTheOpenRun(t *testing.T) {
	l := newLab(t)
	l.write("master/master.d/keep.conf", "keep_jobs_seconds: 1\n")
	l.rules("- {name: go, tag: go, orchestrate: ask}\n")
	l.write("states/ask.sls", stepOf("ask", "natron.approval", "name: Go?")+logs("after"))
	f := l.startFleet()
	open := f.awaitStatus(f.outcomeOf("go").Runs[0], waiting).ID
	done := f.ends(succeeded, logs("done")).ID
	f.master.await("the ended run is gone", func() bool { return f.natron("runs", "show", done).code != 0 })
	f.ok("backup", "saved")

	f.loseMaster()
	f.ok("restore", "saved")
	f.write("master/master.d/keep.conf", "keep_jobs_seconds: 0\n")
	f.restartMaster()
	f.ok("runs", "approve", open)
	f.awaitStatus(open, succeeded)
	assert.Len(t, f.runs(), 1)
}

func TestBackupOfABusyMasterHasEveryAcceptedEvent(t *testing.T) {
	f := newLab(t).startFleet()
	var accepted atomic.Int64
	var stop atomic.Bool
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stop.Store(true)
	sender.Go(func() {
		for n := 0; !stop.Load(); n++ {
			body := "{}"
			if n%200 == 10 {
				body = fmt.Sprintf(`{"text": %q}`, strings.Repeat("large ", 100_000))
			}
			assert.Equal(t, http.StatusOK, f.master.hook(fmt.Sprint("n/", n), body))
			accepted.Add(1)
		}
	})
	f.master.await("events come in", func() bool { return accepted.Load() > 100 })
	before := int(accepted.Load())
	archive := f.ok("backup", "-")
	stop.Store(true)
	sender.Wait()

	f.loseMaster()
	restore := f.on("master", "natron", "restore", "-")
	restore.Stdin = strings.NewReader(archive)
	r := f.run(restore)
	require.Zero(t, r.code, r.stderr)
	f.restartMaster()
	events := f.events("salt/netapi/hook/n/*")
	require.GreaterOrEqual(t, len(events), before)
	for n, event := range events {
		require.Equal(t, fmt.Sprint("salt/netapi/hook/n/", n), event.Tag)
	}
	assert.Equal(t, 200_000, strings.Count(events[10].Data.String(), "large "), "in post and in body")
}

func TestRestoreLeavesDataAloneUnlessToldToSetItAside(t *testing.T) {
	l := newLab(t)
	assert.Contains(t, l.refusal("backup", "saved", "-t", "0"), "there is no data to back up")
	assert.NoFileExists(t, l.path("saved"))
	m := l.startMaster()
	l.ok("emit", "note/early")
	m.stop(syscall.SIGTERM)
	l.ok("backup", "saved", "-t", "0")

	m = l.startMaster()
	l.ok("emit", "note/late")
	assert.Contains(t, l.refusal("restore", "saved", "--set-aside"), "stop the master first")
	m.stop(syscall.SIGTERM)
	assert.Regexp(t, `is not empty: it has .*jetstream.*; --set-aside`, l.refusal("restore", "saved"))
	archive, _ := l.read("saved")
	l.write("cut", archive[:len(archive)/2])
	assert.Contains(t, l.refusal("restore", "cut", "--set-aside"), "restore cut: the archive is cut short")

	l.ok("restore", "saved", "--set-aside")
	aside, err := filepath.Glob(l.path(masterData + "/before-restore-*/jetstream"))
	require.NoError(t, err)
	assert.Len(t, aside, 1)
	l.startMaster()
	require.Len(t, l.events("note/*"), 1)
	assert.Equal(t, "note/early", l.events("note/*")[0].Tag)
}
