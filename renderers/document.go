package renderers

import (
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// Document is a rendered file.
type Document struct {
	Value value.Value
	// Text is what the data format read: the template's output.
	Text value.String

	render  *render
	parsed  *saltyaml.Document // nil if there was nothing to parse
	skipped int                // bytes of Text before what was parsed
}

// Origin returns the file and line that wrote the key or list item that path
// leads to. That may be a file that the template included or imported. The path
// is map keys and list indexes, and is followed as far as it exists.
func (d *Document) Origin(path ...value.Value) (file string, line int) {
	switch {
	case d.render == nil:
		return "", 0
	case d.parsed == nil:
		return d.render.file.path(), 1
	}
	return d.originAt(d.parsed.Offset(path...))
}

// originAt is given an offset in what was parsed.
func (d *Document) originAt(offset int) (file string, line int) {
	return d.render.origin.Origin(max(min(d.skipped+offset, d.Text.Len()-1), 0))
}
