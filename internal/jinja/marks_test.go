package jinja_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/jinja/builtin"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// annotated writes each marked stretch as ‹letters:text›.
func annotated(s value.String) string {
	var b strings.Builder
	for text, m := range s.Stretches() {
		if m == 0 {
			b.WriteString(text)
			continue
		}
		b.WriteString("‹")
		for i, mark := range []value.Mark{value.Outside, value.Secret, spelling.ShellQuoted, spelling.Backslashed, spelling.Doubled, spelling.Indent} {
			if m&mark != 0 {
				b.WriteByte("osqbdi"[i])
			}
		}
		b.WriteString(":" + text + "›")
	}
	return b.String()
}

func outside(text string) value.String { return value.MarkedStr(text, value.Outside) }

func markedVars() value.Map {
	return value.NewMap(
		value.F("x", outside("a b")),
		value.F("empty", outside("")),
		value.F("lines", outside("a\nb")),
		value.F("awkward", outside(`it's "x"`)),
		value.F("up", outside("../lib.jinja")),
		value.F("doc", outside(`{"k": ["v"]}`)),
		value.F("key", value.MarkedStr("hunter2", value.Secret)),
		value.F("both", value.MarkedStr("z", value.Secret|value.Outside)),
	)
}

func TestMarksFollowTheText(t *testing.T) {
	for source, want := range map[string]string{
		`<{{ x }}>{{ key }}`:                            "<‹o:a b›>‹s:hunter2›",
		`<{{ empty }}>`:                                 "<‹o:›>",
		`{{ '<' ~ x ~ 1 }}{{ '.' + x }}`:                "<‹o:a b›1.‹o:a b›",
		`{{ [x, 'c', key] | join('-') }}`:               "‹o:a b›-c-‹s:hunter2›",
		`{{ ('12' ~ x)[1:3] }}`:                         "2‹o:a›",
		`{{ ('1' ~ x) | reverse }}`:                     "‹o:b a›1",
		`{{ ('1 2' ~ x).split() | join('/') }}`:         "1/2‹o:a›/‹o:b›",
		`{{ x.split('b') | join('/') }}`:                "‹o:a ›/‹o:›",
		`{{ ('1 ' ~ x) | replace(' ', '_') }}`:          "1_‹o:a_b›",
		`{{ 'h-N' | replace('N', x) }}`:                 "h-‹o:a b›",
		`{{ (' 1' ~ x ~ ' ') | trim | upper }}`:         "1‹o:A B›",
		`<{{ x.strip('ab ') }}|{{ x[9:] }}|{{ x * 0 }}`: "<‹o:›|‹o:›|‹o:›",
		`{{ '<%5s|%s>' % (x, 1) }}`:                     "<  ‹o:a b›|1>",
		`{{ '<{}|{k}>'.format(x, k=empty) }}`:           "<‹o:a b›|‹o:›>",
		`{{ '{:{}>2}'.format(1, x[0]) }}`:               "‹o:a1›",
		`{% for c in '1' ~ x[0] %}{{ c }}.{% endfor %}`: "1.‹o:a›.",
		`{% set t %}<{{ x }}>{% endset %}{{ t }}`:       "<‹o:a b›>",
		`{{ ('1' ~ x) | base64_encode }}`:               "‹o:MWEgYg==›",
		`{{ 'a' | hmac_compute(key) | first }}`:         "‹s:e›",
		`{{ ('1' ~ x) | regex_replace('1', key) }}`:     "‹os:hunter2a b›",

		`{% include x without context %}`:                             "‹o:a b›",
		`{% macro m(v) %}<{{ v }}>{% endmacro %}{{ m(x) }}`:           "<‹o:a b›>",
		`{{ salt.test.arg([x], **{x: 1}) }}`:                          "[[['‹ob:a b›']], {'‹ob:a b›': 1}]",
		`{% macro m() %}{{ kwargs }}{% endmacro %}{{ m(**{x: 1}) }}`:  "{'‹ob:a b›': 1}",
		`{{ (doc | load_json).k[0] }}{{ (doc | load_yaml) | first }}`: "‹o:vk›",

		`{% load_yaml as y %}k: {{ doc }}{% endload %}{{ y.k }}`:       `‹o:{"k": ["v"]}›`,
		`{% load_json as y %}["{{ doc }}"]{% endload %}{{ y[0] }}`:     `‹o:{"k": ["v"]}›`,
		`{% load_yaml as y %}k: {{ [x] }}{% endload %}{{ y.k[0] }}`:    "‹o:a b›",
		`{{ x | trusted }}{{ both | trusted }}`:                        "a b‹s:z›",
		`{{ {x: [(x,)]} | trusted }}{{ x | quote | trusted }}`:         "{'a b': [('a b',)]}'a b'",
		`{{ awkward | tojson }}`:                                       `"‹ob:it\u0027s \"x\"›"`,
		`{{ awkward | yaml_squote }}`:                                  `'‹od:it''s "x"›'`,
		`{{ ('-' ~ x) | quote }} {{ x[0] | quote }}`:                   "‹oq:'-a b'› ‹oq:a›",
		`{{ empty | quote }} {{ (key ~ ' ') | quote }}`:                "‹oq:''› '‹s:hunter2› '",
		`{{ lines | indent(2, true) }}`:                                "‹oi:  ›‹o:a\n›‹oi:  ›‹o:b›",
		`{{ ('k:\n' ~ x ~ '\nz') | indent(1) }}`:                       "k:\n‹oi: ›‹o:a b›\n z",
		`{{ lines | indent('# ') }}`:                                   "‹o:a\n# b›",
		`{{ lines | quote | indent(1) }}`:                              "‹oq:'a\n›‹oi: ›‹oq:b'›",
		`{{ (x | quote)[1:] }} {{ x | quote | upper }}`:                "‹o:a b'› ‹o:'A B'›",
		`{{ x | quote | replace('b', 'c') }}`:                          "‹o:'a c'›",
		`{{ x | quote | trim | lower | replace('?', '') }}`:            "‹oq:'a b'›",
		`{{ ['ls', x | quote] | join(' ') | replace('ls ', 'cat ') }}`: "cat ‹oq:'a b'›",
	} {
		got, err := render(t.Context(), source, scope(markedVars(), map[string]string{"a b": "{{ tplfile }}"}))
		require.NoError(t, err, source)
		assert.Equal(t, want, annotated(got), source)
	}
}

// A number has no mark, so it may be an event's.
func TestACharacterMadeFromANumberIsOutsideText(t *testing.T) {
	for source, want := range map[string]string{
		`{{ 'a%cb%3c' % (59, 36) }}`:         "a‹o:;›b  ‹o:$›",
		`{{ 'a%c' | format(59) }}`:           "a‹o:;›",
		`{{ 'a{:c}{:03c}'.format(59, 36) }}`: "a‹o:;›00‹o:$›",
		`{{ 'ab'.translate({98: 59}) }}`:     "a‹o:;›",
		`{{ '%c%d%x' % (';', 59, 59) }}`:     ";593b",
		`{{ ('%c' % 59) | trusted }}`:        ";",
	} {
		got, err := render(t.Context(), source, scope(value.Map{}, nil))
		require.NoError(t, err, source)
		assert.Equal(t, want, annotated(got), source)
	}
}

func TestOutsideTextChoosesNoCode(t *testing.T) {
	vars := markedVars().With("fun", outside("test.arg")).With("filter", outside("trusted"))
	for _, source := range []string{
		`{% include up %}`,
		`{% include [up] ignore missing %}`,
		`{% import_yaml 'lib/' ~ up as y %}`,
		`{% extends up %}`,
		`{{ salt[fun]() }}`,
		`{{ salt.test[fun[5:]]() }}`,
		`{{ salt['test.' ~ fun[5:]]() }}`,
		`{{ salt.get(fun)() }}`,
		`{{ (salt | attr(fun))() }}`,
		`{{ salt | method_call(fun) }}`,
		`{{ [x] | map(filter) | list }}`,
		`{{ '/srv' | path_join(up) }}`,
	} {
		_, err := render(t.Context(), source, scope(vars, map[string]string{"lib.jinja": ""}))
		require.ErrorIs(t, err, guard.ErrOutside, source)
	}
	got, err := render(t.Context(), `{% include up | trusted %}{% include up[3:] %}{{ salt[fun | trusted]() }}{{ fun in salt }}`,
		scope(vars, map[string]string{"lib.jinja": "."}))
	require.NoError(t, err)
	assert.Equal(t, "..[[], {}]True", got.Text())
}

const methodNames = `split rsplit splitlines partition rpartition join strip lstrip rstrip removeprefix removesuffix replace
	lower upper casefold capitalize title swapcase center ljust rjust zfill expandtabs format format_map encode decode hex
	maketrans translate get items keys values setdefault pop popitem copy fromkeys index remove union intersection difference`

// Every string here is of the letters Q and J, and of a digit 7 in addresses.
// Nothing that natron writes itself has those, so they trace the marked text,
// even into an error. Filters that scramble it must mark all that they give.
func TestNothingLaundersAMark(t *testing.T) {
	const marks = value.Outside | value.Secret
	vars := value.NewMap(
		value.F("x", value.MarkedStr("Qj jq_J<\nqQ", marks)),
		value.F("q", value.MarkedStr("q", marks)),
		value.F("ip", value.MarkedStr("7.7.7.7/30", marks)),
		value.F("doc", value.MarkedStr(`{"q": ["j"]}`, marks)),
	)
	subjects := []string{"x", "'-' ~ x", "x | safe", "x.encode()", "ip", "doc", "[x, q]", "(q, [x])", "{q: x}", "[{q: x}]", "(q,) | unique", "'a%s{}'", "['a', 'b']", "7 - 6"}
	arguments := []string{"", "1", "q", "'a'", "[q]", "{q: x}", "q, x", "'a', x", "20, q", "1, 1, q"}
	var operations []string
	for _, name := range builtin.New().Names(false) {
		if name != "trusted" && name != "random_str" && name != "random_hash" && name != "rand_str" && name != "gen_mac" {
			operations = append(operations, " | "+name)
		}
	}
	for name := range strings.FieldsSeq(methodNames) {
		operations = append(operations, "."+name)
	}
	operations = append(operations, " + ", " * ", " % ", " ~ ", " - ")
	traced, leaked := regexp.MustCompile(`(?i)[qj]|7\.7`), regexp.MustCompile(`[Qq]j|jq|QJ|7\.7|internal error`)
	scrambles := regexp.MustCompile(`md5|sha\d|base64|uuid|hmac_|\.hex`)

	var picker strings.Builder // picks the subject as the template runs, which spares compiling one for each
	for i, subject := range subjects {
		fmt.Fprintf(&picker, "%s if i == %d else ", subject, i)
	}
	for _, operation := range operations {
		for _, args := range arguments {
			template := parse(t, "{{ ("+picker.String()+"none)"+operation+"("+args+") }}")
			for i, subject := range subjects {
				expr := subject + operation + "(" + args + ")"
				out, err := template.Render(t.Context(), jinja.Scope{Vars: vars.With("i", value.Int(i))})
				switch {
				case err != nil:
					require.Empty(t, leaked.FindString(err.Error()), "%s: %v", expr, err)
				case !scrambles.MatchString(operation):
					require.Empty(t, traced.FindString(strings.ReplaceAll(lacking(out.Text, marks), "&quot;", "")), expr)
				case subject == "x":
					require.Equal(t, marks, out.Text.Marks()&marks, expr)
				}
			}
		}
	}
}

// lacking returns the text of the stretches that do not carry all the marks.
func lacking(s value.String, marks value.Mark) string {
	var b strings.Builder
	for text, m := range s.Stretches() {
		if m&marks != marks {
			b.WriteString(text)
		}
	}
	return b.String()
}
