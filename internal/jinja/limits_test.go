package jinja_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/value"
)

const (
	cycle = `{% set l = [] %}{% do l.append(l) %}`
	// In laughs, ns.v is 2**60 strings that share their storage.
	laughs = `{% set ns = namespace(v=['lol'], w=['lol']) %}{% for i in range(60) %}` +
		`{% set ns.v = [ns.v, ns.v] %}{% set ns.w = [ns.w, ns.w] %}{% endfor %}`
	forever = `{% for i in range(1000000) %}{% for j in range(1000000) %}`
)

func endless(body string) string { return forever + body + `{% endfor %}{% endfor %}` }

type runaway struct{ source, limit string }

// runaways are refused at once.
func runaways() []runaway {
	return []runaway{
		{`{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}`, "500 deep"},
		{`{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}`, "500 deep"},
		{`{% include 'self' %}`, "500 deep"},
		{`{% import 'imports' as i %}`, "500 deep"},
		{`{% extends 'extends' %}`, "500 deep"},
		{`{% block b %}{{ self.b() }}{% endblock %}`, "500 deep"},
		{`{{ 1` + strings.Repeat(" + 1", 6000) + ` }}`, "5000 deep"},
		{`{% set ns = namespace(v=[1]) %}{% for i in range(9000) %}{% set ns.v = ns.v | select %}{% endfor %}{{ ns.v | list }}`, "5000 deep"},
		{cycle + `{{ l }}`, "contain itself"},
		{cycle + `{{ l | json }}`, "contain itself"},
		{cycle + `{{ salt.test.arg(l) }}`, "contain itself"},
		{cycle + `{{ l | flatten }}`, "5000 deep"},
		{cycle + `{{ l | trusted }}`, "5000 deep"},
		{cycle + `{{ l | pprint }}`, "5000 deep"},
		{cycle + `{{ {'a': l} | xml }}`, "5000 deep"},
		{cycle + `{% set m = [] %}{% do m.append(m) %}{{ l == m }}`, "5000 deep"},
		{`{% set d = {} %}{% do d.update(d=d) %}{{ d | yaml }}`, "contain itself"},
		{`{{ 'x' * 10 ** 9 }}`, "64 MiB"},
		{`{{ 'xy' * 9223372036854775807 }}`, "64 MiB"},
		{`{{ 'x'.center(10 ** 12) }}`, "64 MiB"},
		{`{{ '1'.zfill(10 ** 12) }}`, "64 MiB"},
		{`{{ '\t'.expandtabs(10 ** 12) }}`, "64 MiB"},
		{`{{ 'x' | indent(10 ** 12) }}`, "64 MiB"},
		{`{{ '%999999999999999999999d' % 1 }}`, "64 MiB"},
		{`{{ '%.*f' % (10 ** 12, 1) }}`, "64 MiB"},
		{`{{ '{:>9999999999}'.format(1) }}`, "64 MiB"},
		{`{{ [[1]] | json(indent=10 ** 12) }}`, "64 MiB"},
		{`{{ (['x' * 100000] * 1000) | json }}`, "64 MiB"},
		{`{{ (10 ** 12) | random_str }}`, "64 MiB"},
		{`{{ [0] * 10 ** 9 }}`, "2000000 items"},
		{`{{ range(10 ** 18) | list }}`, "2000000 items"},
		{`{{ '::/0' | network_hosts }}`, "2000000 items"},
		{`{{ 9 ** (9 ** 9) }}`, "16384 bits"},
		{`{% set ns = namespace(n=3) %}{% for i in range(99) %}{% set ns.n = ns.n * ns.n %}{% endfor %}`, "16384 bits"},
		{`{{ 1 | json_query('[@,@]|' * 60 ~ '@') }}`, "steps"},
		{`{{ ('[1,' * 2000000) | load_yaml }}`, "steps"},
	}
}

// slowRunaways each use up a whole budget.
func slowRunaways() []runaway {
	return []runaway{
		{endless(``), "steps"},
		{endless(`{{ 'x' * 1000000 }}`), "64 MiB"},
		{endless(`{% set s = 'x' * 1000000 %}`), "512 MiB"},
		{endless(`{% set d = {i: [j], 'k': (1, 2)} %}`), "512 MiB"},
		{endless(`{% set s = '{} {:5.2f}'.format(i, j) ~ '%s' % i %}`), "steps"},
		{endless(`{% do salt.test.arg(i) %}`), "steps"},
		{endless(`{% do nope | default(1) | string | upper | length %}`), "steps"},
		{endless(`{% do 7 ** 5000 // 3 ** 4000 %}`), "steps"},
		{endless(`{% do {'a': [i]} | yaml %}`), "steps"},
		{endless(`{% do 'a: [1, 2]' | load_yaml %}`), "steps"},
		{endless(`{% do 'web-01' | regex_replace('[^a-z]+', '_') %}`), "steps"},
		{endless(`{% include 'nope' ~ j ignore missing %}`), "steps"},
		{`{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(99) }}`, ""},
		{`{% set l = [1] %}{% for i in l %}{% do l.append(i) %}{% endfor %}`, ""},
		{`{% set ns = namespace(s=empty ~ secret) %}{% for i in range(99) %}{% set ns.s = ns.s ~ ns.s %}{% endfor %}`, "steps"},
		{laughs + `{{ ns.v == ns.w }}`, "steps"},
		{laughs + `{{ ns.v }}`, ""},
		{laughs + `{{ ns.v | tojson }}`, ""},
		{`{{ ('a' * 99) | regex_match('(a+)+b') }}`, "steps"},
		{`{{ ('a' * 9999999) | regex_search('(?:a|b)*c') }}`, ""},
		{`{{ ('a' * 9999999) | wordwrap(1) }}`, ""},
		{`{{ ('a' * 9999).replace('a', 'a' * 9999) }}`, "64 MiB"},
		{`{{ range(99) | permutations | list }}`, ""},
		{`{{ range(1999999) | batch(1) | unique }}`, ""},
		{`{{ range(999999) | map('string') | sort | sort | sort }}`, ""},
		{`{{ [1] | slice(10 ** 15) | list }}`, ""},
		{`{{ lipsum(10 ** 9) }}`, ""},
	}
}

func runawayScope() jinja.Scope {
	return scope(value.NewMap(value.F("empty", outside("")), value.F("secret", value.MarkedStr("", value.Secret))), map[string]string{
		"self": `{% include 'self' %}`, "imports": `{% import 'imports' as i %}`, "extends": `{% extends 'extends' %}`,
	})
}

func requireRefused(t testing.TB, r runaway) {
	_, err := render(t.Context(), r.source, runawayScope())
	require.ErrorIs(t, err, jinja.ErrLimit, "%.200s", r.source)
	require.Regexp(t, `^/srv/\S+:1: limit reached: .*`+r.limit, err.Error(), "%.200s", r.source)
}

func TestRunawaysAreRefused(t *testing.T) {
	for _, r := range append(runaways(), slowRunaways()[:3]...) {
		requireRefused(t, r)
	}
}

// BenchmarkRunaway shows how long a template can hold a core.
func BenchmarkRunaway(b *testing.B) {
	for _, r := range slowRunaways() {
		name := strings.TrimPrefix(strings.TrimPrefix(r.source, forever), laughs)
		b.Run(name[:min(len(name), 40)], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				requireRefused(b, r)
			}
		})
	}
}

func TestSourceIsLimited(t *testing.T) {
	for _, source := range []string{
		"{{ " + strings.Repeat("(", 9999),
		"{{ " + strings.Repeat("-", 9999),
		"{{ " + strings.Repeat("not ", 9999),
		"{{ " + strings.Repeat("1 if 1 else ", 9999),
		"{% set " + strings.Repeat("(", 9999),
		strings.Repeat("{% if 1 %}", 9999),
		"{{ " + strings.Repeat("9", 9999) + " }}",
	} {
		_, err := jinja.Parse("t", "t", source)
		require.ErrorContains(t, err, "the limit", "%.40s", source)
	}
}

func TestBigWorkPasses(t *testing.T) {
	t.Run("100,000 states", func(t *testing.T) {
		got, err := render(t.Context(), `{% for i in range(100000) %}{% set name = 'web%05d' % i %}
state_{{ name }}:
  cmd.run:
    - name: echo {{ name | upper | quote }} {{ x }}
    - env: {{ {'N': i} | json }}
{% if not loop.first %}    - require: [state_web{{ '%05d' | format(i - 1) }}]{% endif %}
{% endfor %}`, scope(markedVars(), nil))
		require.NoError(t, err)
		assert.Equal(t, 100_000, strings.Count(got.Text(), "cmd.run"))
	})
	t.Run("a 25 MiB body", func(t *testing.T) {
		body := outside(strings.Repeat("0123456789abcdef", 25<<16))
		got, err := render(t.Context(), `{{ body | trim | indent(2) }}{{ {'b': body} | tojson }}`, scope(value.NewMap(value.F("body", body)), nil))
		require.NoError(t, err)
		assert.Equal(t, 2*body.Len()+len(`{"b": ""}`), got.Len())
	})
}

type canceller struct {
	functions
	cancel func()
}

func (c canceller) Call(context.Context, string, value.List, value.Map) (value.Value, error) {
	c.cancel()
	return nil, nil
}

func TestCancellingStopsARender(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := render(ctx, `{% do salt.test.arg() %}`+endless(""), jinja.Scope{Salt: canceller{cancel: cancel}})
	require.ErrorIs(t, err, context.Canceled)
}
