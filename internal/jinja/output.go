package jinja

import (
	"sort"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

// place is a line of a template.
type place struct {
	template *Template
	line     int
}

// span says what made the output from an offset on.
type span struct {
	template     *Template
	line, offset int32
	literal      bool // so its lines are the template's own
}

const spanSize = 24

// Output is rendered text that knows where it came from.
type Output struct {
	Text  value.String
	spans []span
}

// Origin returns the line of a template that made the byte at offset. For the
// text of a macro or a variable, that is the line that printed it.
func (o *Output) Origin(offset int) (path string, line int) {
	p := o.origin(offset)
	return p.template.path, p.line
}

func (o *Output) origin(offset int) place {
	offset = min(max(offset, 0), o.Text.Len())
	s := o.spans[sort.Search(len(o.spans), func(i int) bool { return int(o.spans[i].offset) > offset })-1]
	p := place{s.template, int(s.line)}
	if s.literal {
		p.line += strings.Count(o.Text.Text()[s.offset:offset], "\n")
	}
	return p
}

// sink collects what a template prints.
type sink struct {
	Output
	text py.Builder
	// muted is set from an extends tag on: the rest of that template only defines things.
	muted bool
}

// newSink returns a sink, which keeps spans only if they are wanted.
func (r *renderer) newSink(traced bool) *sink {
	s := &sink{text: r.Builder()}
	if traced {
		s.spans = append(make([]span, 0, 12), span{template: r.template, line: int32(r.line)})
	}
	return s
}

func (s *sink) output() *Output {
	s.Text = s.text.Build()
	return &s.Output
}

// write prints text that the current line made.
func (r *renderer) write(text value.String, literal bool) {
	if r.out.muted {
		return
	}
	if r.out.spans != nil && text.Len() > 0 {
		r.Alloc(2 * spanSize)
		r.out.spans = append(r.out.spans, span{r.template, int32(r.line), int32(r.out.text.Len()), literal})
	}
	r.out.text.Add(text)
}

// capture returns what run prints.
func (r *renderer) capture(traced bool, run func()) *Output {
	r.Step(4)
	outer, inner := r.out, r.newSink(traced)
	r.out = inner
	run()
	r.out = outer
	return inner.output()
}

// captureText returns what run prints, as a value.
func (r *renderer) captureText(run func()) py.Value {
	text := r.capture(false, run).Text
	if r.autoescape {
		return py.Markup{String: text}
	}
	return text
}
