package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

const noting = "note:\n  cmd.run:\n    - name: echo {{ pillar['word'] }} >> @LAB@/out/log\n"

func (l *lab) listedRules() []api.Rule {
	l.t.Helper()
	return decode[[]api.Rule](l.t, l.ok("rules", "list", "--out=json"))
}

func TestTriggerPauseAndResume(t *testing.T) {
	l := newLab(t)
	l.write("states/note.sls", noting)
	l.rules("- {name: note, orchestrate: note, params: {word: string}, key: params.word, throttle: 1h}\n")
	m := l.startMaster()

	l.ok("trigger", "note", "word=1.10", "--wait")
	for args, want := range map[string]string{
		"note word=1.10": "throttled: muted for the key", "note wrod=a": `closest is "word"`, "note": `"word" is missing`, "nota": `closest is "note"`,
	} {
		r := l.natron(append([]string{"trigger"}, strings.Fields(args)...)...)
		assert.Equal(t, 1, r.code, args)
		assert.Contains(t, r.stderr, want)
	}

	l.ok("rules", "pause", "note")
	m.crash()
	l.startMaster()
	assert.Contains(t, l.natron("trigger", "note", "word=b").stderr, "paused the rule")
	assert.Regexp(t, `note +natron trigger +note +paused by \S+, 1 muted +1 paused, 1 ran, 1 throttled`, l.ok("rules", "list"))
	l.ok("rules", "resume", "note")
	l.ok("trigger", "note", "word=c", "--wait")
	assert.Equal(t, []string{"1.10", "c"}, l.log())
}

func TestItemsAndCollectedEventsReachTemplates(t *testing.T) {
	l := newLab(t)
	l.write("states/sum.sls", "note:\n  cmd.run:\n    - name: echo {{ item.host }}:{{ events | map(attribute='item.n') | join('+') }} >> @LAB@/out/log\n")
	l.rules("- {name: sum, tag: alerts, each: data.alerts, key: item.host, debounce: 0.05, orchestrate: sum}\n")
	l.startMaster()
	l.ok("emit", "alerts", `{"alerts": [{"host": "a", "n": 1}, {"host": "b", "n": 2}, {"host": "a", "n": 3}]}`, "--wait")
	assert.ElementsMatch(t, []string{"a:1+3", "b:2"}, l.log())
}

func TestTheClockStartsARule(t *testing.T) {
	l := newLab(t)
	l.write("states/note.sls", noting)
	l.rules("- {name: tick, cron: '* * * * * *', timezone: Europe/Oslo, orchestrate: note, params: {word: {default: tick}}}\n")
	l.startMaster().await("the clock ticks", l.logged(1))
	assert.Equal(t, "tick", l.log()[0])
	assert.NotEmpty(t, l.events("natron/cron/tick"))
}

func TestRulesReloadAllOrNothing(t *testing.T) {
	l := newLab(t)
	l.write("states/note.sls", noting)
	m := l.startMaster()
	const one = "- {name: one, tag: go, orchestrate: note, pillar: {word: one}}\n"
	serving := func(n int) func() bool { return func() bool { return len(l.listedRules()) == n } }

	l.rules(one) // in a directory that did not exist
	m.await("the rule serves", serving(1))
	for i, bad := range []string{"- {name: two, tag: go, orchestrat: note}\n", "- {name: [\n"} {
		l.rules(one + "- {name: fine, tag: go, orchestrate: note, pillar: {word: fine}}\n" + bad)
		m.await("the edit is refused", func() bool { return strings.Count(m.stderr.String(), "the rules were not reloaded") > i })
		listed := l.natron("rules", "list")
		assert.Contains(t, listed.stderr, "the ones from before still serve")
		assert.Contains(t, listed.stderr, "rules.conf:")
		l.ok("emit", "go", "--wait")
	}
	assert.Equal(t, []string{"one", "one"}, l.log())

	l.write("master/master.d/new", "reactor:\r\n"+one+"- {name: two, tag: go, orchestrate: note, pillar: {word: two}}\r\n")
	require.NoError(t, os.Rename(l.path("master/master.d/new"), l.path("master/master.d/rules.conf")))
	m.await("both rules serve", serving(2))
	assert.Empty(t, l.natron("rules", "list").stderr)
}

func TestWhy(t *testing.T) {
	l := newLab(t)
	l.write("states/first.sls", "ping: {salt.function: [name: test.ping, tgt: m1]}\nbuilt: {event.send: [data: {ok: false}]}\n")
	l.write("states/second.sls", "ship: test.fail_without_changes\n")
	l.write("states/broken.sls", "\n{{ data['a']['b'] }}\n")
	l.rules(`- {name: first, tag: push, orchestrate: first}
- {name: picky, tag: push, when: 'data.brnach == "main" && data.n > 1', orchestrate: first}
- {name: second, tag: built, orchestrate: second}
- push: [salt://broken.sls]
`)
	l.startFleet("m1")
	event := l.id("emit", "push", "branch=main", "n=2")
	l.settle()
	runs := l.runs()
	require.Len(t, runs, 2)
	second, first := runs[0].ID, runs[1].ID

	assert.Regexp(t, `(?s)^event `+event+` +push, from api.*<- this one
├─ rule first +started `+first+`
│  └─ run `+first+` of first +succeeded
│     ├─ job \d+ of test.ping +for step ping
.*ok: m1.*└─ event \w+ +built.*└─ run `+second+` of second +failed
.*step ship failed.*├─ rule picky +condition false
.*data.brnach does not exist \(closest is "branch"\) and data.n is 2
└─ rule push \(salt://broken.sls\) +error
.*broken.sls:2: `, l.ok("why", event))
	assert.Regexp(t, `(?s)^event `+event+`.*run `+first+`.*built.*run `+second+` of second +failed +<- this one`, l.ok("why", second))

	job := decode[api.Run](t, l.ok("runs", "show", first, "--out=json")).Jobs[0].JID
	assert.Regexp(t, `(?s)^event `+event+`.*job `+job+`[^\n]*<- this one`, l.ok("why", job))
	stray := l.id("emit", "puhs")
	l.settle()
	assert.Contains(t, l.ok("why", stray), `no rule's tag matched; closest is "push"`)
	assert.Equal(t, 1, l.natron("why", "20200101000000000000").code)
}

func TestAQueuedRunSaysWhatHoldsItAndFollowsAnEditedLimit(t *testing.T) {
	l := newLab(t)
	l.write("states/ask.sls", "ask: natron.approval\n")
	l.rules("- {name: ask, tag: ask, key: tag, concurrency: 1, orchestrate: ask}\n")
	m := l.startMaster()
	for range 3 {
		l.emitDecided("ask")
	}
	runs := l.runs()
	require.Len(t, runs, 3)
	assert.Contains(t, l.ok("why", runs[0].ID), `number 2 in line for a slot of rule ask for the key "ask", held by `+runs[2].ID)

	l.rules("- {name: ask, tag: ask, key: tag, concurrency: 3, orchestrate: ask}\n")
	m.await("all three have a slot", func() bool { return len(l.runs("--status", "waiting")) == 3 })
}
