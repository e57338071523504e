package minion_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
	"github.com/natron/natron/value"
)

func TestJobs(t *testing.T) {
	r := newRig(t, "")
	r.start()
	assert.Equal(t, "true", r.ok("test.ping"))
	assert.Equal(t, strconv.Quote(r.Finger), r.ok("key.finger_master"))
	assert.Equal(t, strconv.Quote(pki.Fingerprint([]byte(r.Logins()[0].Key))), r.ok("key.finger"))
	assert.Contains(t, r.ok("test.versions_report"), runtime.Version())
	r.fails(3, "partial", "cmd.run", "echo partial; exit 3")
	r.fails(1, "unknown function", "test.pong")
	r.fails(1, "test.echo", "test.echo")
	r.fails(1, "may not send the tag", "event.send", "salt/auth")
	r.fails(1, "absent", "state.apply", "absent")
	r.fails(2, "test_|-a_|-a_|-fail_without_changes", "state.single", "test.fail_without_changes", "a")

	require.ErrorIs(t, runDaemon(t.Context(), r.dir, r.log.Logger()), lockfile.ErrHeld)
	assert.Empty(t, r.log.String())
}

func TestStatesUseTheMastersFilesAndSendEvents(t *testing.T) {
	r := newRig(t, "")
	r.setPillar(valuetest.Map(t, "{word: hello}"), nil)
	r.write("states/motd", "{{ pillar.word }} from {{ grains.id }}\n")
	r.write("states/web.sls", fmt.Sprintf("%s:\n  file.managed: [{source: 'salt://motd'}, {template: jinja}, {fire_event: written}]", r.path("motd")))
	r.start()
	r.ok("state.apply", "web")
	assert.Equal(t, "hello from web1", r.await("motd"))
	fired := wiretest.Receive(t, r.events)
	assert.Equal(t, "1", fired.JID)
	assert.Equal(t, "salt/state_result/1/web1/written", fired.Event.Tag)

	r.ok("saltutil.clear_cache")
	r.ok("state.apply", "web")
	wiretest.Receive(t, r.events)

	r.ok("event.send", "disk/full", "used=90", "with_pillar=True")
	assert.JSONEq(t, `{"pillar": {"word": "hello"}, "used": 90}`, wiretest.Receive(t, r.events).Event.Data.String())
}

func TestOnlyJobsThatNeedPillarDependOnIt(t *testing.T) {
	r := newRig(t, "")
	release := make(chan struct{})
	r.compilePillar(func(ctx context.Context, _ wire.PillarRequest) (value.Map, error) {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return value.Map{}, errors.New("top.sls:3 is broken")
	})
	r.start()
	needless := func() {
		r.ok("test.ping")
		r.ok("cmd.run", "exit 0")
		r.ok("grains.get", "id")
		r.ok("file.file_exists", r.dir)
		r.ok("event.send", "a")
		r.ok("mine.send", "test.ping")
	}
	needless()
	close(release)
	needless()
	for _, words := range [][]string{
		{"pillar.get", "a"}, {"pillar.items"}, {"config.get", "a"}, {"match.pillar", "a:b"}, {"mine.update"},
		{"state.apply", "web"}, {"state.show_top"}, {"cmd.run", "exit 0", "template=jinja"}, {"cp.get_template", "salt://a", r.path("a")},
		{"event.send", "a", "with_pillar=True"}, {"mine.send", "pillar.get", "a"}, {"mine.send", "x", "a", "mine_function=pillar.get"},
	} {
		r.fails(5, "top.sls:3 is broken", words[0], words[1:]...)
	}
	r.fails(1, "top.sls:3 is broken", "saltutil.refresh_pillar")
	r.ok("state.single", "test.nop", "a", "force=True")
}

func TestWhenPillarIsFetched(t *testing.T) {
	r := newRig(t, "")
	version := func(n int) {
		r.compilePillar(func(_ context.Context, request wire.PillarRequest) (value.Map, error) {
			text := fmt.Sprint(n, " ", request.Refresh, " ", request.Grains.Has("role"), " ", request.Pillarenv)
			return value.NewMap(value.F("v", value.Str(strings.TrimSpace(text)))), nil
		})
	}
	known := func(want string) {
		t.Helper()
		assert.Equal(t, strconv.Quote(want), r.ok("pillar.get", "v"))
	}
	version(1)
	r.start()
	known("1 false false")
	version(2)
	known("1 false false")
	assert.Equal(t, `"2 false false dev"`, r.ok("pillar.get", "v", "pillarenv=dev"))
	known("1 false false")
	assert.Contains(t, r.ok("pillar.items"), "2 false false")
	version(3)
	r.ok("state.single", "test.nop", "a")
	known("3 false false")
	r.ok("saltutil.refresh_pillar")
	known("3 true false")

	r.ok("grains.setval", "role", "web")
	require.Len(t, r.hellos, 1, "the master has the grains before the return")
	assert.True(t, (<-r.hellos).Grains.Has("role"))
	known("3 false true")

	r.setPillar(value.Map{}, errors.New("broken"))
	r.fails(5, "broken", "pillar.items")
	known("3 false true")
}

func TestMineIsUpdatedAtTheStart(t *testing.T) {
	r := newRig(t, "mine_functions: {test.ping: []}")
	r.setPillar(valuetest.Map(t, "mine_functions: {test.echo: [hi]}"), nil)
	r.start()
	assert.JSONEq(t, `{"test.ping": true, "test.echo": "hi"}`, wiretest.Receive(t, r.mined).Set.String())
}

// linger starts a job whose shell and its child both stay, and returns the child's id.
func (r *rig) linger(prelude string) (jid, pid string) {
	_ = os.Remove(r.path("pid"))
	jid = r.send("cmd.run", fmt.Sprintf("%s sleep 600 & echo $! > %s; wait", prelude, r.path("pid")))
	return jid, r.await("pid")
}

// alive does not count a process that only waits for its parent.
func alive(pid string) bool {
	if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z")
	}
	n, _ := strconv.Atoi(pid)
	return syscall.Kill(n, 0) == nil
}

func TestKillJob(t *testing.T) {
	r := newRig(t, "")
	r.start()
	jid, pid := r.linger("")
	assert.Contains(t, r.ok("saltutil.find_job", jid), `"fun":"cmd.run"`)
	r.send("saltutil.kill_job", jid)
	said := map[string]string{}
	for range 2 {
		got := wiretest.Receive(t, r.returns).Return
		said[got.Fun] = string(value.JSON(got.Value))
	}
	assert.Contains(t, said["saltutil.kill_job"], "sent to job "+jid)
	assert.Contains(t, said["cmd.run"], "the job was killed")
	assert.False(t, alive(pid))
	assert.Equal(t, "[]", r.ok("saltutil.running"))
}

func TestStopEndsStubbornCommands(t *testing.T) {
	r := newRig(t, "")
	stop := r.start()
	_, pid := r.linger("trap '' TERM;")
	r.send("state.single", "cmd.run", fmt.Sprintf("echo > %s; sleep 600", r.path("began")))
	r.await("began")
	stop()
	assert.False(t, alive(pid))
	require.Len(t, r.returns, 2)
	for range 2 {
		got := (<-r.returns).Return
		assert.NotZero(t, got.Retcode)
		assert.Contains(t, string(value.JSON(got.Value)), "the minion stopped")
	}
}

func TestJobOfAKilledDaemonIsLost(t *testing.T) {
	r := newRig(t, "")
	self, err := os.Executable()
	require.NoError(t, err)
	daemon := exec.CommandContext(t.Context(), self)
	daemon.Env = append(os.Environ(), daemonEnv+"="+r.dir)
	require.NoError(t, daemon.Start())
	wiretest.Receive(t, r.hellos)
	jid, pid := r.linger("")
	require.Eventually(t, func() bool {
		notes, _ := os.ReadDir(r.path("var/lib/natron/minion/commands"))
		return len(notes) > 0
	}, wiretest.Patience, time.Millisecond)
	require.NoError(t, daemon.Process.Kill())
	require.Error(t, daemon.Wait())
	require.True(t, alive(pid))

	r.start()
	lost := r.returned(jid)
	assert.Equal(t, "cmd.run", lost.Fun)
	assert.Contains(t, lost.Lost, "the minion restarted")
	assert.False(t, alive(pid))
}

// flood runs n jobs, many at a time. One in fifty is a command.
func (r *rig) flood(n int) {
	const window = 200
	for i := range n + window {
		if i >= window {
			require.Zero(r.t, wiretest.Receive(r.t, r.returns).Return.Retcode)
		}
		if i < n && i%50 == 0 {
			r.send("cmd.run", "exit 0")
		} else if i < n {
			r.send("test.ping")
		}
	}
}

func TestStaysFlatOverTenThousandJobs(t *testing.T) {
	descriptors := func() int {
		open, _ := os.ReadDir("/dev/fd")
		return len(open)
	}
	r := newRig(t, "")
	r.start()
	r.flood(1)
	goroutines, files := runtime.NumGoroutine(), descriptors()
	r.flood(10_000)
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.LessOrEqual(c, runtime.NumGoroutine(), goroutines+3)
		assert.LessOrEqual(c, descriptors(), files+1)
	}, wiretest.Patience, 10*time.Millisecond)
	info, err := os.Stat(r.path("var/lib/natron/minion/spool"))
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(1<<20))
}

func BenchmarkJobs(b *testing.B) {
	r := newRig(b, "")
	r.start()
	b.ResetTimer()
	r.flood(b.N)
}
