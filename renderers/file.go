package renderers

import (
	"cmp"
	"fmt"
	"strings"
)

// byShebang in place of an engine lets the file choose its pipeline.
const byShebang = ""

// fileKey is all but the text that decides how a file compiles.
type fileKey struct {
	name, path, engine, fallback string
	space                        Whitespace
}

// file is a compiled source.
type file struct {
	Source        // cleaned
	saved  string // the text before cleaning
	pipeline
	space    Whitespace // after the file's own #jinja2: line
	template template   // nil without an engine
}

// compile returns src compiled for an engine, from the cache if its text is unchanged.
func (r *Renderer) compile(src Source, engine string, space Whitespace) (*file, error) {
	key := fileKey{src.Name, src.Path, engine, r.options.Default, space}
	if f, ok := r.templates.Get(key); ok && f.saved == src.Text {
		return f, nil
	}
	clean, err := src.cleaned()
	if err != nil {
		return nil, err
	}
	f := &file{Source: clean, saved: src.Text, pipeline: pipeline{engine: engine}, space: space}
	if engine == byShebang {
		if f.pipeline, err = r.pipelineOf(clean); err != nil {
			return nil, err
		}
	}
	if err := f.parseTemplate(); err != nil {
		return nil, err
	}
	r.templates.Put(key, f, f.size())
	return f, nil
}

// size estimates the memory that the file holds, most of it in its syntax tree.
func (f *file) size() int {
	const perTag = 2048
	tags := strings.Count(f.Text, "{{") + strings.Count(f.Text, "{%")
	return len(f.saved) + 2*len(f.Text) + perTag*(1+tags)
}

func (r *Renderer) pipelineOf(src Source) (pipeline, error) {
	names, own := shebang(src.Text)
	if !own {
		names = cmp.Or(r.options.Default, usualPipeline)
	}
	p, err := parsePipeline(names)
	switch {
	case err == nil:
		return p, nil
	case own:
		return p, src.errorAt(1, err)
	}
	return p, src.errorAt(0, fmt.Errorf("the default renderer: %w", err))
}
