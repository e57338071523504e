package config

import (
	"errors"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Rendering holds the settings that change what a template means.
type Rendering struct {
	Renderer     string    `setting:"renderer" default:"jinja|yaml" help:"The pipeline for a file without a #! line."`
	JinjaSLSEnv  value.Map `setting:"jinja_sls_env" help:"Jinja's trim_blocks and lstrip_blocks for state and pillar files. Its other options must keep their defaults."`
	JinjaEnv     value.Map `setting:"jinja_env" help:"The same for every other template."`
	TrimBlocks   bool      `setting:"jinja_trim_blocks" help:"Turn trim_blocks on in both."`
	LstripBlocks bool      `setting:"jinja_lstrip_blocks" help:"Turn lstrip_blocks on in both."`
}

// RenderOptions returns the settings as a renderer takes them.
func (r Rendering) RenderOptions() renderers.Options {
	sls, _ := r.whitespace(r.JinjaSLSEnv) // the loader has reported any fault
	other, _ := r.whitespace(r.JinjaEnv)
	return renderers.Options{Default: r.Renderer, SLS: sls, Other: other}
}

func (l *loader) checkRendering() {
	r := l.common.Rendering
	l.faultAt("renderer", r.RenderOptions().Check())
	_, err := r.whitespace(r.JinjaSLSEnv)
	l.faultAt("jinja_sls_env", err)
	_, err = r.whitespace(r.JinjaEnv)
	l.faultAt("jinja_env", err)
	if value.Truth(l.merged.Get("allow_undefined")) {
		cause := errors.New("not supported, as natron's Jinja is always strict; use `| default` or `is defined`")
		l.faultAt("allow_undefined", &Lack{Group: "Renderers", Name: "allow_undefined", Err: cause})
	}
}

// whitespace reads the options of one Jinja environment.
func (r Rendering) whitespace(env value.Map) (w renderers.Whitespace, err error) {
	for key, v := range env.All() {
		name := pyfmt.Str(key).Text()
		switch {
		case v == nil || isJinjaDefault(name, v):
		case name == "trim_blocks":
			w.TrimBlocks, err = coerce.Bool(v)
		case name == "lstrip_blocks":
			w.LstripBlocks, err = coerce.Bool(v)
		default:
			err = &Lack{Group: "Renderers", Name: "Jinja's option " + name, Err: errors.New("not supported; natron has trim_blocks and lstrip_blocks")}
		}
		if err != nil {
			return w, fmt.Errorf("%s: %w", name, err)
		}
	}
	w.TrimBlocks = w.TrimBlocks || r.TrimBlocks
	w.LstripBlocks = w.LstripBlocks || r.LstripBlocks
	return w, nil
}

// isJinjaDefault reports whether an option changes nothing, as those in Salt's sample file do.
func isJinjaDefault(name string, v value.Value) bool {
	switch text := pyfmt.Str(v).Text(); name + " " + text {
	case "block_start_string {%", "block_end_string %}", "variable_start_string {{", "variable_end_string }}",
		"comment_start_string {#", "comment_end_string #}", "keep_trailing_newline False",
		"newline_sequence \n", `newline_sequence \n`:
		return true
	}
	return false
}
