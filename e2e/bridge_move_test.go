package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/saltbridge/netapi"
)

// rebridge restarts the master with a setting of its bridge replaced.
func (f *fleet) rebridge(old, next string) {
	const file = "master/master.d/bridge.conf"
	text, _ := f.read(file)
	ups := len(f.events("natron/bridge/up"))
	f.write(file, strings.Replace(text, old, next, 1))
	f.restartMaster()
	f.awaitEvents("natron/bridge/up", ups+1)
}

func TestBridgeReadsBothMines(t *testing.T) {
	f, salt := newLab(t).startPlayed("", "s2", "t1")
	f.returns("-L", "s2,t1", "mine.send", "test.ping")
	assert.JSONEq(t, `{"t1": true}`, f.runner("mine.get", "t*", "test.ping"))
	assert.Empty(t, salt.asked("mine.get"))
	assert.JSONEq(t, `{"t1": {"s1": "Salt's", "s2": true, "t1": true}}`, f.returns("t1", "mine.get", "*", "test.ping"))
	run := f.ends(succeeded, "say: {test.nop: [name: {{ salt['mine.get']('*', 'test.ping') | join('+') }}]}")
	assert.Equal(t, "s1+s2+t1", run.said("say", "name"))
}

func TestBridgeHandsOverKeysButNotTheKeyCommand(t *testing.T) {
	l := newLab(t)
	l.rules("  - app/deploy: [salt://accept.sls]\n")
	l.write("states/accept.sls", "accept: {wheel.key.accept: [match: {{ data.data.version }}]}")
	f, salt := l.startPlayed("hand_over: [wheel.key.*]", "n1")
	assert.Contains(t, f.ok("key", "-l", "accepted"), "n1")
	salt.play("minion event", `"v1"`, `"*"`)
	f.awaitEvent("natron/run/*/failed")
	assert.Empty(t, salt.asked(""))
	salt.play("minion event")
	f.master.await("Salt has the call", salt.hasBeenAsked("key.accept", 1))
	f.ends(succeeded, "accept: {salt.wheel: [name: key.accept, match: s3]}")
	assert.Len(t, salt.asked("key.accept"), 2)
}

func TestShadowModeCallsOnlyWhatIsDeclaredReadOnly(t *testing.T) {
	f, salt := newLab(t).startPlayed("shadow: True, hand_over: [module.saltutil.*, state.module.*], read_only: [module.custom.note]")
	run := f.ends(succeeded, `{% do salt['saltutil.runner']('custom.other') %}{% do salt['custom.other']() %}
say: {test.nop: [name: {{ salt['custom.note']('x').word }}]}
run: {module.run: [custom.other: []]}
`)
	assert.Equal(t, "word", run.said("say", "name"))
	assert.Len(t, salt.asked("salt.cmd"), 1)
}

func TestShadowModeShowsWhatWouldBeKeptFromSalt(t *testing.T) {
	l := newLab(t)
	l.rules("  - app/deploy: [salt://react.sls]\n")
	l.write("states/react.sls", "key: {wheel.key.accept: [match: {{ data.data.version }}]}\njob: {local.state.apply: [tgt: s1, arg: [{{ data.data.version }}]]}")
	f, salt := l.startPlayed("shadow: True, hand_over: [wheel.key.*]")
	salt.play("minion event", `"v1"`, `"*"`)
	f.awaitEvents("natron/run/*/failed", 2)
	for _, run := range f.runs() {
		assert.Contains(t, f.ok("runs", "show", run.ID, "--out=json"), "outside text")
	}
}

func TestWhatWaitedInShadowModeIsNotDoneAfterIt(t *testing.T) {
	l := newLab(t)
	l.rules("  - {name: deploy, tag: app/deploy, orchestrate: deploy}\n")
	l.write("states/deploy.sls", "ask: natron.approval\nlog: {cmd.run: [name: 'echo did >> @LAB@/out/log', require: [ask]]}")
	f, salt := l.startPlayed("shadow: True")
	waiting := func(n int) string {
		salt.play("minion event")
		f.awaitEvents("natron/run/*/waiting", n)
		return netapi.Text(f.events("natron/run/*/waiting")[n-1].Data, "id")
	}
	old := waiting(1)
	f.write("states/slow.sls", "roll: {salt.function: [name: test.echo, tgt: 's*', batch: 1, batch_wait: 5]}")
	batched := f.begin("slow")
	f.awaitEvent("salt/job/*/new")
	f.rebridge("shadow: True", "shadow: False")

	f.ok("runs", "approve", old)
	assert.Contains(t, f.awaitStatus(old, failed).said("ask", "comment"), "from the time of shadow mode")
	f.master.await("the batches are over", func() bool { return f.show(batched).Status.Ended() })
	assert.NoFileExists(t, f.path("out/log"))
	assert.Empty(t, salt.asked("test.echo"))

	salt.play("minion event")
	f.master.await("a new run asks", func() bool { return len(f.runs("--rule", "deploy", "--status", "waiting")) == 1 })
	id := f.runs("--rule", "deploy", "--status", "waiting")[0].ID
	f.ok("runs", "approve", id)
	f.awaitStatus(id, succeeded)
	assert.Equal(t, []string{"did"}, f.log())
}

// This follows docs/migrating.md.
func TestMigrationFromRealSalt(t *testing.T) {
	salt := prepareRealSalt(t, 3600, "s1", "s2")
	const rules = "  - salt/auth: [salt://auth.sls]\n  - salt/minion/*/start: [salt://start.sls]\n  - app/deploy: [salt://deploy.sls]\n"
	for name, text := range map[string]string{
		"auth.sls":   "{% if data.get('act') == 'pend' %}accept: {wheel.key.accept: [match: {{ data.id }}]}{% endif %}",
		"start.sls":  "boot: {local.state.apply: [tgt: {{ data.id }}, arg: [boot]]}",
		"boot.sls":   "boot: {cmd.run: [name: 'echo boot-{{ grains.id }} >> @LAB@/out/log']}\n{% do salt['mine.send']('test.ping') %}",
		"deploy.sls": "deploy: {runner.state.orchestrate: [mods: book]}",
		"book.sls": `note: {salt.runner: [name: custom.note, word: note]}
{% for id in salt.saltutil.runner('mine.get', tgt='*', fun='test.ping') %}
{{ id }}: {salt.function: [name: cmd.run, tgt: {{ id }}, arg: ['echo ship-{{ id }} >> @LAB@/out/log']]}
{% endfor %}`,
	} {
		salt.write("states/"+name, text)
		salt.write("salt/states/"+name, text)
	}
	salt.rules(rules)
	salt.write("salt/master/master.d/keys.conf", "auto_accept: False\n")
	salt.write("salt/master/master.d/reactor.conf", "reactor:\n"+rules)
	salt.startDaemons()
	f := salt.startBridged("url: '" + salt.url + "', ca_file: ../salt/api.crt, hand_over: [wheel.key.*], shadow: True")
	// jobs lists the jobs for a function that Salt, or else natron, has announced.
	jobs := func(fun string, ofSalt bool) (targets []string) {
		for _, event := range f.events("salt/job/*/new") {
			if netapi.Text(event.Data, "fun") == fun && (event.Source == "salt") == ofSalt {
				targets = append(targets, netapi.Text(event.Data, "tgt"))
			}
		}
		return targets
	}
	deploy := func() {
		f.write("out/log", "")
		before := len(f.runs("--rule", "app/deploy"))
		salt.fire("s1", "app/deploy", "{}")
		f.master.await("natron's run has begun", func() bool { return len(f.runs("--rule", "app/deploy")) > before })
		f.settle()
	}

	salt.launch("salt-minion", "s1")
	f.awaitEvent("salt/job/*/ret/s1")
	require.Equal(t, []string{"boot-s1"}, f.log())
	f.master.await("s1 is in the mine", func() bool { return strings.Contains(f.runner("mine.get", "*", "test.ping"), "s1") })
	deploy()
	f.master.await("Salt's run has got as far", func() bool { return len(f.log()) > 1 && len(jobs("cmd.run", true)) > 0 })
	assert.Equal(t, []string{"note", "ship-s1"}, f.log(), "Salt does it, and the shadow does not")
	for _, fun := range []string{"state.apply", "cmd.run"} {
		assert.Equal(t, []string{"s1"}, jobs(fun, true))
		assert.Equal(t, []string{"s1"}, jobs(fun, false))
	}
	assert.NotContains(t, salt.daemons["salt-master master"].stderr.String(), "User natron Published")

	salt.crash("salt-api", "master")
	salt.crash("salt-master", "master")
	salt.write("salt/master/master.d/reactor.conf", "")
	salt.startDaemons()
	f.rebridge("shadow: True", "shadow: False")
	booted := func() bool { return slices.Contains(f.log(), "boot-s2") }
	salt.launch("salt-minion", "s2")
	f.master.await("s2 is accepted and set up", booted)
	f.settle()
	f.write("out/log", "")

	salt.crash("salt-minion", "s2")
	f.startMinions("s2")
	f.master.await("s2 is set up as natron's", booted)
	f.settle()
	assert.Contains(t, f.ok("key", "-l", "accepted"), "s2")
	deploy()
	// s1 may announce a start again, once it has found the restarted salt-master.
	assert.Equal(t, []string{"note", "ship-s1", "ship-s2"}, slices.DeleteFunc(f.log(), func(line string) bool { return line == "boot-s1" }))
}
