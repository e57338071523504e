package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// noteID is a shell command that writes its minion's id to out/log.
const noteID = "echo $MINION >> @LAB@/out/log"

// job starts `natron exec`, which prints all returns as one JSON object. Unless told
// otherwise, it gives a minion as long to take the job as a test waits for anything.
func (l *lab) job(args ...string) *process {
	l.t.Helper()
	return l.start(l.on("master", "natron", append([]string{"exec", "--static", "--out=json", "-t", patience.String()}, args...)...))
}

// returns is what a job that must succeed has returned, in JSON.
func (l *lab) returns(args ...string) string {
	l.t.Helper()
	r := l.job(args...).wait()
	require.Zero(l.t, r.code, "%q:\n%s%s", args, r.stdout, r.stderr)
	return r.stdout
}

// runner is what a runner that must succeed has returned, in JSON.
func (l *lab) runner(args ...string) string {
	l.t.Helper()
	return l.ok(append([]string{"runner", "--out=json"}, args...)...)
}

// async starts a job, and returns its id.
func (l *lab) async(args ...string) string {
	l.t.Helper()
	return decode[struct{ JID string }](l.t, l.returns(append([]string{"--async"}, args...)...)).JID
}

func TestExecPrintsReturnsAsTheyCome(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	salt := f.start(f.on("master", "salt", "*", "cmd.run", "[ $MINION = m1 ] || { "+gate+"; exit 3; }; echo fine", "--summary"))
	salt.awaitText("m1:\n    fine\n")
	assert.NotContains(t, salt.stdout.String(), "m2")

	f.openGate()
	r := salt.wait()
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stdout, "m2:")
	assert.Equal(t, "\n2 minions: 1 ok\n1 failed: m2\n", r.stderr)
}

func TestExecNamesWhoIsMissing(t *testing.T) {
	f := newLab(t).startFleet("m1")
	r := f.natron("exec", "nobody-*", "test.ping")
	assert.Equal(t, 2, r.code)
	assert.Contains(t, r.stderr, "No minions matched")
	assert.Contains(t, r.stderr, "List them with:  natron key")
	assert.Contains(t, f.natron("exec", "m1,m2", "test.ping").stderr, "add -L")

	r = f.natron("exec", "m1", "m2", "test.ping")
	assert.Equal(t, 64, r.code)
	assert.Contains(t, r.stderr, `"m2" is not a function`)

	for _, flag := range []string{"--verbose", "--static"} {
		r = f.natron("exec", "-L", "m1,ghost", "test.ping", "--summary", flag)
		assert.Equal(t, 1, r.code)
		assert.Regexp(t, `ghost:\n.*not attempted: the master has accepted no key`, r.stdout)
		assert.Contains(t, r.stderr, "2 minions: 1 ok\n1 not attempted: ghost\n")
	}
}

func TestTargetsOfTheMaster(t *testing.T) {
	l := newLab(t)
	l.set("master", "nodegroups: {second: 'G@rank:2 and m*'}")
	l.set("m1", "grains: {ipv4: [192.0.2.7]}")
	l.set("m2", "grains: {ipv4: [198.51.100.7], rank: 2}")
	f := l.startFleet("m1", "m2")
	assert.JSONEq(t, `{"m1": true}`, f.returns("-S", "192.0.2.0/24", "test.ping"))
	assert.JSONEq(t, `{"m2": true}`, f.returns("-N", "second", "test.ping"))

	f.returns("m1", "grains.setval", "rank", "2")
	assert.JSONEq(t, `{"m1": true, "m2": true}`, f.returns("-N", "second", "test.ping"))
	assert.Contains(t, f.runner("cache.grains", "m1"), `"rank": 2`)
}

func TestBatchAndSubset(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2", "m3")
	job := f.job("--batch", "67%", "*", "cmd.run", noteID+"; "+gate)
	job.await("two minions work", f.logged(2))
	f.returns("m3", "test.ping") // which would come after the job, had that been sent
	assert.ElementsMatch(t, []string{"m1", "m2"}, f.log())
	f.openGate()
	assert.JSONEq(t, `{"m1": "", "m2": "", "m3": ""}`, job.wait().stdout)

	r := f.job("--batch=1", "--failhard", "*", "cmd.run", noteID+"; false").wait()
	assert.Equal(t, 1, r.code)
	assert.Equal(t, 2, strings.Count(r.stdout, "not attempted: the batch stopped"))
	assert.Equal(t, []string{"m1"}, f.log()[3:])

	assert.Len(t, decode[map[string]any](t, f.returns("--subset=2", "*", "cmd.run", noteID)), 2)
	assert.Len(t, slices.Compact(f.log()[4:]), 2)

	f.killMinion("m2")
	for range 5 {
		assert.JSONEq(t, `{"m1": true, "m3": true}`, f.returns("--subset=2", "*", "test.ping"))
	}
}

func TestJobRunners(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	jid := f.async("*", "cmd.run", "[ $MINION = m1 ] || { "+noteID+"; "+gate+"; }; echo done")
	f.master.await("m1 has returned, and m2 works", func() bool { return len(f.events("salt/job/*/ret/m1")) == 1 && len(f.log()) == 1 })

	active := decode[map[string]map[string]any](t, f.runner("jobs.active"))
	assert.Subset(t, active[jid], map[string]any{"Function": "cmd.run", "Returned": []any{"m1"}, "Running": []any{map[string]any{"m2": 0.0}}})
	assert.JSONEq(t, `{"m1": "done"}`, f.runner("jobs.lookup_jid", jid))
	assert.Contains(t, f.returns("m2", "saltutil.find_job", jid), jid)
	assert.Contains(t, f.returns("m2", "saltutil.running"), jid)
	assert.JSONEq(t, `{"m1": {}}`, f.returns("m1", "saltutil.find_job", jid))

	f.openGate()
	f.settle()
	f.restartMaster()
	assert.JSONEq(t, `{}`, f.runner("jobs.active"))
	assert.JSONEq(t, `{"m1": "done", "m2": "done"}`, f.runner("jobs.lookup_jid", jid))
	listed := decode[map[string]map[string]any](t, f.runner("jobs.list_jobs", "search_function=cmd.*"))
	require.Len(t, listed, 1)
	assert.Subset(t, listed[jid], map[string]any{"Function": "cmd.run", "Target": "*", "Target-type": "glob"})
}

func TestKillingAJobEndsItsCommand(t *testing.T) {
	for name, kill := range map[string][]string{
		"kill_job": {"exec", "m1", "saltutil.kill_job"},
		"term_job": {"exec", "m1", "saltutil.term_job"},
		"cancel":   {"runs", "cancel"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLab(t).startFleet("m1")
			gone := f.watchHeld()
			job := f.job("m1", "cmd.run", held)
			job.await("the job runs", f.logged(1))
			f.ok(append(kill, f.runs()[0].ID)...)
			f.master.await("the command has gone", gone)
			r := job.wait()
			assert.Equal(t, 1, r.code)
			assert.Regexp(t, "was (killed|cancelled)", r.stdout+r.stderr)
		})
	}
}

func TestOutputCannotHoldUpAJob(t *testing.T) {
	f := newLab(t).startFleet("m1")
	assert.JSONEq(t, `{"m1": "started"}`, f.returns("m1", "cmd.run", "("+gate+") & echo started"))

	text := decode[map[string]string](t, f.returns("m1", "cmd.run", "yes 123456789 | head -c 50000000"))["m1"]
	require.InDelta(t, 16<<20, len(text), 100)
	assert.Contains(t, text[16<<20:], "output cut at 16 MiB")
}

func TestLargeJobArrivesWhole(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", "big:\n  salt.function:\n    - name: file.write\n    - tgt: m1\n    - arg: [@LAB@/out/big, {{ 'x' * 1500000 }}]\n")
	l.startFleet("m1").ok("orch", "a", "--out=quiet")
	text, _ := l.read("out/big")
	assert.Len(t, text, 1500001)
}

func TestHighstateWithTheMastersFilesAndPillar(t *testing.T) {
	l := newLab(t)
	l.write("pillar/top.sls", "base:\n  m1: [data]\n")
	l.write("pillar/data.sls", "word: one\n")
	l.write("states/top.sls", "base:\n  '*': [a]\n")
	l.write("states/a.sls", "@LAB@/out/made:\n  file.managed:\n    - source: salt://text\n    - template: jinja\n")
	l.write("states/text", "{{ pillar['word'] }}\n")
	f := l.startFleet("m1")
	made := func() string { text, _ := f.read("out/made"); return text }
	f.returns("m1", "state.highstate")
	assert.Equal(t, "one\n", made())

	l.write("pillar/data.sls", "word: two\n")
	l.write("states/text", "{{ pillar['word'] }} again\n")
	f.returns("m1", "saltutil.refresh_pillar")
	assert.JSONEq(t, `{"m1": {"word": "two"}}`, f.runner("cache.pillar", "m1"))
	r := f.run(f.on("m1", "salt-call", "state.apply"))
	require.Zero(t, r.code, r.stdout+r.stderr)
	assert.Equal(t, "two again\n", made())

	assert.JSONEq(t, `{"m1": "{{ pillar['word'] }} again\n"}`, f.returns("m1", "cp.get_file_str", "salt://text"))
	assert.JSONEq(t, `{"m1": "two"}`, f.runner("salt.execute", "m1", "pillar.get", "arg=[word]"))
	assert.JSONEq(t, `"hi"`, f.runner("salt.cmd", "test.echo", "hi"))
	assert.Contains(t, f.returns("m1", "test.versions_report"), "natron Version")
	assert.Equal(t, 1, f.starts("m1"), "a call does not disturb the daemon")
}
