package renderers_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// unclean returns a file as various editors save it.
func unclean(text string) map[string]string {
	wide := func(order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	return map[string]string{
		"clean":            text,
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"BOM":              "\ufeff" + text,
		"trailing spaces":  strings.Replace(text, "\n", "  \n", strings.Count(text, "\n")-1),
		"no final newline": strings.TrimSuffix(text, "\n"),
		"UTF-16LE":         wide(binary.LittleEndian),
		"UTF-16BE":         wide(binary.BigEndian),
	}
}

func data(t *testing.T, text string, vars ...value.Field) (*renderers.Document, error) {
	t.Helper()
	src, scope := renderers.Source{Name: "t.sls", Text: text}, renderers.Scope{Vars: value.NewMap(vars...)}
	return renderers.New(renderers.Options{}).Data(t.Context(), src, scope)
}

func TestPipelines(t *testing.T) {
	for text, want := range map[string]string{
		"a: {{ 1 + 1 }}":                   `{"a":2}`,
		"#!/usr/bin/env salt\na: {{ 2 }}":  `{"a":2}`,
		"#!yaml\na: '{{ x }}'":             `{"a":"{{ x }}"}`,
		"#!yaml_jinja\na: {{ 2 }}":         `{"a":2}`,
		"#! jinja | json \n[{{ 2 }}, 1e1]": `[2,10.0]`,
		"#!json_jinja\n[{{ 2 }}]":          `[2]`,
		"#!pongo2|yaml\na: {{ 1|add:1 }}":  `{"a":2}`,
		"#!jinja\n{{ 2 }}":                 `"#!jinja\n2"`,
		"":                                 `{}`,
		"#!yaml\n# nothing":                `{}`,
		"[]":                               `{}`,
		"#!json\n ":                        `{}`,
	} {
		doc, err := data(t, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, string(value.JSON(doc.Value)), text)
		assert.Positive(t, lineOf(doc))
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"#!py\ndef run(): pass": "t.sls:1: the py renderer is not supported, as natron runs no Python",
		"#!yaml|nacl\n":         "t.sls:1: the nacl renderer is not supported",
		"#!yaml_mako\n":         "t.sls:1: the mako renderer is not supported",
		"#!jinja|yml\n":         `t.sls:1: unknown renderer "yml"; natron has jinja, pongo2, yaml, json and gpg; closest is "yaml"`,
		"#!jinja yaml\n":        "t.sls:1: the jinja renderer takes no arguments",
		"#!yaml|jinja\n":        "t.sls:1: the pipeline",
		"#!jinja|jinja|yaml\n":  "t.sls:1: the pipeline",
		"#!yaml\n\na: b: c\n":   "t.sls:3: a key cannot start here",
		"#!json\na: 1\n":        "t.sls:2: found 'a' where JSON needs a value",
		"a: 1\nb: caf\xe9\n":    "t.sls:2: this line is not valid UTF-8",
		"\xff\xfe\n\x00a":       "t.sls:2: this line is not valid UTF-8",
		"{% include 'a' %}":     "other files are not available here",
	} {
		_, err := data(t, text)
		require.ErrorAs(t, err, new(*renderers.Error), text)
		require.ErrorContains(t, err, want)
	}

	r := renderers.New(renderers.Options{Default: "mako|yaml"})
	_, err := r.Data(t.Context(), renderers.Source{Name: "t.sls"}, renderers.Scope{})
	require.ErrorContains(t, err, "t.sls: the default renderer: the mako renderer is not supported")
	_, err = r.Text(t.Context(), "mako", renderers.Source{Name: "t.conf"}, renderers.Scope{})
	assert.ErrorContains(t, err, `t.conf: the template engine "mako" is not supported`)
}

func TestCarefulJinjaKeepsItsMeaning(t *testing.T) {
	text := value.MarkedStr("it's \"5\": $x # y\n  deeper \\ "+strings.Repeat("é word ", 20)+"\n\nend", value.Outside)
	event := value.Marked(value.NewMap(value.F("text", text), value.F("code", value.Str("007")), value.F("n", value.Int(1))), value.Outside)
	doc, err := data(t, `
- {{ event }}
- {{ event | json(sort_keys=False) }}
- {{ event | tojson }}
- {{ event | yaml }}
- {{ event | yaml(False) | indent(2) }}
- {{ event | json | load_json }}
- {{ text | yaml }}
- {{ text | yaml_dquote }}
- {{ text | yaml_squote }}
- {{ text | yaml_encode }}
- |-
    {{ text | indent(4) }}
`, value.F("event", event), value.F("text", text))
	require.NoError(t, err)
	for i, got := range doc.Value.(value.List).All() {
		if m, ok := got.(value.Map); ok {
			assert.True(t, value.Equal(event, m), "item %d is %v", i, m)
			got = m.Get("text")
		}
		assert.Equal(t, text, got, "item %d", i)
	}
}

func TestFileVars(t *testing.T) {
	assert.JSONEq(t, `{"sls": "app.web", "tplpath": "/srv/app/web/init.sls", "tplfile": "app/web/init.sls", "tpldir": "app/web",
		"tpldot": "app.web", "slspath": "app/web", "slsdotpath": "app.web", "slscolonpath": "app:web", "sls_path": "app_web"}`,
		renderers.FileVars(renderers.Source{Name: "app/web/init.sls", Path: "/srv/app/web/init.sls"}, "app.web").String())

	top := renderers.FileVars(renderers.Source{Name: "top_level.sls"}, "top_level")
	assert.Equal(t, value.Str("."), top.Get("tpldir"))
	assert.Equal(t, value.Str(""), top.Get("slspath"))
}

func BenchmarkReaction(b *testing.B) {
	const reaction = "go:\n  runner.state.orchestrate:\n    - mods: orch\n    - pillar:\n        v: {{ data['post']['v'] }}\n"
	for _, c := range []struct {
		name, text string
		v          func(int) value.Value
	}{
		{"text", reaction, func(n int) value.Value { return value.MarkedStr(fmt.Sprint("v", n), value.Outside) }},
		{"number", reaction, func(n int) value.Value { return value.Int(n) }},
		{"new skeleton", reaction, func(n int) value.Value { return value.Str(fmt.Sprintf("v&%d", n)) }},
		{"pongo2", "#!pongo2|yaml\n" + reaction, func(n int) value.Value { return value.Int(n) }},
	} {
		scopes := make([]renderers.Scope, 50_000)
		for n := range scopes {
			scopes[n].Vars = value.NewMap(value.F("data", value.NewMap(value.F("post", value.NewMap(value.F("v", c.v(n)))))))
		}
		b.Run(c.name, func(b *testing.B) {
			r, src := renderers.New(renderers.Options{}), renderers.Source{Name: "react.sls", Text: c.text}
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				if _, err := r.Data(b.Context(), src, scopes[n%len(scopes)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func lineOf(doc *renderers.Document, path ...value.Value) int {
	_, line := doc.Origin(path...)
	return line
}
