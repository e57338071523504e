package jinja_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/value"
)

const (
	cycle   = `{% set l = [] %}{% do l.append(l) %}`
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
	for _, r := range runaways() {
		requireRefused(t, r)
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
		_, err := jinja.Options{}.Parse("t", "t", source)
		require.ErrorContains(t, err, "the limit", "%.40s", source)
	}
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
