package renderers

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/suggest"
)

const (
	jinjaEngine = "jinja"
	pongoEngine = "pongo2"
	yamlFormat  = "yaml"
	jsonFormat  = "json"
	gpgStage    = "gpg"

	usualPipeline = "jinja|yaml"
)

// pipeline is a template engine, then a data format, then gpg. Any may be missing.
type pipeline struct {
	engine, format string
	gpg            bool
}

func isEngine(name string) bool { return name == jinjaEngine || name == pongoEngine }

func isFormat(name string) bool { return name == yamlFormat || name == jsonFormat }

// shebang returns the pipeline that the first line of text names, if it does.
// A line such as #!/bin/sh names none.
func shebang(text string) (string, bool) {
	line, _, _ := strings.Cut(text, "\n")
	names, ok := strings.CutPrefix(line, "#!")
	return names, ok && !strings.HasPrefix(names, "/")
}

// parsePipeline reads "jinja|yaml", or Salt's older "yaml_jinja".
func parsePipeline(names string) (pipeline, error) {
	names = strings.TrimSpace(names)
	if format, engine, ok := strings.Cut(names, "_"); ok && isFormat(format) {
		names = engine + "|" + format
	}
	var p pipeline
	ordered := true
	for name := range strings.SplitSeq(names, "|") {
		switch name = strings.TrimSpace(name); {
		case isEngine(name):
			ordered = ordered && p == pipeline{}
			p.engine = name
		case isFormat(name):
			ordered = ordered && p.format == "" && !p.gpg
			p.format = name
		case name == gpgStage:
			p.gpg = true
		default:
			return pipeline{}, unknownRenderer(name)
		}
	}
	if !ordered {
		return pipeline{}, fmt.Errorf("the pipeline %q must be at most one template engine, then at most one data format, then gpg", names)
	}
	return p, nil
}

func unknownRenderer(stage string) error {
	const choices = "natron has jinja, pongo2, yaml, json and gpg"
	name, arguments, _ := strings.Cut(stage, " ")
	switch name {
	case jinjaEngine, pongoEngine, yamlFormat, jsonFormat, gpgStage:
		return fmt.Errorf("the %s renderer takes no arguments, and was given %q; put | between renderers", name, arguments)
	case "py", "pydsl", "pyobjects":
		return fmt.Errorf("the %s renderer is not supported, as natron runs no Python; %s", name, choices)
	case "aws_kms", "cheetah", "dson", "genshi", "hjson", "json5", "mako", "msgpack", "nacl", "pass",
		"stateconf", "toml", "wempy", "yamlex":
		return fmt.Errorf("the %s renderer is not supported; %s", name, choices)
	}
	hint := suggest.Hint(name, []string{jinjaEngine, pongoEngine, yamlFormat, jsonFormat})
	return fmt.Errorf("unknown renderer %q; %s%s", name, choices, hint)
}

func unknownEngine(name string) error {
	hint := suggest.Hint(name, []string{jinjaEngine, pongoEngine})
	return fmt.Errorf("the template engine %q is not supported; natron has jinja and pongo2%s", name, hint)
}
