package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConsoleSaysWhereThingsStopped(t *testing.T) {
	chromium(t)
	l := makeLab(t)
	l.rules(`
- 'app/*/deploy': [salt://fine.sls]
- 'app/*/deploy': [salt://broken.sls]
- {name: nest, tag: nest, concurrency: 1, orchestrate: outer}
`)
	l.write("states/fine.sls", "a: {runner.state.orchestrate: [{mods: unrendered}, {pillar: {colour: teal}}]}")
	l.write("states/broken.sls", "a: {{ data.nope.deeper }}")
	l.write("states/unrendered.sls", "a: {{ pillar['color'].upper() }}")
	l.write("states/outer.sls", "a: {salt.runner: [{name: state.orchestrate}, {mods: middle}]}")
	l.write("states/middle.sls", "a: {salt.runner: [{name: state.orchestrate}, {mods: inner}]}")
	l.write("states/inner.sls", "Go on?: natron.approval")
	l.write("states/dry.sls", "date: cmd.run")
	m := l.startFleet("web1").master
	b := l.console(m, "/ui/", l.admin())

	// A job that began first and failed last is the latest failure.
	job := l.async("web1", "cmd.run", gate+"; seq 1000; echo no space left; exit 3")
	status, _ := m.request(http.MethodPost, "/api/v1/events", l.admin(), `{"tag": "app/shop/deploy", "data": {"constructor": "bob"}}`)
	require.Equal(t, http.StatusOK, status)
	b.sees(".trail", "pillar has no key 'color'")
	l.openGate()
	b.sees(".pair li:first-child", "no space left (exit code 3)")

	b.sees(".card", "1 error in rules")
	b.click(".row", "data has no key 'nope'")
	b.sees(".chain", "broken.sls")
	b.sees(".data", "constructor: bob")
	b.click(".chain a", "unrendered")
	b.click(".tabs a", "Context")
	b.sees(".card:first-child", "colour: teal")

	b.press("gu")
	b.sees("h1", "Rules")
	b.sees("tr", "salt://fine.sls, salt://broken.sls")
	b.press("/" + kb.ArrowDown + "\r")
	b.sees("h1", "app/*/deploy")

	b.open("/ui/runs/" + job)
	b.sees(".facts", "web1")
	b.sees(".more", "941 lines left out")
	b.sees(".answer .data", "1000\nno space left")
	b.click("button", "Download all")
	b.await("the download", func() bool { text, _ := l.read("home/Downloads/natron.txt"); return strings.Count(text, "\n") == 1000 })
	eval[bool](b, "(scrollTo(0, 300), true)")
	b.press("ge")
	b.sees("h1", "Events")
	eval[bool](b, "(history.back(), true)")
	b.await("the place that was left", func() bool { return eval[int](b, "scrollY") == 300 })

	b.open("/ui/runs/" + l.id("orch", "dry", "test=True", "--async"))
	b.sees(".badge", "would change")

	holder := l.outcomeOf("nest").Runs[0]
	b.open("/ui/runs/" + l.outcomeOf("nest").Runs[0])
	b.sees(".chain", "held by "+holder)
	b.open("/ui/runs/" + holder)
	b.click(".notice a", "inner")
	b.sees(".approval", "Go on?")
}

func TestConsoleFormSendsWhatItShows(t *testing.T) {
	chromium(t)
	l := makeLab(t)
	l.rules(`
- name: form
  params:
    cleared: {default: x}
    padded: {type: integer}
    share: {type: number}
    big: {type: integer}
    flag: {default: True}
    size: {type: map, choices: [{cpus: 1}, {cpus: 2}], default: {cpus: 2}}
    hosts: {type: list}
    note: {default: "a\nb"}
    spare: {required: False}
  orchestrate: nothing
`)
	l.write("states/nothing.sls", "a: test.nop")
	b := l.console(l.startMaster(), "/ui/rules/form", l.admin())
	b.fill("#param0", "\b\t007\t.5\t9007199254740993\tf\t\t[\"a\"], [\"b\"]")
	b.click("button", "Start form")
	b.sees("#toast", "hosts must be written as JSON")
	b.fill("#param6", "\b\b\b\b\b\b\b")
	b.click("button", "Start form")
	b.sees("h1", "succeeded")
	pillar := l.show(l.runs()[0].ID).Pillar.String()
	assert.JSONEq(t, `{"cleared":"","padded":7,"share":0.5,"big":9007199254740993,"flag":false,"size":{"cpus":2},"hosts":["a"],"note":"a\nb"}`, pillar)
	assert.Contains(t, pillar, "9007199254740993", "which a float would round")
}
