package pillar

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/modules/cmd"
	"github.com/natron/natron/internal/modules/grains"
	"github.com/natron/natron/internal/modules/pillar"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bench is a master's directory, with a compiler for it.
type bench struct {
	*Compiler
	t    *testing.T
	dir  string
	logs chan string
}

type logWriter chan string

func (w logWriter) Write(line []byte) (int, error) {
	select {
	case w <- string(line):
	default:
	}
	return len(line), nil
}

// newBench writes a txtar archive whose comment is further settings.
func newBench(t *testing.T, archive string) *bench {
	t.Helper()
	dir := t.TempDir()
	files := txtar.Parse([]byte(archive))
	settings := "root_dir: .\npillar_roots: {base: [base], dev: [dev]}\n" + string(files.Comment)
	files.Files = append(files.Files, txtar.File{Name: "master", Data: []byte(settings)})
	require.NoError(t, txtar.Write(files, dir))
	return open(t, dir)
}

func open(t *testing.T, dir string) *bench {
	t.Helper()
	settings, err := config.LoadMaster(dir)
	require.NoError(t, err)
	b := &bench{t: t, dir: dir, logs: make(chan string, 100)}
	host := &orchestrate.Host{Renderer: renderers.New(renderers.Options{}), Now: time.Now}
	b.Compiler, err = New(Options{Settings: &settings.Common, Host: host, Log: slog.New(slog.NewTextHandler(logWriter(b.logs), nil))})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	b.slow = time.Hour
	host.Functions = orchestrate.NewRegistry(slices.Concat(cmd.Functions(proc.New(t.TempDir()), b.files), grains.Functions(nil), pillar.Functions(b.Fetch))...)
	return b
}

func (b *bench) write(name, text string) {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o644))
}

func (b *bench) try(req Request) (value.Map, error) {
	req.ID = cmp.Or(req.ID, "web1")
	grains := valuetest.Map(b.t, "{id: forged, role: web}").Merge(req.Grains)
	req.Grains = value.Marked(grains, value.Outside).(value.Map)
	return b.Compile(b.t.Context(), req)
}

func (b *bench) want(req Request, want string) {
	b.t.Helper()
	got, err := b.try(req)
	require.NoError(b.t, err)
	assert.Equal(b.t, valuetest.Map(b.t, want).String(), got.String())
}

func (b *bench) awaitLog(text string) string {
	for line := range b.logs {
		if strings.Contains(line, text) {
			return line
		}
	}
	return ""
}

func TestTopAndMerging(t *testing.T) {
	const files = `
-- base/top.sls --
include: [more_top]
base:
  'G@role:web': [{order: 1}, 'roles.{{ grains.role }}']
  '*': [common, {ignore_missing: true}, maybe, 'no.*']
  forged: [stolen]
dev:
  '*': [common]
-- base/more_top.sls --
base: {web1: ['hosts.*']}
-- base/common.sls --
app: {id: {{ grains.id }}, ports: [1], from: {{ sls }}}
-- base/roles/web/init.sls --
app: {ports: [2], role: {{ salt['grains.get']('role') }}}
-- base/hosts/a.sls --
host: {{ opts.id }}
-- base/hosts/empty.sls --
-- dev/common.sls --
env: {{ saltenv }}
`
	b := newBench(t, files)
	b.want(Request{}, "{app: {id: web1, ports: [2], from: common, role: web}, host: web1, env: dev}")
	b.want(Request{Pillarenv: "dev"}, "{}")
	b.write("dev/top.sls", "{base: {'*': [nope]}, dev: {'*': [common]}}")
	b.want(Request{Pillarenv: "dev"}, "{env: dev}")
	_, err := b.try(Request{Pillarenv: "prod"})
	require.ErrorContains(t, err, `no environment "prod"`)

	newBench(t, "pillar_merge_lists: true"+files).want(Request{Pillarenv: "base"}, "{app: {id: web1, ports: [1, 2], from: common, role: web}, host: web1}")
	newBench(t, "pillar_source_merging_strategy: overwrite"+files).want(Request{Pillarenv: "base"}, "{app: {ports: [2], role: web}, host: web1}")
	newBench(t, "").want(Request{}, "{}")
}

func TestIncludes(t *testing.T) {
	const files = `
-- base/top.sls --
base: {'*': [app]}
-- base/app/init.sls --
include:
  - .shared
  - user: {defaults: {name: ann}, key: 'users:a'}
  - user: {defaults: {name: bob}, key: 'users:b'}
winner: app
-- base/app/shared.sls --
include: [app]
winner: shared
-- base/user.sls --
{% from 'lib.jinja' import home %}
home: {{ home }}/{{ name }}
-- base/lib.jinja --
{% set home = '/home' %}
`
	const users = "users: {a: {home: /home/ann}, b: {home: /home/bob}}"
	newBench(t, files).want(Request{}, "{winner: app, "+users+"}")
	b := newBench(t, "pillar_includes_override_sls: true"+files)
	b.write("base/app/shared.sls", "winner: shared")
	b.want(Request{}, "{winner: shared, "+users+"}")
}

func TestFaultsNameTheirPlace(t *testing.T) {
	b := newBench(t, "-- base/top.sls --\nbase:\n  '*':\n    - a\n")
	_, err := b.try(Request{})
	require.ErrorContains(t, err, `top.sls:3: no SLS "a"`)
	for text, want := range map[string]string{
		"x: 1\ny: {{ nope }}":             "a.sls:2: ",
		"x: 1\nx: 2":                      "a.sls:2: ",
		"- x":                             "a.sls:1: a pillar file must hold a map",
		"x: 1\ninclude: b":                "a.sls:2: include must hold a list",
		"include:\n  - a\n  - b":          `a.sls:3: no SLS "b"`,
		"include:\n  - a: {kye: x}":       "a.sls:2: include: a takes only defaults and key",
		"include:\n  - {{ grains.team }}": "a.sls:2: include: outside text",
		"x: {{ salt.pillar.items(pillarenv='dev') }}": "cannot ask for pillar",
	} {
		b.write("base/a.sls", text)
		_, err := b.try(Request{Grains: valuetest.Map(t, "team: '*'")})
		require.ErrorContains(t, err, want, text)
		assert.Regexp(t, `a\.sls:\d: the pillar failed here; the master's log has the cause$`, b.ForMinion(err))
	}
}

func TestGrainsStayText(t *testing.T) {
	b := newBench(t, "-- base/top.sls --\nbase: {'*': [a]}\n-- base/a.sls --\nrole: {{ grains.role }}\nown: text\n")
	got, err := b.try(Request{Grains: valuetest.Map(t, `role: "x\nadmin: true"`)})
	require.NoError(t, err)
	want := value.NewMap(value.F("role", value.MarkedStr("x\nadmin: true", value.Outside)), value.F("own", value.Str("text")))
	assert.True(t, value.Identical(want, got), got)
}

func TestCallersDuringAFlightShareTheNext(t *testing.T) {
	var g flights
	var group sync.WaitGroup
	var runs atomic.Int64
	release := make(chan struct{})
	work := func() (value.Map, error) {
		<-release
		return value.NewMap(value.F("run", value.Int(runs.Add(1)))), nil
	}
	waiting := []*flight{g.next("k", &group, work), g.current("k", &group, work), g.next("k", &group, work), g.next("k", &group, work)}
	close(release)
	for i, want := range []value.Int{1, 1, 2, 2} {
		got, err := waiting[i].wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, got.Get("run"))
	}
	group.Wait()
	assert.Empty(t, g.running)
}
