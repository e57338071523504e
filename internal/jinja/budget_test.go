//go:build !race

// These use up whole budgets on one goroutine: the race detector would only slow them.

package jinja_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/value"
)

// In laughs, ns.v is 2**60 strings that share their storage.
const laughs = `{% set ns = namespace(v=['lol'], w=['lol']) %}{% for i in range(60) %}` +
	`{% set ns.v = [ns.v, ns.v] %}{% set ns.w = [ns.w, ns.w] %}{% endfor %}`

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

func TestStepsOutputAndMemoryRunOut(t *testing.T) {
	for _, r := range slowRunaways()[:3] {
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
