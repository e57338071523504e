package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tokenLife has the bridge renew its token in the course of the test.
const tokenLife = 20 * time.Second

// bridgeCase is a lab with a real Salt, whose minions are s1 and s2, and a master with the minion n1.
type bridgeCase struct {
	*fleet
	salt *realSalt
}

// The cases share one Salt, which is slow to start, and run in turn.
func TestBridgeToRealSalt(t *testing.T) {
	salt := startRealSalt(t, int(tokenLife.Seconds()), "s1", "s2")
	salt.rules(`
  - name: fan
    tag: app/deploy
    orchestrate: fan
    pillar: {version: "$[[ data.data.version ]]"}
  - name: note
    tag: note
    orchestrate: note
    pillar: {text: "$[[ data.text ]]"}
  - name: returned
    tag: salt/job/*/ret/*
    when: data.fun == "test.echo"
    orchestrate: returned
`)
	c := bridgeCase{salt.startBridged("url: '" + salt.url + "', ca_file: ../salt/api.crt, hand_over: [wheel.key.list_all]"), salt}
	c.startMinions("n1")
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"one target, both kinds", c.bothKinds}, {"pillar fan-out", c.fanOut}, {"batch", c.batch}, {"outside text", c.outsideText},
		{"handed over", c.handedOver}, {"mine", c.mine}, {"cancel", c.cancel}, {"token expires", c.tokenExpires},
		{"natron restarts", c.natronRestarts}, {"salt restarts", c.saltRestarts},
	} {
		c.write("out/log", "")
		ok := t.Run(test.name, func(sub *testing.T) {
			c.t, c.master.t = outlasting{sub, t}, outlasting{sub, t}
			test.run(sub)
		})
		c.t, c.master.t = t, t
		require.True(t, ok, "%s", &c.master.stderr)
	}
	assert.NotContains(t, c.master.stderr.String()+c.ok("events", "--since", "1h", "--out=json"), bridgePassword)
}

// outlasting fails a subtest, and leaves the processes that it starts to the whole test.
type outlasting struct {
	*testing.T
	whole *testing.T
}

func (o outlasting) Cleanup(f func()) { o.whole.Cleanup(f) }

// until is like [gate], for one of several.
func until(name string) string {
	return "until [ -e @LAB@/out/" + name + " ] || [ ! -d @LAB@/out ]; do sleep 0.05; done"
}

func (c bridgeCase) bothKinds(t *testing.T) {
	c.write("states/returned.sls", step("log", "echo {{ event.data.id }} >> @LAB@/out/log"))
	assert.JSONEq(t, `{"n1": "hi", "s1": "hi", "s2": "hi"}`, c.returns("*", "test.echo", "hi"))
	c.settle()
	assert.ElementsMatch(t, []string{"n1", "s1", "s2"}, c.log(), "each return fires the rule once")
	assert.Len(t, c.events("salt/job/*/new"), 1)
	assert.JSONEq(t, `{"s1": true}`, c.returns("-C", "G@role:web and not s2", "test.ping"))
	assert.JSONEq(t, `["n1", "s1", "s2"]`, c.runner("manage.up", "timeout=60"))
	assert.Contains(t, c.fails("s1", "cmd.run", "echo no; exit 3"), `"no"`)
}

func (c bridgeCase) fanOut(t *testing.T) {
	c.write("salt/states/app.sls", "app: {cmd.run: [name: 'echo $MINION-{{ pillar.version }} >> @LAB@/out/log']}\n")
	c.write("states/fan.sls", "fan: {salt.state: [tgt: 's*', sls: app, concurrent: True, pillar: {version: {{ pillar.version }} }]}\n")
	c.write("salt/states/_modules/burst.py", "def send(n):\n    return [__salt__['event.send']('app/deploy', {'version': 'v%d' % i}) for i in range(n)]\n")
	c.returns("s1", "saltutil.sync_modules")
	const deploys = 6
	c.returns("s1", "burst.send", fmt.Sprint(deploys))
	var want []string
	for i := range deploys {
		want = append(want, fmt.Sprint("s1-v", i), fmt.Sprint("s2-v", i))
	}
	c.master.await("all have deployed", c.logged(len(want)))
	c.settle()
	assert.ElementsMatch(t, want, c.log())
	runs := c.runs("--rule", "fan")
	require.Len(t, runs, deploys)
	for _, run := range runs {
		assert.Equal(t, succeeded, run.Status)
		assert.Equal(t, "salt", c.event(run.Event).Source)
	}
}

func (c bridgeCase) batch(t *testing.T) {
	sls := step("app", "echo in-$MINION >> @LAB@/out/log; echo out-$MINION >> @LAB@/out/log; [ $MINION != {{ pillar.broken }} ]")
	c.write("states/slow.sls", sls)
	c.write("salt/states/slow.sls", sls)
	c.ends(succeeded, "roll: {salt.state: [tgt: '*', sls: slow, batch: 1, pillar: {broken: none}]}")
	assert.Equal(t, []string{"in-n1", "out-n1", "in-s1", "out-s1", "in-s2", "out-s2"}, c.log())

	run := c.ends(failed, "roll: {salt.state: [tgt: '*', sls: slow, batch: 1, failhard: True, pillar: {broken: s1}]}")
	assert.Equal(t, map[string]string{"n1": "ok", "s1": "failed", "s2": "not attempted: the batch stopped at a failure"}, run.answers())
}

func (c bridgeCase) outsideText(t *testing.T) {
	const text = "a' \"; touch pwned; $(touch pwned) `x` {{ 7*7 }} # \\n é\nb: [1"
	c.write("salt/states/keep.sls", "keep: {file.managed: [name: '@LAB@/out/pillar', contents_pillar: text, contents_newline: False]}")
	c.write("states/note.sls", `
shell:
  salt.function:
    - name: cmd.run
    - tgt: s1
    - arg:
      - printf %s {{ pillar.text }} > bare; printf %s '{{ pillar.text }}' > quoted; printf %s "$T" > env
    - kwarg: {cwd: '@LAB@/out', env: {T: {{ pillar.text }} } }
inline: {salt.state: [tgt: s1, sls: keep, pillar: {text: {{ pillar.text }} }]}
runner: {salt.runner: [name: custom.note, arg: [word, {{ pillar.text }}, "{{ '80' }}", "[1, 2]"]]}
`)
	data, err := json.Marshal(map[string]string{"text": text})
	require.NoError(t, err)
	c.ok("emit", "note", string(data), "--wait")
	for _, name := range []string{"bare", "quoted", "env", "pillar"} {
		got, _ := c.read("out/" + name)
		assert.Equal(t, text, got, name)
	}
	assert.NoFileExists(t, c.path("out/pwned"))
	runs := c.runs("--rule", "note")
	changes := c.show(runs[len(runs)-1].ID).said("runner", "changes")
	assert.Equal(t, []any{text, "80", "[1, 2]"}, decode[map[string]struct{ More []any }](t, changes)["return"].More)
}

func (c bridgeCase) handedOver(t *testing.T) {
	assert.JSONEq(t, `{"word": "hello", "more": []}`, c.runner("custom.note", "word=hello"))
	assert.Equal(t, []string{"hello"}, c.log())
	assert.Contains(t, c.natron("runner", "custom.boom").stdout, "the runner broke")
	assert.Contains(t, c.natron("runner", "custom.absent").stdout, "as it also does for a runner that it lacks")

	const book = `
ini:
  ini.options_present:
    - name: '@LAB@/out/app.ini'
    - sections: {app: {sum: {{ salt['baredoc.list_modules']('ini_manage', names_only=True) | length }} }}
keys: {salt.wheel: [name: key.list_all]}
`
	c.write("out/app.ini", "")
	c.ends(succeeded, book, "test=True")
	ini, _ := c.read("out/app.ini")
	assert.Empty(t, ini)
	run := c.ends(succeeded, book)
	ini, _ = c.read("out/app.ini")
	assert.Contains(t, ini, "sum = 1")
	assert.Contains(t, run.said("keys", "changes"), `"minions":["s1","s2"]`)
	assert.Empty(t, c.events("natron/run/*/waiting"))
	for _, event := range c.events("salt/[rw]*/*/*") {
		assert.NotEqual(t, "salt", event.Source, "an echo was stored: %s", event.Data)
	}
}

func (c bridgeCase) mine(t *testing.T) {
	c.returns("*", "mine.send", "test.ping")
	const all = `{"n1": true, "s1": true, "s2": true}`
	assert.JSONEq(t, all, c.runner("mine.get", "*", "test.ping"))
	assert.JSONEq(t, `{"n1": `+all+`}`, c.returns("n1", "mine.get", "*", "test.ping"))
	assert.JSONEq(t, `{"s2": {"test.ping": true}}`, c.runner("cache.mine", "G@role:web and s2", "compound"))
	assert.Contains(t, c.runner("cache.grains", "s1"), "saltversion")
}

func (c bridgeCase) cancel(*testing.T) {
	gone := c.watchHeld()
	id := c.async("s1", "cmd.run", held)
	c.master.await("the job is at work", c.logged(1))
	c.ok("runs", "cancel", id)
	c.master.await("the job is gone", gone)
}

func (c bridgeCase) tokenExpires(t *testing.T) {
	up := c.awaitEvent("natron/bridge/up").Time
	c.master.await("the first token has expired", func() bool { return time.Since(up) > tokenLife })
	c.salt.fire("s1", "still/here", "{}")
	c.awaitEvent("still/here")
	assert.Len(t, c.events("still/here"), 1)
	assert.Empty(t, c.events("natron/bridge/gap"))
}

// twoSteps starts a run whose first job waits for a gate, and returns once it does.
func (c bridgeCase) twoSteps(gate string) string {
	c.write("states/book.sls", fmt.Sprintf(`
first: {salt.function: [name: cmd.run, tgt: 's*', arg: ['echo first-$MINION >> @LAB@/out/log; %s; echo fine']]}
second: {salt.function: [name: cmd.run, tgt: 's*', arg: ['echo second-$MINION >> @LAB@/out/log'], require: [first]]}
`, until(gate)))
	id := c.begin("book")
	c.master.await("both are at work", c.logged(2))
	return id
}

func (c bridgeCase) natronRestarts(t *testing.T) {
	id := c.twoSteps("one")
	jid := c.show(id).Jobs[0].JID
	runner := c.id("runner", "--async", "custom.note", "runner", "hold=one")
	c.master.await("the runner is at work", c.logged(3))
	c.restartMaster()
	c.awaitEvent("natron/bridge/gap")
	// This time all of it ends unseen, and only Salt's job cache knows how.
	c.master.crash()
	c.write("out/one", "")
	for _, minion := range []string{"s1", "s2"} {
		c.salt.daemons["salt-master master"].awaitText("Got return from " + minion + " for job " + jid)
	}
	c.restartMaster()

	assert.JSONEq(t, `{"ret": {"s1": "fine", "s2": "fine"}}`, c.awaitStatus(id, succeeded).said("first", "changes"))
	assert.JSONEq(t, `{"word": "runner", "more": []}`, fmt.Sprint(c.awaitStatus(runner, succeeded).Return.Value))
	assert.ElementsMatch(t, []string{"first-s1", "first-s2", "runner", "second-s1", "second-s2"}, c.log())
}

func (c bridgeCase) saltRestarts(t *testing.T) {
	gaps := len(c.events("natron/bridge/gap"))
	id := c.twoSteps("two")
	runner := c.id("runner", "--async", "custom.note", "runner", "hold=two")
	c.master.await("the runner is at work", c.logged(3))
	c.salt.crash("salt-api", "master")
	c.salt.crash("salt-master", "master")
	c.awaitEvent("natron/bridge/down")
	c.salt.startDaemons()
	c.master.await("the gap is on record", func() bool { return len(c.events("natron/bridge/gap")) > gaps })
	c.write("out/two", "")
	c.awaitStatus(id, succeeded)
	c.awaitStatus(runner, succeeded)
	assert.ElementsMatch(t, []string{"first-s1", "first-s2", "runner", "second-s1", "second-s2"}, c.log())

	// salt-api keeps its stream open while the master alone restarts.
	c.write("out/log", "")
	id = c.twoSteps("three")
	c.salt.crash("salt-master", "master")
	c.write("out/three", "")
	c.salt.launch("salt-master", "master")
	c.awaitStatus(id, succeeded)
	assert.ElementsMatch(t, []string{"first-s1", "first-s2", "second-s1", "second-s2"}, c.log())
	c.master.await("that gap is on record too", func() bool { return len(c.events("natron/bridge/gap")) > gaps+1 })
}
