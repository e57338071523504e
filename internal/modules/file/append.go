package file

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/modules/file/diff"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// snippetArgs name templates whose text goes into part of a file.
type snippetArgs struct {
	Sources      []value.String `arg:"sources|source" help:"templates whose text is added, all of them"`
	SourceHashes []value.String `arg:"source_hashes|source_hash" help:"their hashes"`
	Template     string         `arg:"template" default:"jinja" help:"jinja or pongo2"`
	templateArgs
}

func (f *family) snippets(ctx context.Context, s step, a snippetArgs) ([]value.String, error) {
	texts := make([]value.String, len(a.Sources))
	for i, address := range a.Sources {
		from := sourceArgs{Source: address, SkipVerify: true, VerifySSL: true}
		if i < len(a.SourceHashes) {
			from.SourceHash = a.SourceHashes[i]
		}
		picked, err := f.pick(ctx, s, from)
		if err != nil {
			return nil, err
		}
		c, err := f.fetch(ctx, s, from, picked, cmp.Or(a.Template, "jinja"), a.vars())
		if err != nil {
			return nil, err
		}
		texts[i] = c.text
	}
	return texts, nil
}

type additionArgs struct {
	stateArgs
	Text     value.Value `arg:"text" help:"the text, or a list of texts; each is added unless the file has it"`
	Makedirs bool        `arg:"makedirs" help:"create missing parent folders"`
	snippetArgs
}

// add creates the file if need be, and lets change add the chunks of text to it.
func (f *family) add(ctx context.Context, s step, a additionArgs, show func(string, value.String) value.String, change func(text string, chunks []value.String) value.String) (orchestrate.Result, error) {
	if (a.Text == nil) == (len(a.Sources) == 0) {
		return orchestrate.Result{}, errors.New("give one of text and source")
	}
	chunks, err := f.snippets(ctx, s, a.snippetArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if a.Text != nil {
		chunks = textsOf(a.Text)
	}
	info, err := look(s.path, true)
	if err == nil && info == nil {
		if s.Test {
			return s.changed("created", field("new", s.path)), nil
		}
		_, err = touchArgs{Makedirs: a.Makedirs}.run(s)
	}
	if err != nil {
		return orchestrate.Result{}, err
	}
	r, err := f.apply(s, edit{inPlace: true, change: func(text string) (value.String, error) { return change(text, chunks), nil }})
	if err != nil || !r.changed() {
		return s.updated(nil), err
	}
	if len(chunks) > 1 {
		// A secret chunk that the file had already would show in the lines around the new ones.
		r.after = r.after.Marked(value.Concat(chunks...).Marks() & value.Secret)
	}
	return s.edited(r, show(r.before, r.after)), nil
}

type appendArgs struct {
	additionArgs
	IgnoreWhitespace bool `arg:"ignore_whitespace" default:"true" help:"count lines that differ only in spacing as the same"`
}

func (f *family) appendState(ctx context.Context, s step, a appendArgs) (orchestrate.Result, error) {
	has := strings.Contains
	if a.IgnoreWhitespace {
		has = hasLines
	}
	return f.add(ctx, s, a.additionArgs, diff.Spaced, func(text string, chunks []value.String) value.String {
		return appendLines(text, lacking(text, chunks, has))
	})
}

type prependArgs struct {
	additionArgs
	Header bool `arg:"header" help:"add the text unless the file starts with it"`
}

func (f *family) prependState(ctx context.Context, s step, a prependArgs) (orchestrate.Result, error) {
	return f.add(ctx, s, a.additionArgs, diff.Unified, func(text string, chunks []value.String) value.String {
		if !a.Header {
			return value.Concat(lacking(text, chunks, hasLines), value.Str(text))
		}
		if header := joinParts(chunks); !strings.HasPrefix(text+"\n", header.Text()) {
			return value.Concat(header, value.Str(text))
		}
		return value.Str(text)
	})
}

// lacking joins the chunks that text does not have.
func lacking(text string, chunks []value.String, has func(text, chunk string) bool) value.String {
	return joinParts(slices.DeleteFunc(slices.Clone(chunks), func(chunk value.String) bool {
		return has(text, strings.TrimSuffix(strings.ReplaceAll(chunk.Text(), "\r\n", "\n"), "\n"))
	}))
}

// hasLines reports whether some whole lines of text are the words of chunk, however spaced.
func hasLines(text, chunk string) bool {
	words := strings.Fields(chunk)
	start := 0
	for line := range strings.Lines(text) {
		if blank := strings.TrimSpace(line) == ""; blank == (len(words) == 0) && startsWithWords(text[start:], words) {
			return true
		}
		start += len(line)
	}
	return false
}

func startsWithWords(text string, words []string) bool {
	for _, word := range words {
		var ok bool
		if text, ok = strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), word); !ok {
			return false
		}
	}
	rest, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(rest) == ""
}
