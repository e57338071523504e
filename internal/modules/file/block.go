package file

import (
	"context"
	"errors"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type blockArgs struct {
	stateArgs
	MarkerStart value.String `arg:"marker_start" default:"#-- start managed zone --" help:"text in the line before the block"`
	MarkerEnd   value.String `arg:"marker_end" default:"#-- end managed zone --" help:"the text that follows the block"`
	Content     value.String `arg:"content" help:"what the block holds, before any sources"`
	snippetArgs
	fallbackArgs
	InsertBeforeMatch value.String `arg:"insert_before_match" help:"add the block before the first line that matches this regular expression"`
	InsertAfterMatch  value.String `arg:"insert_after_match" help:"add it after that line"`
	AppendNewline     *bool        `arg:"append_newline" help:"put a newline after the content; by default if it has none"`
	backupArgs
	ShowChanges bool `arg:"show_changes" default:"true" help:"report a diff"`
}

func (a blockArgs) validate() error {
	if count(a.AppendIfNotFound, a.PrependIfNotFound, a.InsertBeforeMatch.Len() > 0, a.InsertAfterMatch.Len() > 0) > 1 {
		return errors.New("give only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match")
	}
	if a.MarkerStart.Len() == 0 || a.MarkerEnd.Len() == 0 {
		return errors.New("a marker is empty")
	}
	return nil
}

func (f *family) blockReplace(ctx context.Context, s step, a blockArgs) (orchestrate.Result, error) {
	if err := a.validate(); err != nil {
		return orchestrate.Result{}, err
	}
	snippets, err := f.snippets(ctx, s, a.snippetArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	body := value.Concat(a.Content, value.Concat(snippets...))
	if guard.IsOutside(body) && (strings.Contains(body.Text(), a.MarkerEnd.Text()) || strings.Contains(body.Text(), a.MarkerStart.Text())) {
		return orchestrate.Result{}, guard.Refuse(body, "would put a marker inside the block")
	}
	newline := !strings.HasSuffix(body.Text(), "\n")
	if a.AppendNewline != nil {
		newline = *a.AppendNewline
	}
	if newline {
		body = value.Concat(body, value.Str("\n"))
	}
	r, err := f.apply(s, edit{backupArgs: a.backupArgs, change: func(text string) (value.String, error) {
		if !strings.Contains(text, a.MarkerStart.Text()) {
			return a.insert(text, value.Concat(a.MarkerStart, value.Str("\n"), body, a.MarkerEnd, value.Str("\n")))
		}
		return a.refill(text, body)
	}})
	return s.edited(r, r.shown(a.ShowChanges)), err
}

// refill puts body into every block of text.
func (a blockArgs) refill(text string, body value.String) (value.String, error) {
	var b value.StringBuilder
	inBlock := false
	for line := range strings.Lines(text) {
		end := strings.Index(line, a.MarkerEnd.Text())
		switch {
		case !inBlock:
			b.AddText(line, 0)
			inBlock = strings.Contains(line, a.MarkerStart.Text())
		case end >= 0:
			b.Add(body)
			b.AddText(line[end:], 0)
			inBlock = false
		}
	}
	if inBlock {
		return value.String{}, errors.New("the block has no marker_end")
	}
	return b.Build(), nil
}

// insert adds the block to text that has none.
func (a blockArgs) insert(text string, block value.String) (value.String, error) {
	at := -1
	switch pattern := value.Concat(a.InsertBeforeMatch, a.InsertAfterMatch); {
	case a.PrependIfNotFound:
		at = 0
	case a.AppendIfNotFound:
		at = len(text)
	case pattern.Len() > 0:
		var err error
		if at, err = findLine(text, pattern, a.InsertAfterMatch.Len() > 0); err != nil {
			return value.String{}, err
		}
	}
	if at < 0 {
		return value.String{}, errors.New("the file has no marker_start, and no place to add the block was found; see append_if_not_found")
	}
	return value.Concat(appendLines(text[:at], block), value.Str(text[at:])), nil
}

// findLine returns where the first line that matches starts or ends, or -1.
func findLine(text string, pattern value.String, end bool) (int, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return 0, err
	}
	at := 0
	for line := range strings.Lines(text) {
		if found, err := re.Search(line); found || err != nil {
			if end {
				at += len(line)
			}
			return at, err
		}
		at += len(line)
	}
	return -1, nil
}
