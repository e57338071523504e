package proc

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// victimDir makes the test binary a natron that runs one command until it is killed.
const victimDir = "PROC_TEST_VICTIM_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimDir); dir != "" {
		_, err := New(filepath.Join(dir, "notes")).Run(context.Background(), Command{Args: sh(stubborn), Dir: dir})
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// stubborn leaves, in the file pid, the id of a child that ignores SIGTERM.
const stubborn = `sh -c 'trap "" TERM; echo $$ >pid; exec sleep 60' & wait`

func sh(script string) []string { return []string{"sh", "-c", script} }

func impatient(dir string) *Runner {
	r := New(dir)
	r.grace = 20 * time.Millisecond
	return r
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 20*time.Second, 2*time.Millisecond)
}

func awaitPID(t *testing.T, dir string) identity {
	t.Helper()
	var pid int
	eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	id := identify(pid)
	t.Cleanup(func() {
		if id.alive() {
			assert.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	})
	return id
}

func TestRun(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	tests := map[string]struct {
		command Command
		want    Result
	}{
		"streams":      {Command{Args: sh("echo a; echo b >&2; exit 3")}, Result{Code: 3, Stdout: "a\n", Stderr: "b\n"}},
		"merged":       {Command{Args: sh("echo a; echo b >&2; echo c"), MergeStderr: true}, Result{Stdout: "a\nb\nc\n"}},
		"signal":       {Command{Args: sh("kill -9 $$")}, Result{Code: -9}},
		"stdin":        {Command{Args: []string{"cat"}, Stdin: "a\x00b"}, Result{Stdout: "a\x00b"}},
		"unread stdin": {Command{Args: []string{"true"}, Stdin: strings.Repeat("x", 1<<20)}, Result{}},
		"directory":    {Command{Args: []string{"pwd"}, Dir: dir}, Result{Stdout: dir + "\n"}},
		"environment":  {Command{Args: []string{"env"}, Env: []string{"A=1", "A=2"}}, Result{Stdout: "A=2\n"}},
		"umask":        {Command{Args: sh("umask"), Umask: new(fs.FileMode(0o27))}, Result{Stdout: "0027\n"}},
		"time-out":     {Command{Args: []string{"sleep", "60"}, Timeout: time.Millisecond}, Result{Code: -15, TimedOut: true}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got, err := New("").Run(t.Context(), test.command)
			require.NoError(t, err)
			assert.Positive(t, got.PID)
			got.PID = 0
			assert.Equal(t, test.want, got)
		})
	}
}

func TestRunSaysWhyItCannotStart(t *testing.T) {
	for want, command := range map[string]Command{
		"the command is empty":         {},
		`"no-such-program": executabl`: {Args: []string{"no-such-program"}},
		"in /no/such/dir: no such":     {Args: []string{"true"}, Dir: "/no/such/dir"},
		"NUL byte":                     {Args: []string{"true", "\x00"}},
		"pass long text on stdin":      {Args: []string{"true", strings.Repeat("x", 8<<20)}},
	} {
		_, err := New("").Run(t.Context(), command)
		require.ErrorContains(t, err, want)
	}
}

func TestOutputIsCut(t *testing.T) {
	got, err := New("").Run(t.Context(), Command{Args: sh(fmt.Sprintf("head -c %d /dev/zero", MaxOutput+5))})
	require.NoError(t, err)
	assert.Equal(t, "\n[output cut at 16 MiB: 5 more bytes were dropped]\n", got.Stdout[MaxOutput:])
}

func TestCancelEndsTheWholeGroup(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := impatient("").Run(ctx, Command{Args: sh(stubborn), Dir: dir})
		done <- err
	}()
	child := awaitPID(t, dir)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	assert.False(t, child.alive())
}

func TestDaemonKeepsItsOutputAndLives(t *testing.T) {
	dir := t.TempDir()
	const daemon = `echo $$ >pid; until [ -e go ]; do sleep 0.01; done; head -c 2000000 /dev/zero && : >wrote`
	got, err := New("").Run(t.Context(), Command{Args: sh("sh -c '" + daemon + "' & echo started"), Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, "started\n", got.Stdout)

	require.True(t, awaitPID(t, dir).alive())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "wrote"))
		return err == nil
	})
}

func TestStartCollectsItsCommand(t *testing.T) {
	ended := make(chan struct{})
	pid, err := New("").Start(Command{Args: []string{"sleep", "60"}, Timeout: time.Millisecond}, func() { close(ended) })
	require.NoError(t, err)
	<-ended
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestManyScriptsLeaveNothingBehind(t *testing.T) {
	notes, scripts := t.TempDir(), t.TempDir()
	r := New(notes)
	descriptors := func() int {
		entries, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(entries)
	}
	before := descriptors()
	t.Run("at once", func(t *testing.T) {
		for i := range 8 {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				t.Parallel()
				for range 40 {
					path, err := WriteScript(scripts, ".sh", "#!/bin/sh\nread -r x; echo $x", nil)
					require.NoError(t, err)
					got, err := r.Run(t.Context(), Command{Args: []string{path}, Stdin: "a\n"})
					require.NoError(t, err)
					assert.Equal(t, "a\n", got.Stdout)
					require.ErrorIs(t, syscall.Kill(got.PID, 0), syscall.ESRCH)
					_, err = r.Run(t.Context(), Command{Args: []string{path + ".missing"}})
					require.Error(t, err)
				}
			})
		}
	})
	assert.Equal(t, before, descriptors())
	assert.Empty(t, noted(notes))
}

func noted(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir)
	return entries
}

func TestReapEndsOnlyWhatADeadNatronLeft(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes")
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env = append(os.Environ(), victimDir+"="+dir)
	require.NoError(t, victim.Start())
	child := awaitPID(t, dir)
	eventually(t, func() bool { return len(noted(notes)) == 1 })

	require.NoError(t, impatient(notes).Reap())
	require.True(t, child.alive(), "its natron still lives")

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	require.NoError(t, impatient(notes).Reap())
	assert.False(t, child.alive())
	assert.Empty(t, noted(notes))
}

func TestReapSparesAProcessThatReusedTheID(t *testing.T) {
	other := exec.Command("sleep", "60")
	other.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, other.Start())
	id, dir := identify(other.Process.Pid), t.TempDir()
	for _, name := range []string{
		fmt.Sprintf(noteFormat, bootID(), os.Getpid(), "1", id.pid, "1"),
		fmt.Sprintf(noteFormat, "earlier-boot", os.Getpid(), "1", id.pid, id.birth),
		"README",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	require.NoError(t, New(dir).Reap())
	assert.True(t, id.alive())
	assert.Len(t, noted(dir), 1, "only the file that is no note stays")
	require.NoError(t, other.Process.Kill())
	assert.Error(t, other.Wait())
}

func TestAccount(t *testing.T) {
	nobody, err := LookupAccount(t.Context(), "nobody", "daemon")
	require.NoError(t, err)
	got, err := New("").Run(t.Context(), Command{Args: sh("id -un; id -gn"), Dir: "/", Account: nobody})
	if os.Geteuid() == 0 {
		require.NoError(t, err)
		assert.Equal(t, "nobody\ndaemon\n", got.Stdout)
	} else {
		require.ErrorContains(t, err, "only root")
	}

	_, err = LookupAccount(t.Context(), "no-such-user", "")
	require.EqualError(t, err, `there is no user "no-such-user"`)
	_, err = LookupAccount(t.Context(), "nobody", "no-such-group")
	require.EqualError(t, err, `there is no group "no-such-group"`)
}

func TestAccountFromADirectoryService(t *testing.T) {
	bin := t.TempDir()
	for name, text := range map[string]string{
		"getent": `case $1 in passwd) echo 'ada-ldap:*:5001:5002::/home/ada:/bin/sh';; group) echo 'ops-ldap:*:7000:';; esac`,
		"id":     "echo 5002 6000",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+text), 0o700))
	}
	t.Setenv("PATH", bin)
	got, err := LookupAccount(t.Context(), "ada-ldap", "ops-ldap")
	require.NoError(t, err)
	assert.Equal(t, &Account{"ada-ldap", "/home/ada", 5001, 7000, []uint32{5002, 6000}}, got)
}

func BenchmarkRun(b *testing.B) {
	r := New(b.TempDir())
	for b.Loop() {
		_, err := r.Run(b.Context(), Command{Args: []string{"/bin/sh", "-c", ":"}})
		require.NoError(b, err)
	}
}
