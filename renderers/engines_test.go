package renderers_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// tree is the files of the environment "base".
type tree map[string]string

func (t tree) Load(_ context.Context, env, name string) (renderers.Source, error) {
	text, ok := t[name]
	if !ok || env != "base" {
		return renderers.Source{}, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return renderers.Source{Name: name, Path: "/srv/" + name, Text: text}, nil
}

// functions has test.echo, which returns its argument as outside text.
type functions struct{}

func (functions) Has(name string) bool { return name == "test.echo" }

func (functions) Call(_ context.Context, _ string, args value.List, _ value.Map) (value.Value, error) {
	return value.Marked(args.At(0), value.Outside), nil
}

// engine renders templates that are written in what all engines have in common.
type engine struct {
	name     string
	renderer *renderers.Renderer
	files    tree
}

func (e engine) data(ctx context.Context, text string, x value.Value) (*renderers.Document, error) {
	src := renderers.Source{Name: "app/init.sls", Path: "/srv/app/init.sls", Text: text}
	scope := renderers.Scope{Vars: value.NewMap(value.F("x", x)), Files: e.files, Env: "base", Salt: functions{}}
	return e.renderer.Data(ctx, src, scope)
}

func (e engine) json(t *testing.T, text string, x value.Value) string {
	t.Helper()
	doc, err := e.data(t.Context(), text, x)
	require.NoError(t, err)
	return string(value.JSON(doc.Value))
}

func TestEveryEngine(t *testing.T) {
	for _, name := range []string{"jinja", "pongo2"} {
		for test, run := range map[string]func(*testing.T, engine){
			"renders":                    testRenders,
			"outside text stays text":    testOutsideText,
			"trusted text is structure":  testTrusted,
			"errors point at the source": testErrors,
			"lines are the user's":       testLines,
			"files read as clean ones":   testUncleanFiles,
			"edits are seen":             testEdits,
			"runs share nothing":         testConcurrentRuns,
			"text ignores the shebang":   testText,
		} {
			t.Run(name+"/"+test, func(t *testing.T) {
				run(t, engine{name, renderers.New(renderers.Options{Default: name + "|yaml"}), tree{}})
			})
		}
	}
}

func testRenders(t *testing.T, e engine) {
	e.files["app/part"] = "part: {{ x.0 }}\n"
	const text = `{% for item in x %}
{{ item }}: {{ item|upper }} <&>
{% endfor %}
list: {{ x }}
called: {{ salt.test.echo("b: c") }}
{% include "./part" %}
`
	assert.JSONEq(t, `{"a": "A <&>", "b": "B <&>", "list": ["a", "b"], "called": "b: c", "part": "a"}`,
		e.json(t, text, value.Strings("a", "b")))
	assert.Equal(t, "{}", e.json(t, "{% if x %}a: 1{% endif %}", nil))
}

func testOutsideText(t *testing.T, e engine) {
	const asYAML = `{% macro entry(v) %}- {{ v }}{% endmacro %}{% set y = x %}
- "{{ x }}" # {{ x }}
- 'a {{ y }}'
- {{ x|json }}
- {k: a {{ x }}}
- |-
  {{ x }}
{{ entry("a " + x) }}
`
	asJSON := "#!" + e.name + "|json\n" + `["{{ x }}", "a {{ x }}", {{ x|json }}, {"k": "a {{ x }}"}, "{{ x }}", "a {{ x }}"]`
	pieces := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\n", ": ", "'", `"`, `\`, " #", "}", "{{ 7 }}", "\xff"})))
	rapid.Check(t, func(rt *rapid.T) {
		mark := rapid.SampledFrom([]value.Mark{value.Outside, value.Secret}).Draw(rt, "mark")
		x := value.MarkedStr(strings.Join(pieces.Draw(rt, "pieces"), ""), mark)
		ax := value.Concat(value.Str("a "), x)
		for _, text := range []string{asYAML, asJSON} {
			doc, err := e.data(t.Context(), text, x)
			require.NoError(rt, err)
			want := value.NewList(x, ax, x, value.NewMap(value.F("k", ax)), x, ax)
			require.True(rt, value.Identical(want, doc.Value), "got %v, want %v", doc.Value, want)
		}
	})
}

func testTrusted(t *testing.T, e engine) {
	assert.JSONEq(t, `["a: b", {"a": "b"}]`, e.json(t, "- {{ x }}\n- {{ x|trusted }}", value.MarkedStr("a: b", value.Outside)))
}

func testErrors(t *testing.T, e engine) {
	e.files["bad_yaml"] = "b: 1\nb: 2\n"
	e.files["bad_syntax"] = "\n\n{% if %}\n"
	e.files["bad_bytes"] = "\n\xff\n"
	e.files["endless"] = "{% include \"endless\" %}\n"
	const file = "/srv/app/init.sls"
	for text, want := range map[string]renderers.Error{
		"a: 1\n{% endfor %}\n":  {File: file, Line: 2, Source: "{% endfor %}"},
		"a: 1\nb: {{ 1 / 0 }}":  {File: file, Line: 2, Source: "b: {{ 1 / 0 }}"},
		"a: {{ x }}\nb: c: d\n": {File: file, Line: 2, Source: "b: c: d"},

		"{% for c in \"ab\" %}\n\nsame: {{ c }}\n{% endfor %}": {File: file, Line: 3, Source: "same: {{ c }}"},
		"#!" + e.name + "|json\n[\"{{ x }}\",\n]":              {File: file, Line: 3, Source: "]"},

		"\n{% include \"missing\" %}":    {File: file, Line: 2, Source: `{% include "missing" %}`},
		"a: 1\n{% include 'bad_yaml' %}": {File: "/srv/bad_yaml", Line: 2, Source: "b: 2"},
		`{% include "bad_syntax" %}`:     {File: "/srv/bad_syntax", Line: 3, Source: "{% if %}"},
		`{% include "bad_bytes" %}`:      {File: "/srv/bad_bytes", Line: 2, Source: "\ufffd"},
		`{% include "endless" %}`:        {File: "/srv/endless", Line: 1, Source: `{% include "endless" %}`},
	} {
		_, err := e.data(t.Context(), text, value.MarkedStr("many\nmany\nlines", value.Outside))
		var got *renderers.Error
		require.ErrorAs(t, err, &got, text)
		want.Err = got.Err
		assert.Equal(t, want, *got, text)
		require.EqualError(t, err, fmt.Sprintf("%s:%d: %v", want.File, want.Line, got.Err))
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := e.data(ctx, "a: 1", nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func testLines(t *testing.T, e engine) {
	e.files["part"] = "\nincluded: 1\n"
	doc, err := e.data(t.Context(), `{# first #}
{% for c in "ab" %}
{{ c }}:
  - {{ x }}
  - last
{% endfor %}
{% include "part" %}
`, value.MarkedStr("two\nlines", value.Outside))
	require.NoError(t, err)
	assert.Equal(t, 3, lineOf(doc, value.Str("b")))
	assert.Equal(t, 5, lineOf(doc, value.Str("b"), value.Int(1)))
	file, line := doc.Origin(value.Str("included"))
	assert.Equal(t, "/srv/part:2", fmt.Sprint(file, ":", line))
}

func testUncleanFiles(t *testing.T, e engine) {
	clean := "#!" + e.name + "|yaml\n{% if x %}\né: {{ x }}\n{% endif %}\nb: |\n  🚀\n"
	for name, text := range unclean(clean) {
		assert.JSONEq(t, `{"é": 1, "b": "🚀\n"}`, e.json(t, text, value.Int(1)), name)
	}
	for name, text := range unclean("a: 1\nb: 2\n{% if %}\n") {
		e.files["part"] = text
		for _, main := range []string{text, `{% include "part" %}`} {
			_, err := e.data(t.Context(), main, nil)
			var got *renderers.Error
			require.ErrorAs(t, err, &got, name)
			assert.Equal(t, 3, got.Line, name)
			assert.Equal(t, "{% if %}", got.Source, name)
		}
	}
}

func testEdits(t *testing.T, e engine) {
	for _, n := range []string{"1", "2"} {
		assert.JSONEq(t, `{"a": `+n+`}`, e.json(t, "a: "+n, nil))
	}
	for _, n := range []string{"1", "2"} {
		e.files["base"] = "{% block a %}{% endblock %}\nb: " + n
		assert.JSONEq(t, `{"a": 0, "b": `+n+`}`, e.json(t, `{% extends "base" %}{% block a %}a: 0{% endblock %}`, nil))
	}
}

func testConcurrentRuns(t *testing.T, e engine) {
	var wg sync.WaitGroup
	for n := range 50 {
		wg.Go(func() {
			x := value.NewList(value.Int(n), value.MarkedStr(fmt.Sprint("n", n), value.Outside))
			doc, err := e.data(t.Context(), "{% for v in x %}\n- {{ v }}\n{% endfor %}", x)
			if assert.NoError(t, err) {
				assert.Equal(t, x, doc.Value)
			}
		})
	}
	wg.Wait()
}

func testText(t *testing.T, e engine) {
	x := value.MarkedStr("<b>", value.Secret)
	src := renderers.Source{Name: "script", Text: "#!py\necho {{ x }}\n"}
	text, err := e.renderer.Text(t.Context(), e.name, src, renderers.Scope{Vars: value.NewMap(value.F("x", x))})
	require.NoError(t, err)
	assert.Equal(t, value.Concat(value.Str("#!py\necho "), x, value.Str("\n")), text)
}
