package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMinionsTakeTreeSettingsFromTheMaster(t *testing.T) {
	l := newLab(t)
	l.set("master", "pillar_roots: {base: ['"+l.path("pillar")+"']}",
		"renderer: jinja|json", "jinja_sls_env: {trim_blocks: True}", "jinja_lstrip_blocks: True",
		"state_top: other.sls", "nodegroups: {front: L@web1}", "failhard: True", "state_auto_order: False")
	l.set("web1", "renderer: yaml", "state_top: mine.sls", "state_top_saltenv: absent")
	l.write("states/other.sls", `{"base": {"front": [{"match": "nodegroup"}, "app"]}}`)
	l.write("states/note.j2", "  {% if true %}flush{% endif %}")
	l.write("states/app.sls", `{
"c": {"test.fail_without_changes": []},
"d": {"test.succeed_with_changes": [{"name": "past the failure"}]},
"a": {"file.managed": [{"name": "@LAB@/out/note"}, {"source": "salt://note.j2"}, {"template": "jinja"}]},
"b": {"cmd.run": [{"name": "echo tri{% if true %}
mmed{% endif %} >> @LAB@/out/log"}]},
"z": {"cmd.run": [{"name": "echo sorted >> @LAB@/out/log"}]}
}`)
	l.startFleet("web1")
	check := func(r result) {
		t.Helper()
		require.Equal(t, "sorted trimmed", strings.Join(l.log(), " "), r.stdout+r.stderr)
		assert.NotContains(t, r.stdout, "past the failure")
		note, _ := l.read("out/note")
		assert.Equal(t, "flush", note)
		l.write("out/log", "")
		l.write("out/note", "")
	}
	check(l.natron("exec", "web1", "state.apply"))
	check(l.run(l.on("web1", "natron", "call", "state.apply")))
	assert.Contains(t, l.ok("exec", "web1", "config.get", "state_top"), "mine.sls", "outside a state run it keeps its own")

	l.write("pillar/top.sls", "{{ broken")
	l.write("pillar/other.sls", "{{ broken")
	check(l.run(l.on("web1", "natron", "call", "state.apply", "force=True")))
}

func TestClearedGrainsComeBack(t *testing.T) {
	l := newLab(t)
	l.set("master", "minion_grace: 2")
	l.set("db1", "grains: {role: database}")
	f := l.startFleet("db1")
	l.ok("runner", "cache.clear_grains", "db1")
	f.master.await("the grains are back", func() bool { return strings.Contains(l.ok("runner", "cache.grains", "db1"), "database") })
	assert.Equal(t, 1, l.starts("db1"))
}
