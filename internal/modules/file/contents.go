package file

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

type contentsArgs struct {
	Contents          value.Value    `arg:"contents" help:"the content: text, or a list of lines"`
	ContentsPillar    []value.String `arg:"contents_pillar" help:"pillar keys that hold the content"`
	ContentsGrains    []value.String `arg:"contents_grains" help:"grains that hold the content"`
	ContentsDelimiter string         `arg:"contents_delimiter" default:":" help:"what separates the parts of those keys"`
	ContentsNewline   bool           `arg:"contents_newline" default:"true" help:"end the content with a newline"`
	AllowEmpty        bool           `arg:"allow_empty" default:"true" help:"accept empty content"`
}

// ways returns in how many ways the content is given.
func (a contentsArgs) ways() int {
	return count(a.Contents != nil, a.ContentsPillar != nil, a.ContentsGrains != nil)
}

func count(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

func (a contentsArgs) contents(ctx context.Context, s step, engine string, vars value.Map) (value.String, error) {
	parts, err := a.parts(s)
	if err != nil {
		return value.String{}, err
	}
	text := joinParts(parts)
	if text.Len() == 0 && !a.AllowEmpty {
		return value.String{}, errors.New("the content is empty, and allow_empty is off")
	}
	if !a.ContentsNewline && utf8.ValidString(text.Text()) {
		text = trimRight(text, "\n")
	}
	if engine == "" {
		return text, nil
	}
	if err := guard.Template(text); err != nil {
		return value.String{}, err
	}
	rendered, err := s.Host.Renderer.Text(ctx, engine, renderers.Source{Name: "contents", Text: text.Text()}, s.Scope(vars))
	// A template's source has no marks, so a secret in it is traced no further than this.
	secret := text.Marks() & value.Secret
	if err != nil && secret != 0 {
		return value.String{}, errors.New("the contents do not render; they hold a secret, so the place is not shown")
	}
	return rendered.Marked(secret), err
}

func (a contentsArgs) parts(s step) ([]value.String, error) {
	keys, data, what := a.ContentsPillar, s.Pillar, "pillar"
	if a.ContentsGrains != nil {
		keys, data, what = a.ContentsGrains, s.Grains, "grain"
	}
	if keys == nil {
		return textsOf(a.Contents), nil
	}
	var parts []value.String
	for _, key := range keys {
		v, ok, err := traverse.Lookup(data, key, a.ContentsDelimiter)
		if err != nil {
			return nil, err
		}
		if !ok {
			return nil, fmt.Errorf("there is no %s %q", what, key)
		}
		parts = append(parts, textsOf(v)...)
	}
	return parts, nil
}

// textsOf spells each item of a list, or a single value, as Python does.
func textsOf(v value.Value) []value.String {
	list, ok := v.(value.List)
	if !ok {
		return []value.String{pyfmt.Str(v)}
	}
	texts := make([]value.String, list.Len())
	for i, item := range list.All() {
		texts[i] = pyfmt.Str(item)
	}
	return texts
}

// joinParts ends each part with a newline, and turns the author's CRLF into LF.
// Binary data, and the bytes of outside text, stay as they are.
func joinParts(parts []value.String) value.String {
	var b value.StringBuilder
	for _, part := range parts {
		if !utf8.ValidString(part.Text()) {
			b.Add(part)
			continue
		}
		for text, m := range part.Stretches() {
			if m&value.Outside == 0 {
				text = strings.ReplaceAll(text, "\r\n", "\n")
			}
			b.AddText(text, m)
		}
		if part.Len() > 0 && !strings.HasSuffix(part.Text(), "\n") {
			b.AddText("\n", 0)
		}
	}
	return b.Build()
}
