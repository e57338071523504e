package renderers

import (
	"context"
	"fmt"
	"sort"
	"strings"
	"sync"

	"github.com/natron/natron/value"
)

// byShebang in place of an engine lets the file choose its pipeline.
const byShebang = ""

type fileKey struct{ name, path, engine string }

// file is a compiled source.
type file struct {
	Source        // cleaned
	saved  string // the text before cleaning
	pipeline
}

// compile returns src compiled for an engine, from the cache if its text is unchanged.
func (r *Renderer) compile(src Source, engine string) (*file, error) {
	key := fileKey{src.Name, src.Path, engine}
	if f, ok := r.templates.Get(key); ok && f.saved == src.Text {
		return f, nil
	}
	clean, err := src.cleaned()
	if err != nil {
		return nil, err
	}
	f := &file{Source: clean, saved: src.Text, pipeline: pipeline{engine: engine}}
	if engine == byShebang {
		if f.pipeline, err = r.pipelineOf(clean); err != nil {
			return nil, err
		}
	}
	const perFile, perByte = 1024, 8 // a guess at the size of a syntax tree
	r.templates.Put(key, f, perFile+perByte*len(src.Text))
	return f, nil
}

func (r *Renderer) pipelineOf(src Source) (pipeline, error) {
	names, own := shebang(src.Text)
	if !own {
		names = r.fallback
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

// output is the text that one render made.
type output struct {
	text  value.String
	files []*file // the one rendered, and then those that it loaded
	// made knows which line made each byte. It is nil if no template ran.
	made interface {
		Origin(offset int) (path string, line int)
	}

	once   sync.Once
	starts []int // of each line, if no template ran
}

// run puts f through its template engine, if it has one.
func (r *Renderer) run(_ context.Context, f *file, _ Scope) (*output, error) {
	out := &output{text: value.Str(f.Text), files: []*file{f}}
	if f.engine != "" {
		return nil, f.errorAt(0, unknownEngine(f.engine))
	}
	return out, nil
}

// origin returns the file and line that made the byte at offset.
func (o *output) origin(offset int) (path string, line int) {
	if o.made != nil && o.text.Len() > 0 {
		return o.made.Origin(min(offset, o.text.Len()-1))
	}
	o.once.Do(func() {
		at := 0
		for line := range strings.Lines(o.text.Text()) {
			o.starts = append(o.starts, at)
			at += len(line)
		}
	})
	return o.files[0].path(), max(sort.SearchInts(o.starts, offset+1), 1)
}

// errorAt blames a line of one of the files that took part.
func (o *output) errorAt(path string, line int, err error) *Error {
	for _, f := range o.files {
		if f.path() == path {
			return f.errorAt(line, err)
		}
	}
	return &Error{File: path, Line: line, Err: err}
}
