package file

import (
	"context"
	"errors"
	"strings"

	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type flagArgs struct {
	Flags   []string    `arg:"flags" default:"MULTILINE" help:"Python's flags, as names or a number"`
	Bufsize value.Value `arg:"bufsize" help:"has no effect: the whole file is searched"`
}

func (a flagArgs) compile(pattern value.String, more pyre.Flags) (*pyre.Pattern, error) {
	flags, err := pyre.ParseFlags(a.Flags)
	if err != nil {
		return nil, err
	}
	return pyre.Compile(pattern, flags|more)
}

// mentionsCR reports whether a pattern is about line endings, and so must see the real ones.
func mentionsCR(pattern value.String) bool {
	return strings.Contains(pattern.Text(), `\r`) || strings.Contains(pattern.Text(), "\r")
}

// fallbackArgs say where text goes if there is nothing to replace.
type fallbackArgs struct {
	AppendIfNotFound  bool `arg:"append_if_not_found" help:"add the text at the end if there is nothing to replace"`
	PrependIfNotFound bool `arg:"prepend_if_not_found" help:"add it at the start"`
}

// substitutionArgs are shared by the state and the module file.replace.
type substitutionArgs struct {
	Pattern value.String `arg:"pattern,required" help:"a regular expression in Python's syntax"`
	Repl    value.String `arg:"repl,required" help:"the replacement, in which \\1 and \\g<name> are groups"`
	Count   int          `arg:"count" help:"how many matches to replace; by default all"`
	flagArgs
	fallbackArgs
	NotFoundContent *value.String `arg:"not_found_content" help:"the text to add; by default repl"`
	backupArgs
	ShowChanges      bool `arg:"show_changes" default:"true" help:"report a diff"`
	IgnoreIfMissing  bool `arg:"ignore_if_missing" help:"do nothing if the file does not exist"`
	BackslashLiteral bool `arg:"backslash_literal" help:"take backslashes in repl as they are"`
}

type replaceArgs struct {
	stateArgs
	substitutionArgs
}

func (f *family) replace(_ context.Context, s step, a replaceArgs) (orchestrate.Result, error) {
	r, err := f.substitute(s, a.substitutionArgs)
	return s.edited(r, r.shown(a.ShowChanges)), err
}

func (f *family) substitute(s step, a substitutionArgs) (revision, error) {
	if a.AppendIfNotFound && a.PrependIfNotFound {
		return revision{}, errors.New("give only one of append_if_not_found and prepend_if_not_found")
	}
	re, err := a.compile(a.Pattern, 0)
	if err != nil {
		return revision{}, err
	}
	with := pyre.Literal(a.Repl)
	if !a.BackslashLiteral {
		if with, err = re.Template(a.Repl); err != nil {
			return revision{}, err
		}
	}
	r, err := f.apply(s, edit{backupArgs: a.backupArgs, raw: mentionsCR(a.Pattern), change: func(text string) (value.String, error) {
		replaced, n, err := re.Replace(text, with, a.Count, source.MaxText)
		if err != nil || n > 0 {
			return replaced, err
		}
		return a.fallBack(text), nil
	}})
	if a.IgnoreIfMissing && isMissing(err) {
		return revision{}, nil
	}
	return r, err
}

func (a substitutionArgs) fallBack(text string) value.String {
	line := a.Repl
	if a.NotFoundContent != nil {
		line = *a.NotFoundContent
	}
	present := strings.Contains("\n"+strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n"+strings.TrimSuffix(line.Text(), "\n")+"\n")
	line = value.Concat(line, value.Str("\n"))
	switch {
	case a.AppendIfNotFound && !present:
		return appendLines(text, line)
	case a.PrependIfNotFound && !present:
		return value.Concat(line, value.Str(text))
	}
	return value.Str(text)
}
