package pongo_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/flosch/pongo2/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/pongo"
	"github.com/natron/natron/value"
)

// echo answers every salt call with what it was given.
type echo struct{}

func (echo) Call(_ context.Context, name string, args value.List, kwargs value.Map) (value.Value, error) {
	return value.NewList(value.Str(name), args, kwargs), nil
}

func load(_ context.Context, name string) (*pongo.Template, error) {
	text, ok := map[string]string{
		"app/part":   "[{{ word }} {{ local }} {{ out }}]",
		"lib":        `unseen{% macro hi(who="you") export %}hi {{ who }}{% endmacro %}{% macro hidden() %}{% endmacro %}`,
		"base":       "<{% block a %}A{% endblock %}|{% block b %}B{% endblock b %}>",
		"middle":     `{% extends "base" %}{% block a %}({{ block.Super }}){% endblock %}`,
		"includes":   `{% include "includes" %}`,
		"imports":    `{% import "imports" m %}`,
		"extends":    `{% extends "extends" %}`,
		"broken":     "\n{% if %}",
		"fails":      "\n\n{{ 1 / 0 }}",
		"app/fanout": `{% if n < 60 %}{% include "./fanout" with n=n+1 %}{% include "./fanout" with n=n+1 %}{% endif %}`,
	}[name]
	if !ok {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return pongo.Parse(name, name, text)
}

func render(ctx context.Context, text string) (*pongo.Output, error) {
	t, err := pongo.Parse("app/main", "main", text)
	if err != nil {
		return nil, err
	}
	vars := value.NewMap(
		value.F("word", value.Str("<b>")),
		value.F("n", value.Int(3)),
		value.F("list", value.Strings("b", "a", "c")),
		value.F("map", value.NewMap(value.F("z", value.Int(1)), value.F("a", value.Float(1.5)))),
		value.F("out", value.MarkedStr("a: b", value.Outside)),
		value.F("dots", value.MarkedStr("../x", value.Outside)),
		value.F("mixed", value.NewList(value.Str("own"), value.MarkedStr("far", value.Outside))),
		value.F("secret", value.MarkedStr("pw", value.Secret)),
	)
	now := func() time.Time { return time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC) }
	return t.Render(ctx, pongo.Scope{Vars: vars, Load: load, Salt: echo{}, Now: now})
}

// shown puts outside text in ‹ › and secrets in « ».
func shown(s value.String) string {
	var b strings.Builder
	for text, m := range s.Stretches() {
		if m&value.Outside != 0 {
			text = "‹" + text + "›"
		}
		if m&value.Secret != 0 {
			text = "«" + text + "»"
		}
		b.WriteString(text)
	}
	return b.String()
}

func TestAgreesWithPongo2(t *testing.T) {
	for _, text := range []string{
		`{{ word }} {{ missing }} {{ missing.deeper }} {{ list.1 }} {{ list[n - 1] }} {{ list.9 }} {{ map["z"] }}`,
		`{{ 1 + 2 * n }} {{ (1 + 2) * n }} {{ -n }} {{ 7 / 2 }} {{ 7 % n }} {{ "a" + n }} {{ not word }} {{ 'q\"' }}`,
		`{% if n > 5 %}a{% elif "a" in list and n == 3 %}b{% else %}c{% endif %}`,
		`{% ifequal n 3 %}a{% else %}b{% endifequal %}{% ifnotequal word "<b>" %}c{% endifnotequal %}`,
		`{% for x in list reversed sorted %}{{ forloop.Counter }}{{ x }}{% if not forloop.Last %},{% endif %}{% endfor %}`,
		`{% for x in list %}{% for y in list %}{{ forloop.Parentloop.Counter0 }}{{ x }}{{ y }}{% endfor %}{% endfor %}`,
		`{% for x in missing %}a{% empty %}none{% endfor %}{% for c in word %}{{ c }}.{% endfor %}`,
		`{% set a = n|add:1 %}{% with b=a c="x" %}{{ b }}{{ c }}{% endwith %}{% with a as d %}{{ d }}{% endwith %}{{ b }}`,
		`{% macro m(a, b=2) %}{{ a }}{{ b }}{% endmacro %}{{ m(1) }} {{ m("x", n)|upper }} {{ m() }} {{ m }}`,
		`{% filter upper|cut:"B" %}a{{ word }}{% endfilter %} {% firstof missing "" word "z" %}`,
		"a \n {{- n -}} \n b {%- if n -%} c {%- endif %} {# {{ #}{% comment %}{{ x }}{% endcomment %}",
		`{% verbatim %}{{ n }}{% endverbatim %} {% templatetag openblock %}`,
		`{{ list|join:"-" }} {{ list|slice:"1:"|last }} {{ list|first }} {{ list|length }} {{ missing|default:n }}`,
		`{{ word|escape }} {{ word|center:7 }} {{ n|stringformat:"%03d" }} {{ "a,b"|split:","|length }} {{ 2.345|floatformat:2 }}`,
	} {
		want, err := pongo2.RenderTemplateString("{% autoescape off %}"+text+"{% endautoescape %}", pongo2.Context{
			"word": "<b>", "n": 3, "list": []string{"b", "a", "c"}, "map": map[string]any{"z": 1},
		})
		require.NoError(t, err, text)
		got, err := render(t.Context(), text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Text.Text(), text)
	}
}

func TestRenders(t *testing.T) {
	for text, want := range map[string]string{
		`{{ list }} {{ map }} {{ map|json }} {{ map|yaml }}`:   `['b', 'a', 'c'] {'z': 1, 'a': 1.5} {"z": 1, "a": 1.5} {z: 1, a: 1.5}`,
		`{% for k, v in map %}{{ k }}={{ v }} {% endfor %}`:    `z=1 a=1.5 `,
		`{{ salt.a.b(1, out, k=n) }} {{ salt["c.d"]().0 }}`:    `['a.b', [1, '‹a: b›'], {'k': 3}] c.d`,
		`{% now "2006-01-02" %}`:                               `2030-01-02`,
		`{{ _ }}{{ pongo2 }}{{ _.At }}{{ _item }}{{ block }}.`: `.`,

		`{% set local = 1 %}{% include "./part" %}`:                           `[<b> 1 ‹a: b›]`,
		`{% set local = 1 %}{% include "app/part" with word=n only %}`:        `[3  ‹a: b›]`,
		`{% include "/etc/hostname" if_exists %}.`:                            `.`,
		`{% import "../lib" hi, hi as greet %}{{ hi() }} {{ greet(out) }}`:    `hi you hi ‹a: b›`,
		`{% extends "middle" %}{% block a %}{{ block.Super }}!{% endblock %}`: `<(A)!|B>`,

		`{% if out == "a: b" and ":" in out %}{{ out|length }}{% endif %}`:     `4`,
		`{{ "x " + out + "!" }} {{ "x "|add:secret }}`:                         `x ‹a: b›! x «pw»`,
		`{{ out|upper }} {{ out|safe }} {{ out|split:" "|first }}`:             `‹A: B› ‹a: b› ‹a:›`,
		`{{ list|join:out }} {{ missing|default:out }} {{ word|default:out }}`: `‹ba: baa: bc› ‹a: b› <b>`,
		`{% for x in mixed %}{{ x }} {% endfor %}{{ mixed|first }}`:            `own ‹far› own`,
		`{% for c in secret %}{{ c }}-{% endfor %}{{ secret|trusted }}`:        `«p»-«w»-«pw»`,
		`{% macro m(a) %}k: {{ a }}{% endmacro %}{% set s = m(out) %}{{ s }}`:  `k: ‹a: b›`,
		`{% filter lower %}K {{ out }}{% endfilter %} {% firstof out %}`:       `‹k a: b› ‹a: b›`,
		`{{ out|trusted }} {{ mixed|json }}`:                                   `a: b ["own", "‹far›"]`,
	} {
		got, err := render(t.Context(), text)
		require.NoError(t, err, text)
		assert.Equal(t, want, shown(got.Text), text)
	}
}

func TestNoFilterLaundersText(t *testing.T) {
	for filter := range strings.FieldsSeq(`add:"x" addslashes capfirst center:9 cut:"a" default:"x" default_if_none:"x" e escape
		escapejs first get_digit:0 iriencode join:"" json last linebreaks linebreaksbr linenumbers ljust:9 lower make_list
		phone2numeric random rjust:9 safe slice:"1:" split:":" stringformat:"%s" striptags title truncatechars:9
		truncatewords:9 upper urlencode wordwrap:2 yaml`) {
		for name, mark := range map[string]value.Mark{"out": value.Outside, "secret": value.Secret} {
			got, err := render(t.Context(), "{{ "+name+"|"+filter+" }}")
			require.NoError(t, err, filter)
			for text, m := range got.Text.Stretches() {
				if m&mark == 0 {
					assert.Empty(t, strings.Trim(text, `[]"', x`), "%s|%s", name, filter)
				}
			}
		}
	}
}

func TestRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"a\n{{ n ":                             "main:2: this tag has no closing }}",
		"{{ n\nb: 'x' ?":                       "main:1: this tag has no closing }}",
		"{{ a ~ b }}":                          `main:1: pongo2 has no use for "~"`,
		`{{ "a\n" }}`:                          "main:1: a string must end on its line",
		"{# a":                                 "main:1: this comment has no closing",
		"{% verbatim %}":                       "main:1: this verbatim has no endverbatim",
		"\n{% if n %}\n":                       "main:2: this if has no endif",
		"{% for a in b %}\n{% endif %}":        "main:2: endif does not belong to the for on line 1",
		"{% fro a in b %}":                     `main:1: unknown tag "fro"`,
		"{{ n|uper }}":                         `main:1: unknown filter "uper"; closest is "upper"`,
		"{{ n n }}":                            "main:1: found `n` where the tag needs the end of the tag",
		"{{ map.items() }}":                    "main:1: values have no methods",
		"a\nb\n{{ 1 * - 2 }}":                  "main:3: pongo2 cannot parse this",
		"{{ n.a }}":                            `main:1: an integer has no member "a"`,
		"{{ nothing() }}":                      "main:1: nothing is not a macro",
		"{{ word|pluralize }}":                 "main:1: pluralize: ",
		"{{ n|yesno:secret }}":                 "main:1: yesno does not accept its argument",
		`{% import "lib" hidden %}`:            "main:1: lib exports no macro hidden",
		`{% include "broken" %}`:               "broken:2: the tag ends where it needs a value",
		`{% include "fails" %}`:                "fails:3: pongo2 cannot evaluate this",
		`{% include dots %}`:                   "trusted",
		`{% include "/etc/hostname" %}`:        "main:1: /etc/hostname: file does not exist",
		`{% ssi "/etc/hostname" %}`:            "main:1: the ssi tag is not available",
		`{% lorem 999999999 %}`:                "main:1: the lorem tag is not available",
		`{{ word|urlize }}`:                    "main:1: the urlize filter is not available",
		`{{ word|center:999999999999 }}`:       "limit of 10000",
		`{{ n|stringformat:"%c" }}`:            "the format may use",
		`{{ n|stringformat:"%999999999d" }}`:   "the format may use",
		`{% include "includes" %}`:             "limit of 64 deep",
		`{% import "imports" m %}`:             "limit of 64 deep",
		`{% extends "extends" %}`:              "limit of 64 deep",
		strings.Repeat("{% if n %}", 100):      "limit of 64 deep",
		"{{ " + strings.Repeat("(", 99) + "}}": "limit of 64 deep",
		"{{ " + strings.Repeat("1+", 999):      "limit of 500 words",
		strings.Repeat("{{a}}", 30_000):        "limit of 50000 words",
		strings.Repeat("a", 2<<20):             "limit of 1 MiB",

		`{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}`: "limit of 64 deep",
		`{% macro m(a=m()) %}{% endmacro %}{{ m() }}`:     "limit of 64 deep",
		`{% macro m() %}{% endmacro %}{{ m(1) }}`:         "Macro 'm' called with too many",
	} {
		_, err := render(t.Context(), text)
		require.ErrorAs(t, err, new(*pongo.Error), "%.80s", text)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestWorkIsBounded(t *testing.T) {
	// Reading big uses up most of the steps at once, which keeps the test short.
	const start = `{% set s = ""|ljust:1000 %}{% set spent = big|trusted %}` + "\n"
	vars := value.NewMap(value.F("big", value.Str(strings.Repeat("x", 15<<20))))
	for text, want := range map[string]string{
		`{% for a in s %}{% for b in s %}{% for c in s %}{% endfor %}{% endfor %}{% endfor %}`: "main:2: the template takes more than the limit",
		`{% for c in s %}{% set s = s + s %}{% endfor %}`:                                      "main:2: the template takes more than the limit",
		`{{ s|make_list|join:s }}`:                                                             "main:2: the template takes more than the limit",
		`{% include "app/fanout" %}`:                                                           "app/fanout:1: the template takes more than the limit",
		`{% for c in s %}{{ big }}{% endfor %}`:                                                "main:2: the template writes more than the limit of 64 MiB",
	} {
		template, err := pongo.Parse("main", "main", start+text)
		require.NoError(t, err)
		_, err = template.Render(t.Context(), pongo.Scope{Vars: vars, Load: load})
		assert.ErrorContains(t, err, want, text)
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := render(ctx, "a")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestLeavesPongo2AsItWas(t *testing.T) {
	_, err := render(t.Context(), "{{ word|trusted }}")
	require.NoError(t, err)
	assert.False(t, pongo2.FilterExists("trusted"))
	escaped, err := pongo2.RenderTemplateString("{{ a }}", pongo2.Context{"a": "<"})
	require.NoError(t, err)
	assert.Equal(t, "&lt;", escaped)
}

func FuzzRender(f *testing.F) {
	f.Add(`{% for k, v in map sorted %}{{ k|upper + out }}{% empty %}{{ salt.a.b(x=1) }}{% endfor %}`)
	f.Add(`{% macro m(a=1) export %}{% filter cut:"a" %}{{ a.0 }}{% endfilter %}{% endmacro %}{% with b=m(list) %}{{ b }}{% endwith %}`)
	f.Add(`{% extends "base" %}{% block a %}{% if not n %}{% include "./part" only %}{% endif %}{{ block.Super }}{% endblock %}`)
	f.Fuzz(func(t *testing.T, text string) {
		out, err := render(t.Context(), text)
		if err != nil {
			require.ErrorAs(t, err, new(*pongo.Error))
		} else if !strings.Contains(text, "pw") {
			assert.NotContains(t, out.Text.String(), "pw")
		}
	})
}
