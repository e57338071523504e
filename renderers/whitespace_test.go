package renderers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

const indentedTags = "  {% if true %}\na\n  {% endif %}\nb"

func renderText(t *testing.T, r *renderers.Renderer, sls, text string) (string, error) {
	t.Helper()
	src := renderers.Source{Name: "t", Text: text}
	scope := renderers.Scope{Vars: renderers.FileVars(src, sls), Files: tree{"part": indentedTags}, Env: "base"}
	doc, err := r.WithDefault("jinja").Data(t.Context(), src, scope)
	if err != nil {
		return "", err
	}
	return doc.Text.Text(), nil
}

func TestWhitespace(t *testing.T) {
	r := renderers.New(renderers.Options{
		SLS: renderers.Whitespace{TrimBlocks: true, LstripBlocks: true}, Other: renderers.Whitespace{LstripBlocks: true},
	})
	for _, tt := range []struct{ sls, text, want string }{
		{"t", indentedTags, "a\nb"},
		{"", indentedTags, "\na\n\nb"},
		{"t", "{% include 'part' %}", "a\nb"},
		{"", "{% include 'part' %}", "\na\n\nb"},
		{"", "#jinja2: {\"trim_blocks\": true}\r\n" + indentedTags, "a\nb"},
		{"", "#jinja2:{\"trim_blocks\": true}\n\n{% include 'part' %}", "\na\nb"},
		{"t", "#!/bin/sh\n#jinja2: {\"lstrip_blocks\": false}\n" + indentedTags, "#!/bin/sh\n  a\n  b"},
		{"", "#jinja2: is a comment here\n", "#jinja2: is a comment here\n"},
	} {
		got, err := renderText(t, r, tt.sls, tt.text)
		require.NoError(t, err)
		assert.Equal(t, tt.want, got, "%q as %q", tt.text, tt.sls)
	}

	src := renderers.Source{Name: "t", Text: indentedTags}
	text, err := r.Text(t.Context(), "jinja", src, renderers.Scope{Vars: renderers.FileVars(src, "t")})
	require.NoError(t, err)
	assert.Equal(t, "\na\n\nb", text.Text(), "a state's template is not an SLS file")
}

func TestHeaderFaults(t *testing.T) {
	for text, want := range map[string]string{
		"#!jinja\n#jinja2: {\"block_start_string\": \"<%\"}": `t:2: #jinja2: the option "block_start_string" is not supported`,
		`#jinja2: {"trim_blocks": 1}`:                        "t:1: #jinja2: trim_blocks must be true or false",
		`#jinja2: {trim_blocks: True}`:                       "t:1: #jinja2: the options are not a JSON object",
		"#jinja2: {}\n\n{{ missing }}":                       "t:3: ",
	} {
		_, err := renderText(t, renderers.New(renderers.Options{}), "", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestWithDefault(t *testing.T) {
	r, src := renderers.New(renderers.Options{}), renderers.Source{Name: "t", Text: "[{{ 1 }}]"}
	for renderer, want := range map[*renderers.Renderer]string{r: `[1]`, r.WithDefault("jinja"): `"[1]"`} {
		doc, err := renderer.Data(t.Context(), src, renderers.Scope{})
		require.NoError(t, err)
		assert.Equal(t, want, string(value.JSON(doc.Value)))
	}
}
