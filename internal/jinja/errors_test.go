package jinja_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/value"
)

func TestErrorsSayWhereAndWhy(t *testing.T) {
	vars := markedVars().With("data", value.NewMap(value.F("post", value.NewMap(value.F("branch", value.Strings("main"))))))
	files := map[string]string{
		"lib.jinja":    "{% macro greet(name) %}\n{{ name.nope }}{% endmacro %}",
		"broken.jinja": "\n\n{% if %}",
		"bad.yaml":     "{# a\nb #}\na: 1\n{% if true %}\na: 2\n{% endif %}",
	}
	for source, want := range map[string]string{
		"\n{{ data['post']['brnach'] }}":       `main.sls:2: data['post'] has no key 'brnach'; closest is "branch"`,
		"{{ data.post.branch[1] }}":            `main.sls:1: data.post.branch has no item 1: it is a list of length 1`,
		"{{ data.get('a').b }}":                `main.sls:1: data.get('a') has no attribute or key 'b': it is None`,
		"{{ dtaa.post }}":                      `main.sls:1: dtaa is not defined; closest is "data"`,
		"{% if 0 %}\n{% elif no %}{% endif %}": `main.sls:2: no is not defined`,
		"{{ [1,\n2] | lengh }}":                `main.sls:2: unknown filter "lengh"; closest is "length"`,
		"{% if 1 is strng %}{% endif %}":       `main.sls:1: unknown test "strng"; closest is "string"`,
		"{{ 'x' | which }}":                    `main.sls:1: the filter which is not supported, as filters cannot reach the network or the host; call a salt function instead`,
		"{{ 'x' | indent(widht=1) }}":          `main.sls:1: indent: has no argument 'widht'; closest is "width"`,
		"{{ 'x'.replace('a') }}":               `main.sls:1: replace: the argument new is missing`,
		"{{ 'port ' +\n80 }}":                  `main.sls:1: cannot apply + to a string and an integer`,
		"{{ salt['pilar.get']('a') }}":         `main.sls:1: unknown function "pilar.get"; closest is "pillar.get"`,
		"{{ salt.pillar.gte('a') }}":           `main.sls:1: unknown function "pillar.gte"; closest is "pillar.get"`,
		"{{ salt.test.assertion() }}":          `main.sls:1: test.assertion: it is false`,
		"\n{{ salt.test.exception() }}":        `main.sls:2: test.exception: it broke`,
		"\n{{ salt.test.panic() }}":            `main.sls:2: internal error: a bug`,
		"{{ raise('bad key ' ~ key) }}":        `main.sls:1: bad key ********`,
		"{{ data[key] }}":                      `main.sls:1: data has no key '********'`,
		"{% include key %}":                    `main.sls:1: cannot load '********': the cause is not shown, as it would give away a secret`,
		"\n{% for a in b %}\n\n":               `main.sls:2: this for has no endfor`,
		"{% if a %}\n{% endfor %}":             `main.sls:2: found endfor, but the if of line 1 needs its endif`,
		"{% inculde 'a' %}":                    `main.sls:1: unknown tag "inculde"; closest is "include"`,
		"a: {{ x }\nb: 1":                      `main.sls:1: found "}" where the template needs "}}"`,

		"{% from 'lib.jinja' import greet %}{{ greet(1) }}":           `lib.jinja:2: name has no attribute or key 'nope': it is an integer`,
		"{% from 'lib.jinja' import gret %}\n{{ gret(1) }}":           `main.sls:2: lib.jinja does not define 'gret'; closest is "greet"`,
		"{% from 'lib.jinja' import greet %}\n\n\n{{ greet(nme=1) }}": `main.sls:4: greet: has no argument 'nme'; closest is "name"`,
		"{% include 'broken.jinja' ignore missing %}":                 `broken.jinja:3: found "%}" where the template needs an expression`,
	} {
		_, err := render(t.Context(), source, scope(vars, files))
		require.Error(t, err, source)
		assert.Equal(t, want, err.Error()[strings.LastIndexByte(err.Error()[:12], '/')+1:], source)
	}

	_, err := render(t.Context(), "{% import_yaml 'bad.yaml' as y %}", scope(vars, files))
	var failure *jinja.Error
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, jinja.Error{Path: "/srv/bad.yaml", Line: 5, Source: "a: 2", Err: failure.Err}, *failure)

	_, err = render(t.Context(), "{% include 'absent' %}", scope(vars, files))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAnEmptyScopeRefusesWhatItCannotServe(t *testing.T) {
	for source, want := range map[string]string{
		`{{ salt['pillar.get']('x') }}`: "no functions can be called from here",
		`{% include 'a' %}`:             "no other templates can be reached from here",
		`{{ none | strftime }}`:         "the time is not known here",
	} {
		_, err := render(t.Context(), source, jinja.Scope{})
		require.ErrorContains(t, err, want)
	}
}
