package config

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/renderers"
)

func TestRenderOptions(t *testing.T) {
	m := master(t, `-- master --
renderer: yaml_jinja
allow_undefined: False
jinja_lstrip_blocks: True
jinja_sls_env:
  trim_blocks: True
  block_start_string: '{%'
  line_statement_prefix:
  newline_sequence: '\n'
  keep_trailing_newline: False
`)
	assert.Equal(t, renderers.Options{
		Default: "yaml_jinja",
		SLS:     renderers.Whitespace{TrimBlocks: true, LstripBlocks: true},
		Other:   renderers.Whitespace{LstripBlocks: true},
	}, m.RenderOptions())
}

func TestRenderingFaults(t *testing.T) {
	for line, want := range map[string]string{
		"renderer: jinja|yaml|nacl":                "master:2: renderer: the nacl renderer is not supported",
		"allow_undefined: True":                    "master:2: allow_undefined: not supported",
		"jinja_env: {variable_start_string: '<<'}": "master:2: jinja_env: variable_start_string: not supported",
		"jinja_sls_env: {trim_blocks: [1]}":        "master:2: jinja_sls_env: trim_blocks: got",
	} {
		_, err := LoadMaster(dirOf(t, "-- master --\nid: m\n"+line+"\n"))
		assert.ErrorContains(t, err, want)
	}
}
