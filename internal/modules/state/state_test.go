package state_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/state"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// files are named "saltenv/path".
type files map[string]string

// minion has the state modules, and these states:
//
//	do.it     changes something, or would
//	do.fail   fails
//	do.block  says that it has begun, and waits to be released
//	do.nest   applies the SLS that it names, with test=False
type minion struct {
	*orchestrate.Call
	t              *testing.T
	begun, release chan struct{}
}

func newMinion(t *testing.T, contents files) *minion {
	t.Helper()
	root := t.TempDir()
	envs := map[string]tree.Env{}
	for name, text := range contents {
		env, _, _ := strings.Cut(name, "/")
		envs[env] = tree.Env{Name: env, Dirs: []string{filepath.Join(root, env)}}
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	roots := slices.SortedFunc(maps.Values(envs), func(a, b tree.Env) int { return strings.Compare(a.Name, b.Name) })
	m := &minion{t: t, begun: make(chan struct{}, 8), release: make(chan struct{})}
	registry := orchestrate.NewRegistry(append(m.states(), state.Functions(fetchPillar)...)...)
	m.Call = &orchestrate.Call{
		Context: orchestrate.Context{Opts: m.data("id: web1"), Grains: m.data("role: web"), Pillar: m.data("{app: {port: 80, tier: gold}}")},
		Host:    &orchestrate.Host{Functions: registry, Renderer: renderers.New(renderers.Options{}), Files: tree.New(roots), Now: time.Now},
	}
	return m
}

func fetchPillar(_ context.Context, _ *orchestrate.Call, env string) (value.Map, error) {
	if env != "dev" {
		return value.Map{}, errors.New("no such pillarenv")
	}
	return value.NewMap(value.F("app", value.NewMap(value.F("port", value.Int(8080)), value.F("tier", value.Str("dev"))))), nil
}

func (m *minion) states() []orchestrate.Function {
	type args struct {
		Name value.String `arg:"name"`
		Rest value.Map    `arg:"**"`
	}
	define := func(name string, run func(context.Context, *orchestrate.Call, args) (orchestrate.Result, error)) orchestrate.Function {
		return orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: name}, run)
	}
	return []orchestrate.Function{
		define("do.it", func(_ context.Context, c *orchestrate.Call, a args) (orchestrate.Result, error) {
			if c.Test {
				return orchestrate.Result{Verdict: orchestrate.WouldChange}, nil
			}
			return orchestrate.Result{Changes: a.Rest}, nil
		}),
		define("do.fail", func(context.Context, *orchestrate.Call, args) (orchestrate.Result, error) {
			return orchestrate.Failf("no"), nil
		}),
		define("do.block", func(context.Context, *orchestrate.Call, args) (orchestrate.Result, error) {
			m.begun <- struct{}{}
			<-m.release
			return orchestrate.Result{}, nil
		}),
		define("do.nest", func(ctx context.Context, c *orchestrate.Call, a args) (orchestrate.Result, error) {
			inner, err := c.Invoke(ctx, orchestrate.Module, "state.apply", value.NewList(a.Name), value.NewMap(value.F("test", value.Bool(false))))
			return orchestrate.Result{Verdict: inner.Verdict, Changes: value.NewMap(value.F("inner", value.Str(brief(inner))))}, err
		}),
	}
}

func (m *minion) data(text string) value.Map {
	v, err := saltyaml.Load(value.Str(text))
	require.NoError(m.t, err)
	data, _ := v.(value.Map)
	return data
}

// call runs state.fun with the named arguments in a YAML flow map.
func (m *minion) call(fun, kwargs string) orchestrate.Result {
	result, err := m.Invoke(m.t.Context(), orchestrate.Module, "state."+fun, value.List{}, m.data("{"+kwargs+"}"))
	assert.NoError(m.t, err)
	return result
}

// brief gives a state run as "name=result" words, and its retcode if it has one.
func brief(result orchestrate.Result) string {
	var words []string
	states, _ := result.Value.(value.Map)
	for _, v := range states.All() {
		entry := v.(value.Map)
		words = append(words, fmt.Sprintf("%s=%s", entry.Get("name"), value.JSON(entry.Get("result"))))
	}
	if result.Retcode != 0 {
		words = append(words, fmt.Sprint("exit ", result.Retcode))
	}
	return strings.Join(words, " ")
}

func site() files {
	return files{
		"base/top.sls":   "base:\n  'G@role:web': [a, b]\n  'db*': [bad]",
		"base/other.sls": "base: {'*': [b]}",
		"base/a.sls":     "a1: do.it\na2: {do.it: [require: [a1]]}\na3: do.it",
		"base/b.sls":     "include: [c]\nb: do.it",
		"base/c.sls":     "c: do.it",
		"base/bad.sls":   "bad: do.fail",
		"base/empty.sls": "",
		"base/ctx.sls":   "{{ saltenv }}_{{ pillar.app.port }}_{{ pillar.app.tier }}_{{ opts.test }}: do.it",
		"dev/ctx.sls":    "in_{{ saltenv }}_{{ pillar.app.tier }}: do.it",
	}
}

func TestRuns(t *testing.T) {
	m := newMinion(t, site())
	for _, c := range []struct{ fun, kwargs, want string }{
		{"apply", "", "a1=true a2=true a3=true c=true b=true"},
		{"apply", "mods: 'c, bad'", "c=true bad=false exit 2"},
		{"apply", "mods: [c, 'b?d'], queue: True", "c=true bad=false exit 2"},
		{"apply", "mods: empty", "exit 2"},
		{"apply", "mods: ctx, pillar: {app: {port: 81}}", "base_81_gold_False=true"},
		{"apply", "mods: ctx, pillarenv: dev, pillar: {app: {tier: mine}}", "base_8080_mine_False=true"},
		{"apply", "mods: ctx, pillarenv: nope", "exit 5"},
		{"apply", "mods: ctx, saltenv: dev", "in_dev_gold=true"},
		{"test", "mods: ctx, test: False", "base_80_gold_True=null"},
		{"sls", "mods: b, exclude: c", "b=true"},
		{"sls", "mods: a, exclude: [id: a3], test: True", "a1=null a2=null"},
		{"sls_id", "id_: a2, mods: a", "a1=true a2=true"},
		{"sls_id", "id_: none, mods: a", "exit 1"},
		{"highstate", "whitelist: b, exclude: c", "b=true"},
		{"highstate", "saltenv: dev", "No States=false exit 2"},
		{"top", "topfn: other.sls", "c=true b=true"},
		{"single", "fun: do.it, name: include, test: True", "include=null"},
		{"single", "fun: do.fail, name: n", "n=false exit 2"},
		{"single", "fun: do.nothing, name: n", "exit 1"},
		{"single", "fun: do, name: n", "exit 1"},
		{"high", "data: {x: {do: [it, require: [z]]}, z: do.it}", "z=true x=true"},
	} {
		result := m.call(c.fun, c.kwargs)
		assert.Equal(t, c.want, brief(result), "%s %s: %v", c.fun, c.kwargs, result.Value)
		assert.Equal(t, result.Retcode != 0, result.Verdict == orchestrate.Failed)
	}
}

func TestLowReturnsTheBareResult(t *testing.T) {
	entry := newMinion(t, nil).call("low", "data: {state: do, fun: it, name: n, size: 3}").Value.(value.Map)
	assert.JSONEq(t, `{"size":3}`, fmt.Sprint(entry.Get("changes")))
}

func TestCompileErrorsAreAList(t *testing.T) {
	result := newMinion(t, site()).call("apply", "mods: 'one,c,two'")
	assert.Equal(t, 1, result.Retcode)
	errs := result.Value.(value.List)
	require.Equal(t, 2, errs.Len())
	assert.Contains(t, fmt.Sprint(errs.At(1)), `no SLS "two"`)
}

func TestSettings(t *testing.T) {
	m := newMinion(t, site())
	m.Opts = m.data("{test: True, pillarenv_from_saltenv: True}")
	assert.Equal(t, "in_dev_dev=null", brief(m.call("apply", "mods: ctx, saltenv: dev")))
	assert.Equal(t, "c=true", brief(m.call("apply", "mods: c, test: False")))

	m.Pillar = m.data("_errors: [app.sls is broken]")
	assert.JSONEq(t, `["pillar failed to render","app.sls is broken"]`, fmt.Sprint(m.call("apply", "mods: c").Value))
	assert.Equal(t, "c=null", brief(m.call("apply", "mods: c, force: True")))
}

func TestOutsideTextCannotWidenARun(t *testing.T) {
	m := newMinion(t, site())
	for text, want := range map[string]string{"c": "c=true", "c,bad": "exit 1", "*": "exit 1", "../dev/ctx": "exit 1", "": "exit 2"} {
		result, err := m.Invoke(t.Context(), orchestrate.Module, "state.apply", value.NewList(value.MarkedStr(text, value.Outside)), value.Map{})
		require.NoError(t, err)
		assert.Equal(t, want, brief(result), text)
	}
}

func TestShows(t *testing.T) {
	m := newMinion(t, site())
	for _, c := range []struct{ fun, kwargs, want string }{
		{"show_sls", "mods: c", `{"c":{"do":["it",{"order":10000}],"__sls__":"c","__env__":"base"}}`},
		{"show_low_sls", "mods: c", `[{"state":"do","name":"c","__sls__":"c","__env__":"base","__id__":"c","order":10000,"fun":"it"}]`},
		{"show_top", "", `{"base":["a","b"]}`},
		{"show_states", "", `["a","c","b"]`},
		{"sls_exists", "mods: 'a,b'", "true"},
		{"sls_exists", "mods: 'a,none'", "false"},
		{"id_exists", "ids: 'b,c', mods: b", "true"},
		{"id_exists", "ids: [b, a1], mods: b", "false"},
	} {
		assert.JSONEq(t, c.want, string(value.JSON(m.call(c.fun, c.kwargs).Value)), c.fun)
	}
	assert.Equal(t, 5, m.call("show_highstate", "").Value.(value.Map).Len())
	assert.Equal(t, 5, m.call("show_lowstate", "").Value.(value.List).Len())
}

func TestRunsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMinion(t, site())
		var runs sync.WaitGroup
		for _, kwargs := range []string{"", "queue: False", "concurrent: True"} {
			runs.Go(func() { assert.Equal(t, "n=true", brief(m.call("single", "fun: do.block, name: n, "+kwargs))) })
		}
		synctest.Wait()
		assert.Len(t, m.begun, 2, "one has the turn, and one does not need it")
		assert.Equal(t, value.Bool(true), m.call("sls_exists", "mods: a").Value, "reading needs no turn")

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := m.Invoke(ctx, orchestrate.Module, "state.apply", value.Strings("a"), value.Map{})
		require.ErrorIs(t, err, context.DeadlineExceeded)

		close(m.release)
		runs.Wait()
		assert.Len(t, m.begun, 3)
	})
}

func TestNestedRuns(t *testing.T) {
	m := newMinion(t, files{
		"base/inner.sls": "inner: do.it",
		"base/outer.sls": "inner: do.nest\nrendered_{{ (salt['state.apply']('inner', test=False).values() | first).result }}: do.it",
		"base/self.sls":  "self: do.nest",
	})
	applied := m.call("apply", "mods: outer")
	assert.Equal(t, "inner=true rendered_True=true", brief(applied))
	assert.Contains(t, fmt.Sprint(applied.Value), `"inner":"inner=true"`)

	dry := m.call("test", "mods: outer")
	assert.Equal(t, "inner=true rendered_None=null", brief(dry))
	assert.Contains(t, fmt.Sprint(dry.Value), `"inner":"inner=null"`)

	assert.Equal(t, "self=false exit 2", brief(m.call("apply", "mods: self")))
}
