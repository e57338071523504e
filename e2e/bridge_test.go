package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/saltbridge/netapi"
)

const (
	sleepOnSalt = "nap: {salt.function: [name: test.sleep, tgt: 's*', arg: [1]]}"
	// quickGrace has a minion given up soon. Only a test that expects that, or one that answers at once, sets it.
	quickGrace = "minion_grace: 1"
)

// napping starts a job that stays at work on s1 and s2, and returns its run.
func (f *fleet) napping(salt *playedSalt) string {
	f.write("states/nap.sls", sleepOnSalt)
	id := f.begin("nap")
	f.master.await("the job is published", salt.hasBeenAsked("test.sleep", 1))
	return id
}

func (f *fleet) awaitEvents(tag string, n int) {
	f.t.Helper()
	f.master.await(fmt.Sprint("there are ", n, " events ", tag), func() bool { return len(f.events(tag)) >= n })
}

func TestBridgeStoresSaltsEventsAsOutsideText(t *testing.T) {
	l := newLab(t)
	l.rules("  - {name: deploy, tag: app/deploy, orchestrate: deploy}\n")
	l.write("states/deploy.sls", "log: {cmd.run: [name: 'echo {{ event.data.data.version }} >> @LAB@/out/log']}\nmore: {cron.present: [user: root]}")
	f, salt := l.startPlayed("")
	salt.play("minion event", `"v1"`, `"v1;false"`)
	event := f.awaitEvent("app/deploy")
	f.awaitEvent("natron/run/*/failed")
	assert.Equal(t, []string{"v1;false"}, f.log())
	assert.Equal(t, "salt", event.Source)
	assert.Contains(t, f.ok("why", event.ID), "deploy")
	f.write("states/deploy.sls", "other: {cron.absent: [user: root]}")
	assert.Regexp(t, `(?s)\+ +status: succeeded.*\+ +step: cron.absent`, f.natron("replay", "--since", "1h").stdout)
	assert.Len(t, f.events("salt/job/*/ret/s1"), 1, "the return of another's job is stored")

	salt.play("forbidden", `"natron"`, `"other"`)
	assert.NotContains(t, f.awaitEvent("salt/job/*/error").Data.String(), "0123456789abcdef", "Salt's key or a token is stored")
	salt.play("minion event", "app/deploy", "natron/run/1/succeeded")
	f.awaitEvent("salt/natron/run/1/succeeded")
	salt.with(func() {
		salt.sendText("data: {\"tag\": \"odd\", \"data\": {\"load\": NaN, \"say\": \"NaN\"}}\n\ndata: {broken\n\n")
	})
	assert.JSONEq(t, `{"load": null, "say": "NaN"}`, f.awaitEvent("odd").Data.Without("_stamp").String())
	assert.Contains(t, f.awaitEvent("natron/bridge/gap").Data.String(), "an event could not be read")
}

func TestBridgeRecordsGaps(t *testing.T) {
	f, salt := newLab(t).startPlayed("")
	assert.Empty(t, f.events("natron/bridge/gap"))
	salt.quirk("away", true)
	f.awaitEvent("natron/bridge/down")
	salt.quirk("away", false)
	gap := f.awaitEvent("natron/bridge/gap").Data
	assert.Equal(t, "salt-api ended the stream", netapi.Text(gap, "reason"))
	assert.Less(t, netapi.Text(gap, "from"), netapi.Text(gap, "to"))
	f.restartMaster()
	f.awaitEvents("natron/bridge/gap", 2)
	assert.Contains(t, f.events("natron/bridge/gap")[1].Data.String(), "was not running")
}

func TestBridgeNoticesARestartBehindAnOpenStream(t *testing.T) {
	f, salt := newLab(t).startPlayed(quickGrace)
	f.master.await("it has looked at Salt's bus twice", func() (done bool) {
		salt.with(func() { done = salt.looks > 1 })
		return done
	})
	assert.Empty(t, f.events("natron/bridge/gap"))
	salt.with(func() { salt.boots++ })
	assert.Equal(t, "salt-master restarted", netapi.Text(f.awaitEvent("natron/bridge/gap").Data, "reason"))
}

func TestBridgeRenewsItsTokenWithoutAGap(t *testing.T) {
	l := newLab(t)
	salt := l.playSalt()
	salt.life = 1
	f, sent := l.startBridged("url: '"+salt.URL+"'"), 0
	f.master.await("it has logged in again, twice", func() (done bool) {
		salt.play("minion event", "app/deploy", "count/"+strconv.Itoa(sent))
		sent++
		salt.with(func() { done = salt.logins > 3 })
		return done
	})
	f.awaitEvent("count/" + strconv.Itoa(sent-1))
	events := f.events("count/*")
	require.Len(t, events, sent)
	for i, event := range events {
		require.Equal(t, "count/"+strconv.Itoa(i), event.Tag)
	}
	assert.Empty(t, f.events("natron/bridge/gap"))
}

func TestBridgeNeverShowsThePassword(t *testing.T) {
	l := newLab(t)
	salt := l.playSalt()
	l.write("master/master.d/bridge.conf", "salt_bridge: {url: '"+salt.URL+"', username: natron, password_file: salt.pw}")
	assert.Contains(t, l.refusal("master"), "bridge.conf:1: salt_bridge: password_file: open")
	l.write("master/salt.pw", "not-the-password")
	l.set("master", "log_level: debug")
	f := l.startFleet()
	assert.Contains(t, f.awaitEvent("natron/bridge/down").Data.String(), "check eauth, username and password_file")
	l.write("master/salt.pw", "\ufeff"+bridgePassword+"\r\n")
	f.awaitEvent("natron/bridge/up")
	shown := f.master.stderr.String() + f.ok("events", "--since", "1h") + f.runner("salt.cmd", "config.get", "salt_bridge")
	assert.NotContains(t, shown, "not-the-password")
	assert.NotContains(t, shown, bridgePassword)
}

func TestBridgeReachesBothKindsOfMinion(t *testing.T) {
	f, salt := newLab(t).startPlayed("", "n1", "s2")
	assert.JSONEq(t, `{"n1": "own", "s1": "hi", "s2": "own"}`, f.returns("*", "test.echo", "own"))
	assert.Equal(t, []string{"s1"}, f.sentTo(salt, "test.echo"), "a minion with both keys is natron's")
	salt.play("minion event")
	f.awaitEvent("app/deploy")
	jid := netapi.Text(salt.asked("test.echo")[0], "jid")
	assert.Len(t, f.events("salt/job/"+jid+"/ret/*"), 3)
	assert.Len(t, f.events("salt/job/*/new"), 1)
	assert.Empty(t, append(f.events("salt/wheel/*"), f.events("2*")...))
	assert.Contains(t, f.fails("-L", "s1,nobody", "test.echo", "x"), "nobody")
	assert.Len(t, salt.asked("key.list"), 1, "Salt's keys are kept")

	salt.quirk("away", true)
	assert.JSONEq(t, `{"n1": true}`, f.returns("n1", "test.ping"), "natron's own minions need no Salt")
}

func TestBridgeSendsABatchInTurn(t *testing.T) {
	f, salt := newLab(t).startPlayed("")
	f.write("states/book.sls", "nap: {salt.function: [name: test.sleep, tgt: 's*', batch: 1]}")
	id := f.begin("book")
	f.master.await("s1 is at work", salt.hasBeenAsked("test.sleep", 1))
	assert.Equal(t, []string{"s1"}, f.sentTo(salt, "test.sleep"))
	salt.finish()
	f.master.await("s2 is at work", salt.hasBeenAsked("test.sleep", 2))
	f.ok("runs", "cancel", id)
	f.master.await("the job is killed", salt.hasBeenAsked("saltutil.kill_job", 1))
	assert.Equal(t, []string{"s2"}, f.sentTo(salt, "saltutil.kill_job"))
}

func TestBridgeAwaitsALiveJobAndAnAbsentSalt(t *testing.T) {
	f, salt := newLab(t).startPlayed(quickGrace)
	id := f.napping(salt)
	f.master.await("several graces have passed", salt.hasBeenAsked("saltutil.find_job", 20))
	salt.quirk("blackout", true)
	f.master.await("and more, with errors for answers", salt.hasBeenAsked("saltutil.find_job", 40))
	salt.quirk("blackout", false)
	salt.quirk("no events", true)
	assert.Contains(t, f.awaitEvent("natron/bridge/gap").Data.String(), "fallen silent")
	salt.quirk("away", true)
	f.outlastGrace()
	salt.finish()
	salt.quirk("no events", false)
	salt.quirk("away", false)
	assert.Equal(t, map[string]string{"s1": "ok", "s2": "ok"}, f.awaitStatus(id, succeeded).answers())
	assert.Equal(t, []string{"s1", "s2"}, f.sentTo(salt, "test.sleep"))
}

func TestBridgeFollowsAJobAcrossACrash(t *testing.T) {
	f, salt := newLab(t).startPlayed("")
	id := f.napping(salt)
	f.startMinions("s2") // which has moved over, and must not get the job again
	f.master.crash()
	salt.finish()
	f.restartMaster()
	assert.JSONEq(t, `{"ret": {"s1": "hi", "s2": "hi"}}`, f.awaitStatus(id, succeeded).said("nap", "changes"))
	assert.Equal(t, []string{"s1", "s2"}, f.sentTo(salt, "test.sleep"))
	assert.Len(t, f.events("salt/job/*/ret/*"), 2)
}

func TestBridgeSendsAfterACrashWhatItHadNotSent(t *testing.T) {
	f, salt := newLab(t).startPlayed("")
	salt.quirk("s2", true)
	id := f.napping(salt)
	f.master.crash()
	salt.quirk("s2", false)
	f.restartMaster()
	f.master.await("s2 has the job", salt.hasBeenAsked("test.sleep", 2))
	salt.finish()
	f.awaitStatus(id, succeeded)
	assert.Equal(t, []string{"s1", "s2"}, f.sentTo(salt, "test.sleep"))
}

func TestBridgeSaysWhatBecameOfAJob(t *testing.T) {
	for quirk, c := range map[string]struct {
		answer string
		sent   int
	}{
		"drop answer":  {"^ok$", 1},
		"drop request": {"^unknown: natron cannot know whether Salt took the job: salt-api did not answer", 1},
		"forbidden":    {"^not attempted: salt-api answered 401", 2}, // once more after a new login
		"s1":           {"^not attempted: it does not answer Salt", 0},
		"away":         {"^not attempted: (log in as natron|salt-api ended the stream|Salt.s events)", 0},
	} {
		t.Run(quirk, func(t *testing.T) {
			f, salt := newLab(t).startPlayed(quickGrace + ", outage_timeout: 1")
			salt.quirk(quirk, quirk != "away")
			salt.quirk("s1", quirk == "s1" || quirk == "away")
			f.write("states/book.sls", "echo: {salt.function: [name: test.echo, tgt: s1, arg: [hi], timeout: "+map[bool]string{true: "120", false: "1"}[quirk != "s1"]+"]}")
			id := f.begin("book")
			f.master.await("the minion is asked for", salt.hasBeenAsked("saltutil.find_job", 1))
			salt.quirk(quirk, true)
			f.master.await("the run ends", func() bool { return f.show(id).Status.Ended() })
			assert.Regexp(t, c.answer, f.show(id).answers()["s1"])
			assert.Len(t, salt.asked("test.echo"), c.sent)
		})
	}
}

func TestBridgeGivesUpAMinionThatFallsSilent(t *testing.T) {
	f, salt := newLab(t).startPlayed(quickGrace)
	id := f.napping(salt)
	f.master.await("both were seen at work", salt.hasBeenAsked("saltutil.find_job", 3))
	salt.quirk("s1", true)
	salt.with(func() { delete(salt.working, [2]string{netapi.Text(salt.calls[2], "jid"), "s2"}) })
	answers := f.awaitStatus(id, failed).answers()
	assert.Contains(t, answers["s1"], "lost: it took the job; it has been silent for")
	assert.Contains(t, answers["s2"], "lost: it took the job; it is not at work on it")
	salt.finish()
	assert.True(t, f.awaitEvent("salt/job/*/ret/s1").Data.Has("late"))
}

func TestBridgeExpectsARestart(t *testing.T) {
	f, salt := newLab(t).startPlayed(quickGrace)
	f.write("states/book.sls", "boot: {salt.function: [name: test.sleep, tgt: s1, expect_restart: True]}")
	id := f.begin("book")
	f.master.await("it was seen at work", salt.hasBeenAsked("saltutil.find_job", 3))
	salt.quirk("s1", true)
	f.master.await("it is silent for longer than its grace", salt.hasBeenAsked("jobs.list_job", 2))
	salt.with(func() { clear(salt.working) })
	salt.quirk("s1", false)
	assert.Contains(t, f.awaitStatus(id, succeeded).said("boot", "changes"), "restarted, as expected")
}

func TestBridgeHandsOverARunnerOnce(t *testing.T) {
	f, salt := newLab(t).startPlayed("")
	run := f.ends(succeeded, "say: {test.nop: [name: {{ salt['custom.note']('x').word }}]}")
	assert.Equal(t, "word", run.said("say", "name"))
	assert.JSONEq(t, `["\"custom.note\"", "\"x\""]`, fmt.Sprint(salt.asked("salt.cmd")[0].Get("arg")))

	id := f.id("runner", "--async", "custom.note", "word", "hold=yes")
	f.master.await("the runner is followed", salt.hasBeenAsked("jobs.list_job", 1))
	f.master.crash()
	salt.finish()
	f.restartMaster()
	assert.JSONEq(t, `{"word": "word", "more": []}`, fmt.Sprint(f.awaitStatus(id, succeeded).Return.Value))
	assert.Len(t, salt.asked("custom.note"), 1)

	salt.quirk("drop request", true)
	assert.Contains(t, f.natron("runner", "custom.other").stdout, "natron cannot know whether Salt started it")
	assert.Len(t, salt.asked("custom.other"), 1)
}

func TestShadowModeDoesNothing(t *testing.T) {
	l := newLab(t)
	const touch = "echo did >> @LAB@/out/log"
	l.rules("  - app/deploy: [salt://react.sls]\n")
	l.write("states/react.sls", `{% set said = salt['cmd.run']('`+touch+`').strip() %}
job: {local.cmd.run: [tgt: '*', arg: ['`+touch+`']]}
key: {wheel.key.delete: [match: n1]}
book: {runner.state.orchestrate: [mods: book]}
`)
	l.write("states/book.sls", `{% do salt['custom.note']('x') %}{% do salt['saltutil.runner']('custom.note') %}{% do salt['file.touch']('@LAB@/out/log') %}
here: {cmd.run: [name: '`+touch+`', onlyif: '`+touch+`']}
file: {file.managed: [name: '@LAB@/out/log', contents: did]}
module: {module.run: [cmd.run: ['`+touch+`']]}
salts: {cron.present: [user: root]}
there: {salt.state: [tgt: '*', sls: app, batch: 1, pillar: {version: {{ event.data.data.version }} }]}
`)
	f, salt := l.startPlayed("shadow: True", "n1")
	salt.play("minion event")
	f.awaitEvents("natron/run/*/succeeded", 3)
	f.settle()

	assert.NoFileExists(t, f.path("out/log"))
	assert.Len(t, salt.asked(""), len(salt.asked("key.list")), "Salt is asked only for its keys")
	assert.Contains(t, f.ok("key", "-l", "accepted"), "n1")
	var calls []string
	for _, event := range f.events("natron/shadow/call") {
		calls = append(calls, netapi.Text(event.Data, "kind")+" "+netapi.Text(event.Data, "fun"))
	}
	assert.ElementsMatch(t, []string{
		"module cmd.run", "wheel key.delete", "module custom.note", "runner custom.note", "module file.touch",
		"state cmd.run", "state file.managed", "module cmd.run", "state cron.present",
	}, calls)
	run := f.show(f.runOf("book"))
	assert.Equal(t, map[string]string{"n1": "ok", "s1": "ok", "s2": "ok"}, run.answers())
	assert.Contains(t, run.said("there", "changes"), `"pillar":{"version":"v1"}`)
	assert.Contains(t, run.said("here", "comment"), "Shadow mode")
	assert.Len(t, f.events("salt/job/*/ret/*"), 1, "only Salt's own")
}

func TestCheckNamesWhatGoesToSalt(t *testing.T) {
	l := newLab(t)
	l.write("states/_runners/custom.py", customRunner)
	l.write("states/book.sls", `{% do salt['boto_ec2.find_instances']() %}
note: {salt.runner: [name: custom.note]}
key: {salt.wheel: [name: key.accept, match: web1]}
job: {cron.present: [user: root]}
`)
	assert.Equal(t, 1, l.natron("check").code)
	l.write("master/salt.pw", bridgePassword)
	l.set("master", "salt_bridge: {url: 'https://salt.example.com:8000', username: natron, password_file: salt.pw, hand_over: [wheel.key.*]}")
	report := l.ok("check")
	assert.NotContains(t, report, "stays with natron")
	l.write("states/pull.sls", "pull: {salt.runner: [name: fileserver.update]}")
	assert.Contains(t, l.ok("check"), "add runner.fileserver.update to salt_bridge.hand_over")
	for _, want := range []string{
		"Module functions that go to Salt:\n  boto_ec2.find_instances", "Runner functions that go to Salt:\n  custom.note",
		"Wheel functions that go to Salt:\n  key.accept", "State functions that go to Salt:\n  cron.present", "_runners/custom.py",
	} {
		assert.Contains(t, report, want)
	}
}
