package jinja_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/value"
)

func parse(t testing.TB, source string) *jinja.Template {
	template, err := jinja.Options{}.Parse("main.sls", "", source)
	require.NoError(t, err)
	return template
}

// These have no answer from Salt to compare with, or knowingly differ from it.
func TestOwnAnswers(t *testing.T) {
	files := map[string]string{"lib/a.jinja": `{% from './b/c.jinja' import at %}{{ at }}`, "lib/b/c.jinja": `{% set at = tpldir %}`}
	for source, want := range map[string]string{
		"\ufeffa: {{ 1 }}\r\nb: {{ 'x\r\ny' }}\r\n":                       "a: 1\nb: x\ny\n",
		`{% include 'lib/a.jinja' %}`:                                     "lib/b",
		`{{ 'test.arg' in salt }} {{ 'a.b' in salt }}`:                    "True False",
		`{{ salt['a.b'] is defined }} {{ salt.get('a.b', 1) }}`:           "False 1",
		`{{ salt.test.arg((1, range(2)), k={'a': 1}.keys()) }}`:           "[[[1, [0, 1]]], {'k': ['a']}]",
		`{% set r = salt.test.arg(1) %}{% do r[0].append(2) %}{{ r[0] }}`: "[1, 2]",
		`{{ ifelse(false, 1, 'db*', 2, 'web*', 3, 4) }}{{ ifelse(5) }}`:   "35",
		`{{ none | strftime('%F %T') }} {{ 'now' | strftime }}`:           "2024-02-29 13:05:09 2024-02-29",
		`{{ {'a': 1}.iteritems() | list }}`:                               "[('a', 1)]",
		`{% set m = [1] | map('string') %}{{ m }} {{ m | length }}`:       "['1'] 1",
		`{{ ['a', 'A'] | unique(case_sensitive=false) }}`:                 "['a']",
		`{{ [{'n': 2}, {'n': 1}] | min(attribute='n') }}`:                 "{'n': 1}",
	} {
		got, err := render(t.Context(), source, scope(value.Map{}, files))
		require.NoError(t, err, source)
		assert.Equal(t, want, got.Text(), source)
	}
}

func TestMergingFunctionsChangeTheirFirstArgument(t *testing.T) {
	got, err := render(t.Context(), `{% set d = {'db': {'port': 1}} %}{% set db = d.db %}
{%- do salt['defaults.merge'](d, {'db': {'host': 'h'}, 'n': 2}) %}
{%- do salt['defaults.merge'](d, {'n': 3}, in_place=false) %}{{ d }} {{ db }}`, scope(value.Map{}, nil))
	require.NoError(t, err)
	assert.Equal(t, "{'db': {'port': 1, 'host': 'h'}, 'n': 2} {'port': 1, 'host': 'h'}", got.Text())
}

func TestWhiteSpaceOptions(t *testing.T) {
	const source = "  {% if true %}\n a {# c #}\n  {{ 1 }}\n  {%+ endif +%}\nb"
	for options, want := range map[jinja.Options]string{
		{}:                                     "  \n a \n  1\n  \nb",
		{TrimBlocks: true}:                     "   a   1\n  \nb",
		{LstripBlocks: true}:                   "\n a \n  1\n  \nb",
		{TrimBlocks: true, LstripBlocks: true}: " a   1\n  \nb",
	} {
		template, err := options.Parse("t", "t", source)
		require.NoError(t, err)
		out, err := template.Render(t.Context(), jinja.Scope{})
		require.NoError(t, err)
		assert.Equal(t, want, out.Text.Text(), "%+v", options)
	}
}

func TestOriginNamesTheLineThatMadeAByte(t *testing.T) {
	source := "{# one\ntwo #}\nA\n{% for i in [1] -%}\n\n  B{{ 'x\\nC' }}\n{% endfor %}{% include 'inc' %}" + strings.Repeat("\n", 9000) + "E\n"
	out, err := parse(t, source).Render(t.Context(), scope(value.Map{}, map[string]string{"inc": "\nD"}))
	require.NoError(t, err)
	for letter, want := range map[string]string{"A": "main.sls:3", "B": "main.sls:6", "C": "main.sls:6", "D": "/srv/inc:2", "E": "main.sls:9007"} {
		path, line := out.Origin(strings.Index(out.Text.Text(), letter))
		assert.Equal(t, want, fmt.Sprint(path, ":", line), letter)
	}

	out, err = parse(t, "").Render(t.Context(), jinja.Scope{})
	require.NoError(t, err)
	path, line := out.Origin(7)
	assert.Equal(t, "main.sls:1", fmt.Sprint(path, ":", line))
}

func TestSaltCalls(t *testing.T) {
	template := parse(t, "{{ salt['pillar.get']('a', salt.grains.get('b')).get('c') }}\n"+
		"{% macro m() %}{{ salt['cmd']['run']() }}{% endmacro %}{{ salt[name]() }}{{ salt.get('a.b') }}{{ other.a.b() }}")
	assert.Equal(t, []jinja.Use{{"pillar.get", 1}, {"grains.get", 1}, {"cmd.run", 2}}, template.SaltCalls())
}

func TestASketchOutlastsManyFailures(t *testing.T) {
	sketch := jinja.NewSketch(func(string) bool { return true })
	out, err := parse(t, `{% for i in range(6000) %}{% do range('a') %}{% endfor %}end`).Render(t.Context(), jinja.Scope{Salt: sketch})
	require.NoError(t, err)
	assert.Equal(t, "end", out.Text.Text())
}

func TestLongChainsReachTheLimitOfDepth(t *testing.T) {
	for _, link := range []string{"+1", ".a", "[0]", "()", "|abs", " if 1", " or 1"} {
		template := parse(t, "{{ x"+strings.Repeat(link, 6000)+" }}")
		for _, salt := range []jinja.Caller{nil, jinja.NewSketch(func(string) bool { return true })} {
			_, err := template.Render(t.Context(), jinja.Scope{Salt: salt})
			assert.ErrorContains(t, err, "5000 deep", "%s with %T", link, salt)
		}
	}
}

func TestEachRenderChangesItsOwnCopy(t *testing.T) {
	const shared = `{"hosts":["a"],"db":{"users":[{"n":0}]}}`
	pillar, err := value.ParseJSON(shared, 0)
	require.NoError(t, err)
	template := parse(t, `{% do pillar.hosts.append(n) %}{% do pillar.db.users[0].update(n=n) %}{{ pillar | tojson }}`)
	var wg sync.WaitGroup
	for n := range 50 {
		wg.Go(func() {
			out, err := template.Render(t.Context(), jinja.Scope{Vars: value.NewMap(value.F("pillar", pillar), value.F("n", value.Int(n)))})
			if assert.NoError(t, err) {
				assert.JSONEq(t, fmt.Sprintf(`{"hosts": ["a", %d], "db": {"users": [{"n": %d}]}}`, n, n), out.Text.Text())
			}
		})
	}
	wg.Wait()
	assert.JSONEq(t, shared, string(value.JSON(pillar)))
}

func TestUntouchedDataCostsNothing(t *testing.T) {
	template := parse(t, `{{ data.rows[1].id }}`)
	allocations := func(rows int) float64 {
		items := make([]value.Value, rows)
		for i := range items {
			items[i] = value.NewMap(value.F("id", value.Int(i)))
		}
		s := jinja.Scope{Vars: value.NewMap(value.F("data", value.NewMap(value.F("rows", value.NewList(items...)))))}
		return testing.AllocsPerRun(5, func() {
			_, err := template.Render(t.Context(), s)
			require.NoError(t, err)
		})
	}
	assert.InDelta(t, allocations(2), allocations(10_000), 2)
}

const reaction = `{% if data['act'] == 'pend' %}
accept_{{ data['id'] }}:
  runner.state.orchestrate:
    - mods: orch.enrol
    - pillar: {minion: {{ data.id }}, tag: {{ tag }}}
{% endif %}
`

func BenchmarkRenderReaction(b *testing.B) {
	event, err := value.ParseJSON(`{"tag": "salt/auth", "data": {"id": "web1.example.com", "act": "pend", "result": true}}`, value.Outside)
	require.NoError(b, err)
	template, s := parse(b, reaction), jinja.Scope{Vars: event.(value.Map)}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := template.Render(b.Context(), s); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkParseReaction(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		parse(b, reaction+"{{ tag | upper }}")
	}
}

func Example() {
	template, err := jinja.Options{}.Parse("hello.sls", "", `{% for host in hosts | sort %}{{ loop.index }}={{ host }} {% endfor %}`)
	if err != nil {
		panic(err)
	}
	out, err := template.Render(context.Background(), jinja.Scope{Vars: value.NewMap(value.F("hosts", value.Strings("web", "db")))})
	if err != nil {
		panic(err)
	}
	fmt.Println(out.Text)
	// Output: 1=db 2=web
}
