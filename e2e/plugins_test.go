package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// plugin writes one with the function f, which takes any named argument. Each run of it leaves out/ran.
func (l *lab) plugin(name, body string) {
	l.write("states/"+name, `#!/bin/sh
touch @LAB@/out/ran
if [ "$1" = describe ]; then
  echo '{"protocol": 1, "wants": ["env", "pillar"], "functions": {"f": {"help": "Does it.", "args": [{"name": "**"}]}}}'
  exit
fi
`+body+"\n")
}

func answers(json string) string { return `echo '{"result": true, "return": ` + json + `}'` }

// fails returns all that a job which must fail has printed.
func (l *lab) fails(args ...string) string {
	l.t.Helper()
	r := l.job(args...).wait()
	require.NotZero(l.t, r.code, "%q:\n%s", args, r.stdout)
	return r.stdout + r.stderr
}

func TestPluginsExample(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("the example needs python3")
	}
	e := newExample(t, "plugins")
	e.fillIn("app.sls", "/srv/app", "@LAB@/app")
	e.write("app/releases/1.9/index", "old")
	e.write("app/releases/1.10/index", "new")
	e.serve()
	e.boot("web1")
	e.ok("trigger", "activate", "--wait")
	assert.Equal(t, "new", e.text("app/current/index"))
	assert.Contains(t, e.returns("web1", "state.apply", "app"), "1.10 is active")
	assert.Contains(t, e.returns("web1", "sys.doc", "versions"), "folder (string, required): where to look")

	e.write("app/releases/2/index", "newer")
	assert.Contains(t, e.returns("web1", "state.apply", "app", "test=True"), `"result": null`)
	assert.Equal(t, "new", e.text("app/current/index"))
	assert.Contains(t, e.fails("web1", "state.single", "release.active", "@LAB@/app", "version=3"), "stderr: there is no release 3")
	assert.Contains(t, e.fails("web1", "versions.newest", "@LAB@/app"), "holds no version")
}

func TestPluginsAreSynced(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.plugin("_modules/own.sh", answers("1"))
	f.plugin("_modules/salts.py", answers("1"))
	f.plugin("_grains/site", answers(`{"rack": "a"}`))
	assert.Contains(t, f.fails("m1", "own.f"), "natron has no module")

	synced := decode[map[string]map[string][]string](t, f.returns("m1", "saltutil.sync_all"))["m1"]
	assert.Equal(t, [][]string{{"modules.own"}, {"grains.site"}, {}}, [][]string{synced["modules"], synced["grains"], synced["states"]})
	assert.JSONEq(t, `{"m1": 1}`, f.returns("m1", "own.f"))
	assert.JSONEq(t, `{"m1": ["own.f"]}`, f.returns("m1", "sys.list_functions", "own", "salts"))
	assert.Contains(t, f.fails("m1", "salts.f"), "a Python module of Salt's")
	f.master.await("the master has the grain", func() bool { return f.job("-G", "rack:a", "test.ping").wait().code == 0 })

	f.plugin("_modules/own.sh", answers("2"))
	f.killMinion("m1")
	f.startMinions("m1")
	assert.JSONEq(t, `{"m1": 1}`, f.returns("m1", "own.f"))
	assert.JSONEq(t, `{"m1": "a"}`, f.returns("m1", "grains.get", "rack"))
	assert.JSONEq(t, `{"m1": ["modules.own"]}`, f.returns("m1", "saltutil.sync_modules"))
	assert.JSONEq(t, `{"m1": []}`, f.returns("m1", "saltutil.sync_modules"))
	assert.JSONEq(t, `{"m1": 2}`, f.returns("m1", "own.f"))
	assert.Contains(t, f.run(f.on("m1", "natron", "call", "own.f")).stdout, "2")
	assert.JSONEq(t, `{"m1": ["modules.own"]}`, f.returns("m1", "saltutil.sync_modules", "extmod_blacklist=own,other"))

	f.plugin("_grains/site", "echo no rack >&2; exit 1")
	assert.Contains(t, f.fails("m1", "saltutil.sync_grains"), "stderr: no rack")
	require.NoError(t, os.RemoveAll(f.path("states/_grains")))
	require.NoError(t, os.RemoveAll(f.path("states/_modules")))
	f.returns("m1", "saltutil.sync_all")
	assert.Contains(t, f.fails("m1", "own.f"), "natron has no module")
	assert.JSONEq(t, `{"m1": ""}`, f.returns("m1", "grains.get", "rack"))
}

func TestPluginsComeWithAHighstateOrAStep(t *testing.T) {
	l := newLab(t)
	l.write("master/master.d/roots.conf", "file_roots: {base: [../states], dev: [../states/dev]}\n")
	f := l.startFleet("m1", "m2")
	const notes = `echo "$MINION-$NATRON_ARG_name" >> @LAB@/out/log; echo '{"result": true}'`
	f.plugin("_states/note", notes)
	f.plugin("dev/_modules/trial", answers("1"))
	f.plugin("_grains/site", answers(`{"rack": "a"}`))
	f.write("pillar/top.sls", "base:\n  'G@rack:a': [rack]\n")
	f.write("pillar/rack.sls", "power: high\n")
	f.write("states/top.sls", "base:\n  '*': [noted]\ndev:\n  m2: [empty]\n")
	f.write("states/dev/empty.sls", "empty: test.nop\n")
	f.write("states/noted.sls", "{{ grains['rack'] }}-{{ pillar['power'] }}: note.f\n")
	f.returns("*", "state.apply")
	assert.ElementsMatch(t, []string{"m1-a-high", "m2-a-high"}, f.log())
	assert.JSONEq(t, `{"m1": [], "m2": ["trial.f"]}`, f.returns("*", "sys.list_functions", "trial"))

	f.plugin("_states/later", notes)
	f.write("states/both.sls", "sync: saltutil.sync_states\nthen: later.f\n")
	assert.Contains(t, f.returns("m1", "state.apply", "both"), "states.later")
	assert.Contains(t, f.log(), "m1-then")
}

func TestPluginsOnTheMasterAndAlone(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	l.plugin("_runners/own", answers(`"ran"`))
	l.plugin("_modules/own", answers(`"a; echo injected"`))
	l.plugin("_states/own", `echo "$NATRON_ARG_name" >> @LAB@/out/log; echo '{"result": true}'`)
	l.plugin("_grains/site", answers(`{"rack": "r7"}`))
	l.write("states/book.sls", `
sync: saltutil.sync_all
{{ grains['rack'] }}: own.f
quoted:
  cmd.run:
    - name: echo {{ salt['own.f']() }} > @LAB@/out/text
`)
	assert.JSONEq(t, `"ran"`, l.runner("own.f"))
	l.runner("saltutil.sync_all")
	for i, cmd := range []*exec.Cmd{l.on("master", "natron", "orch", "book"), l.on("solo", "natron", "call", "--local", "state.apply", "book")} {
		l.write("out/text", "")
		r := l.run(cmd)
		require.Zero(t, r.code, r.stdout+r.stderr)
		text, _ := l.read("out/text")
		assert.Equal(t, "a; echo injected\n", text)
		assert.Equal(t, "r7", l.log()[i])
	}
}

func TestPluginsKeepSecretsAndEndWithTheirJob(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.write("pillar/top.sls", "base:\n  '*': [db]\n")
	f.write("pillar/db.sls", "password: "+f.piped("master", password, "secret", "encrypt").stdout)
	f.plugin("_modules/leaky", "tee @LAB@/out/request >&2; exit 1")
	f.plugin("_modules/stuck", "("+held+") &\nwait")
	f.returns("m1", "saltutil.sync_all")

	assert.Contains(t, f.fails("m1", "leaky.f"), `\"password\":\"********\"`)
	request, _ := f.read("out/request")
	assert.Contains(t, request, password)

	gone := f.watchHeld()
	jid := f.async("m1", "stuck.f")
	f.master.await("the plugin runs", f.logged(1))
	require.False(t, gone())
	f.ok("runs", "cancel", jid)
	f.master.await("its child has ended", gone)

	f.async("m1", "stuck.f")
	f.master.await("it runs again", f.noted("m1", 2))
	f.killMinion("m1")
	f.startMinions("m1")
	f.master.await("the next minion has ended it", gone)
}

func TestPluginsAreNotRunByChecksAndTests(t *testing.T) {
	l := newLab(t)
	for _, name := range []string{"_modules/own", "_states/own.sh", "_runners/own", "_grains/own"} {
		l.plugin(name, answers("{}"))
	}
	l.rules("  - {name: go, tag: go, orchestrate: book}\n")
	l.write("states/book.sls", "{{ salt['own.f']() }}: own.f\nrun:\n  salt.runner:\n    - name: own.f\nsync: saltutil.sync_all\n")
	l.write("master/tests/go.yaml", `
tests:
  - name: plugins are stubbed
    calls: {own.f: step}
    given: [{event: go}]
    results: {step: failed}
    expect:
      runs: [{steps: {step: failed, run: succeeded, sync: succeeded}}]
`)
	l.ok("test")
	for _, paths := range [][]string{{"-c", l.path("master")}, {l.path("states")}} {
		r := l.run(l.command("natron", append([]string{"check"}, paths...)...))
		assert.Zero(t, r.code, r.stdout+r.stderr)
	}

	l.plugin("_modules/salts.py", "")
	require.NoError(t, os.Chmod(l.path("states/_modules/salts.py"), 0o755))
	l.write("states/_states/bare.sh", "touch @LAB@/out/ran\n")
	l.write("states/slips.sls", "a: own.misspelt\nb: salts.f\n")
	r := l.natron("check")
	assert.Equal(t, 1, r.code)
	for _, want := range []string{"_modules/salts.py", "_states/bare.sh is no plugin", fmt.Sprintf("does not mention %q", "misspelt"), "salts.f (1 use)"} {
		assert.Contains(t, r.stdout, want)
	}
	assert.NoFileExists(t, l.path("out/ran"))
}
