package pillar

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/value"
)

func TestCommands(t *testing.T) {
	b := newBench(t, `ext_pillar:
  - cmd_json: cat data.json
  - cmd_yaml: {command: 'echo id: "''%s''"'}
-- data.json --
{"a": {"c": 2}}
-- base/top.sls --
base: {'*': [a]}
-- base/a.sls --
a: {b: 1, c: 1}
`)
	b.want(Request{ID: "$(touch ran); x"}, `{a: {b: 1, c: 2}, id: "$(touch ran); x"}`)
	assert.NoFileExists(t, filepath.Join(b.dir, "ran"))

	b.write("data.json", `{"quick": "sources are asked every time"}`)
	got, err := b.try(Request{})
	require.NoError(t, err)
	assert.Equal(t, value.Str("sources are asked every time"), got.Get("quick"))

	for text, want := range map[string]string{"[1]": "its answer is a list, not a map", "{": "cannot read its answer"} {
		b.write("data.json", text)
		_, err = b.try(Request{})
		require.ErrorContains(t, err, `master:4: ext_pillar cmd_json "cat data.json": `+want)
	}
	require.NoError(t, os.Remove(filepath.Join(b.dir, "data.json")))
	_, err = b.try(Request{})
	assert.ErrorContains(t, err, "exit code 1: cat: ")
}

func TestExternalFirst(t *testing.T) {
	newBench(t, `ext_pillar_first: true
ext_pillar: [cmd_yaml: 'echo "{tier: gold, x: 1}"']
-- base/top.sls --
base: {'I@tier:gold': [a]}
-- base/a.sls --
x: {{ pillar.x + 1 }}
`).want(Request{}, "{tier: gold, x: 2}")
}

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+password+r.Header.Get("X-Key") != "mepwk" || r.FormValue("role") == "none" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"path": %q, "role": %q}`, r.URL.EscapedPath(), r.FormValue("role"))
	}))
	defer server.Close()
	b := newBench(t, fmt.Sprintf(`ext_pillar:
  - http_json: {url: '%s/%%s?role=<role>', with_grains: true, username: me, password: pw, header_dict: {X-Key: k}, namespace: cmdb}
`, server.URL))
	b.want(Request{ID: "a/b?", Grains: valuetest.Map(t, "role: x&role=y")}, "cmdb: {path: /a%2Fb%3F, role: x&role=y}")
	_, err := b.try(Request{Grains: valuetest.Map(t, "role: none")})
	require.ErrorContains(t, err, "403 Forbidden")
	_, err = b.try(Request{Grains: valuetest.Map(t, "role: ..")})
	require.ErrorContains(t, err, "no usable value for <role>")
}

// heldSource is an http_json source that answers once for each text sent to it.
func heldSource(t *testing.T, settings string) (*bench, chan<- string) {
	answers := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case text := <-answers:
			fmt.Fprint(w, text)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return newBench(t, settings+"\next_pillar: [http_json: "+server.URL+"]\n-- base/top.sls --\nbase: {'*': [a]}\n-- base/a.sls --\nfile: 1\n"), answers
}

func TestASlowSourceIsNamed(t *testing.T) {
	b, _ := heldSource(t, "ext_pillar_timeout: 200ms")
	b.slow = time.Millisecond
	_, err := b.try(Request{})
	require.ErrorContains(t, err, "master:4: ext_pillar http_json http://127.0.0.1:")
	require.ErrorContains(t, err, "no answer within 200ms")
	assert.Contains(t, b.awaitLog("ext_pillar http_json"), "still running")
}

func TestASlowAnswerServesOtherProcesses(t *testing.T) {
	first, answers := heldSource(t, "")
	first.slow = 0
	answers <- `{"ext": 1}`
	first.want(Request{}, "{file: 1, ext: 1}")
	path := first.answers.path(slot{"web1", 0})
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	first.write("base/a.sls", "file: 2")
	second := open(t, first.dir)
	second.slow = 0
	second.want(Request{}, "{file: 2, ext: 1}")
	answers <- `{"ext": 2}`
	second.want(Request{Refresh: true}, "{file: 2, ext: 2}")

	expired := open(t, first.dir)
	expired.slow, expired.Settings.ExtPillarTTL = 0, time.Nanosecond
	answers <- `{"ext": 3}`
	expired.want(Request{}, "{file: 2, ext: 3}")

	require.NoError(t, os.WriteFile(path, []byte("damaged"), 0o600))
	answers <- `{"ext": 4}`
	open(t, first.dir).want(Request{}, "{file: 2, ext: 4}")

	answers <- `{"ext": 5}`
	second.want(Request{Refresh: true}, "{file: 2, ext: 5}")
	require.NoError(t, second.Forget("web1"))
	assert.NoFileExists(t, path)
}

func TestADaemonServesTheLastAnswerWhileItAsksAgain(t *testing.T) {
	b, answers := heldSource(t, "ext_pillar_ttl: 1ns")
	b.Daemon = true
	answers <- `{"ext": 1}`
	b.want(Request{}, "{file: 1, ext: 1}")
	b.work.Wait()

	b.slow = 0 // the source turns slow, and says nothing for now
	b.want(Request{}, "{file: 1, ext: 1}")
	b.write("base/a.sls", "file: 2")
	b.want(Request{}, "{file: 2, ext: 1}")

	answers <- "not JSON"
	assert.Contains(t, b.awaitLog("pillar source failed"), "http_json")
	b.work.Wait()
	b.want(Request{}, "{file: 2, ext: 1}")

	answers <- `{"ext": 2}`
	b.work.Wait()
	b.want(Request{}, "{file: 2, ext: 2}")
}

const stackFiles = `ext_pillar:
  - stack: stack/main.cfg
  - stack: {'grains:role': {web: [stack/web.cfg], db: stack/nope.cfg}}
-- stack/main.cfg --
core.yml
# a comment
roles/{{ __grains__['role'] }}.yml
minions/{{ minion_id }}*.yml
-- stack/web.cfg --
- web.yml
-- stack/web.yml --
seen: {{ pillar.users | length }}
-- stack/lib.jinja --
{% set role = __salt__['grains.get']('role') %}
-- stack/core.yml --
users: {ann: {uid: 1, groups: [a]}, bob: {uid: 2}, cy: {uid: 3}}
ports: [1, 2]
kept: {x: core}
-- stack/roles/web.yml --
{% from 'lib.jinja' import role %}
users: {ann: {groups: [{__: merge-first}, {{ role }}]}, bob: {__: overwrite, was: {{ __stack__['traverse'](stack, 'users:bob:uid') }}}}
ports: [3]
kept: {__: merge-first, x: role, y: {__: overwrite, z: 1}}
-- stack/minions/web1.yml --
users: {__: remove, cy: }
ports: [{__: remove}, 2]
`

func TestStack(t *testing.T) {
	b := newBench(t, stackFiles)
	b.want(Request{}, "{users: {ann: {uid: 1, groups: [web, a]}, bob: {was: 2}}, ports: [1, 3], kept: {x: core, y: {z: 1}}, seen: 2}")

	for _, role := range []string{"../minions/web1", "*", "web.yml\nweb"} {
		_, err := b.try(Request{Grains: value.NewMap(value.F("role", value.Str(role)))})
		require.ErrorIs(t, err, guard.ErrOutside, role)
	}
	b.write("stack/core.yml", "a: 1\nb: {__: first}")
	_, err := b.try(Request{})
	assert.ErrorContains(t, err, `core.yml:2: unknown strategy "first"`)
}

func TestACachedStackStillShowsEdits(t *testing.T) {
	b := newBench(t, "ext_pillar: [stack: main.cfg]\n-- main.cfg --\n*.yml\n-- a.yml --\na: {{ __salt__['cmd.run']('echo >> ' ~ opts.config_dir ~ '/runs; echo 1', python_shell=True) }}\n")
	b.slow = 0
	b.want(Request{}, "{a: 1}")
	b.want(Request{}, "{a: 1}")
	b.write("b.yml", "b: 1")
	b.want(Request{}, "{a: 1, b: 1}")
	b.write("b.yml", "b: 2")
	b.want(Request{}, "{a: 1, b: 2}")
	runs, err := os.ReadFile(filepath.Join(b.dir, "runs"))
	require.NoError(t, err)
	assert.Len(t, runs, 3)
}
