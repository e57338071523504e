package file

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type uncommentArgs struct {
	stateArgs
	Regex value.String `arg:"regex,required" help:"a regular expression that matches the start of the lines, without the comment sign"`
	Char  string       `arg:"char" default:"#" help:"the comment sign"`
	backupArgs
}

type commentArgs struct {
	uncommentArgs
	IgnoreMissing bool `arg:"ignore_missing" help:"succeed even if no line matches"`
}

var errNoLine = errors.New("no line matches")

func (f *family) comment(_ context.Context, s step, a commentArgs) (orchestrate.Result, error) {
	result, err := f.toggle(s, a.uncommentArgs, func(re *pyre.Pattern, line string) (string, bool, error) {
		if body, commented := strings.CutPrefix(trimIndent(line), a.Char); commented {
			found, err := matchesIndented(re, body)
			return line, found, err
		}
		found, err := re.Match(line)
		return a.Char + line, found, err
	})
	if a.IgnoreMissing && errors.Is(err, errNoLine) {
		return s.updated(nil), nil
	}
	return result, err
}

func (f *family) uncomment(_ context.Context, s step, a uncommentArgs) (orchestrate.Result, error) {
	return f.toggle(s, a, func(re *pyre.Pattern, line string) (string, bool, error) {
		line = strings.TrimPrefix(line, a.Char)
		found, err := matchesIndented(re, line)
		return line, found, err
	})
}

func trimIndent(line string) string { return strings.TrimLeft(line, " \t") }

// matchesIndented tries a line both with and without its indentation.
func matchesIndented(re *pyre.Pattern, line string) (bool, error) {
	if found, err := re.Match(line); found || err != nil {
		return found, err
	}
	return re.Match(trimIndent(line))
}

// toggle rewrites the lines for which settle, which returns a line as it should
// be, reports a match. There must be one.
func (f *family) toggle(s step, a uncommentArgs, settle func(re *pyre.Pattern, line string) (string, bool, error)) (orchestrate.Result, error) {
	re, err := pyre.Compile(a.Regex, 0)
	if err != nil {
		return orchestrate.Result{}, err
	}
	r, err := f.apply(s, edit{backupArgs: a.backupArgs, change: func(text string) (value.String, error) {
		var b strings.Builder
		outcome := fmt.Errorf("%s: %w `%s`", s.path, errNoLine, a.Regex)
		for line := range strings.Lines(text) {
			settled, found, err := settle(re, line)
			if err != nil {
				return value.String{}, err
			}
			if found {
				line, outcome = settled, nil
			}
			b.WriteString(line)
		}
		return value.Str(b.String()), outcome
	}})
	if s.Test && r.changed() {
		return s.changed("edited", field(s.path, "updated")), err
	}
	return s.edited(r, r.shown(true)), err
}
