// Package renderers turns a file and a context into a value, as Salt's renderers do.
//
// A file's first line, such as #!jinja|yaml, names its pipeline: a template
// engine (jinja or pongo2), then a data format (yaml or json), then gpg. Whichever
// they are, outside and secret text that a template prints is only ever a scalar or
// part of one, and every error points at a line that the user wrote.
package renderers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// The memory, in bytes, that each of a Renderer's caches may hold.
const (
	templateCacheSize = 64 << 20
	skeletonCacheSize = 16 << 20
)

// Options configure a [Renderer].
type Options struct {
	// Default is the pipeline of a file without a shebang. It defaults to "jinja|yaml".
	Default string
	// SLS is Salt's jinja_sls_env: it serves [Renderer.Data] when the variable sls
	// holds a name. Other is its jinja_env, and serves every other render.
	SLS, Other Whitespace
}

// Check reports a default pipeline that no file could be rendered with.
func (o Options) Check() error {
	_, err := parsePipeline(cmp.Or(o.Default, usualPipeline))
	return err
}

// Renderer renders files, and remembers what it compiled. It is safe for
// concurrent use.
type Renderer struct {
	options      Options
	templates    *cache[fileKey, *file]
	yamls, jsons *cache[string, *saltyaml.Skeleton]
}

// New returns a Renderer with empty caches.
func New(o Options) *Renderer {
	return &Renderer{
		options:   o,
		templates: newCache[fileKey, *file](templateCacheSize),
		yamls:     newCache[string, *saltyaml.Skeleton](skeletonCacheSize),
		jsons:     newCache[string, *saltyaml.Skeleton](skeletonCacheSize),
	}
}

// WithDefault returns a Renderer that differs from r only in its default
// pipeline. They share their caches.
func (r *Renderer) WithDefault(pipeline string) *Renderer {
	other := *r
	other.options.Default = pipeline
	return &other
}

// Data renders src through its pipeline. An empty result is an empty map, and a
// pipeline without a data format gives a string. The error is an [*Error].
func (r *Renderer) Data(ctx context.Context, src Source, s Scope) (*Document, error) {
	run, err := r.render(ctx, src, byShebang, s)
	if err != nil {
		return nil, err
	}
	doc := &Document{Value: run.text, Text: run.text, render: run}
	if err := r.parse(doc, run.file.format); err != nil {
		offset := 0
		if e, ok := errors.AsType[*saltyaml.Error](err); ok {
			offset, err = e.Offset, errors.New(e.Cause)
		}
		path, line := doc.originAt(offset)
		return nil, run.errorAt(path, line, err)
	}
	if err := run.decrypt(ctx, doc, s); err != nil {
		return nil, err
	}
	return doc, nil
}

// Text renders src with a template engine, "jinja" or "pongo2", whatever its
// first line says. The error is an [*Error].
func (r *Renderer) Text(ctx context.Context, engine string, src Source, s Scope) (value.String, error) {
	if !isEngine(engine) {
		return value.String{}, &Error{File: src.path(), Err: unknownEngine(engine)}
	}
	run, err := r.render(ctx, src, engine, s)
	if err != nil {
		return value.String{}, err
	}
	return run.text, nil
}

// parse sets the document's value from its text.
func (r *Renderer) parse(doc *Document, format string) (err error) {
	if format == "" {
		return nil
	}
	doc.Value = value.Map{}
	text := doc.Text
	if format == yamlFormat {
		if !strings.HasSuffix(text.Text(), "\n") {
			text = value.Concat(text, value.Str("\n")) // or a final block scalar would lose its own
		}
		if doc.parsed, err = saltyaml.ParseYAML(text, r.yamls); err == nil && value.Truth(doc.parsed.Value) {
			doc.Value = doc.parsed.Value
		}
		return err
	}
	doc.skipped = shebangLength(text)
	text = text.Slice(doc.skipped, text.Len())
	if text.Marks() == 0 && strings.TrimSpace(text.Text()) == "" {
		return nil
	}
	if doc.parsed, err = saltyaml.ParseJSON(text, r.jsons); err == nil {
		doc.Value = doc.parsed.Value
	}
	return err
}

// shebangLength measures the author's first line, if that is a shebang.
func shebangLength(text value.String) int {
	for first, marks := range text.Stretches() {
		if marks == 0 && strings.HasPrefix(first, "#!") {
			line, _, _ := strings.Cut(first, "\n")
			return len(line)
		}
		break
	}
	return 0
}
