package file

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/diff"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const bom = "\uFEFF"

func readText(path string) (string, error) {
	f, err := source.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := source.ReadText(f)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// style is how a file was saved. Edits see the text without it.
type style struct{ bom, crlf bool }

func styleOf(text string) style {
	lines := strings.Count(text, "\n")
	return style{strings.HasPrefix(text, bom), lines > 0 && strings.Count(text, "\r\n") == lines}
}

func (s style) strip(text string) string {
	if s.bom {
		text = text[len(bom):]
	}
	if s.crlf {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return text
}

func (s style) restore(text value.String) value.String {
	var b value.StringBuilder
	if s.bom {
		b.AddText(bom, 0)
	}
	endings := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
	for stretch, m := range text.Stretches() {
		if s.crlf {
			stretch = endings.Replace(stretch)
		}
		b.AddText(stretch, m)
	}
	return b.Build()
}

// appendLines puts lines, which end in a newline, on lines of their own after text.
func appendLines(text string, lines value.String) value.String {
	if text != "" && !strings.HasSuffix(text, "\n") && lines.Len() > 0 {
		text += "\n"
	}
	return value.Concat(value.Str(text), lines)
}

type backupArgs struct {
	Backup value.Value `arg:"backup" default:".bak" help:"the ending for a copy of the old file, or False for none"`
}

// edit changes part of a text file.
type edit struct {
	backupArgs
	change func(text string) (value.String, error)
	// raw shows change the file's own line endings.
	raw bool
	// inPlace adds to the end of the file itself, which others may be appending to.
	inPlace bool
}

// revision is a file's content before and after an edit.
type revision struct {
	before string
	after  value.String
}

func (r revision) changed() bool { return r.before != r.after.Text() }

// shown is what Salt reports of an edit: the diff, or only whether there is one.
func (r revision) shown(showChanges bool) value.Value {
	switch {
	case !showChanges:
		return value.Bool(r.changed())
	case !r.changed():
		return value.Str("")
	}
	return diff.Unified(r.before, r.after)
}

// edited is the result of a state that made an edit, which it shows as given.
func (s step) edited(r revision, shown value.Value) orchestrate.Result {
	if !r.changed() {
		return s.updated(nil)
	}
	return s.changed("edited", value.F("diff", shown))
}

// apply makes the edit, or in test mode only works it out.
func (f *family) apply(s step, e edit) (r revision, err error) {
	path, err := resolve(s.path)
	if err != nil {
		return r, err
	}
	defer f.writes.lock(path)()
	if r.before, err = readText(path); err != nil {
		return r, err
	}
	if !diff.IsText(r.before) {
		return revision{}, fmt.Errorf("%s is a binary file", s.path)
	}
	saved := styleOf(r.before)
	saved.crlf = saved.crlf && !e.raw
	after, err := e.change(saved.strip(r.before))
	if err != nil {
		return revision{}, err
	}
	if r.after = saved.restore(after); !r.changed() || s.Test {
		return r, nil
	}
	if err := e.save(path, r); err != nil {
		return revision{}, err
	}
	return r, nil
}

func (e edit) save(path string, r revision) error {
	if added, ok := strings.CutPrefix(r.after.Text(), r.before); ok && e.inPlace {
		return writeInPlace(path, os.O_APPEND, added)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if value.Truth(e.Backup) {
		backup, err := guard.Path(value.Concat(value.Str(path), pyfmt.Str(e.Backup)))
		if err != nil {
			return err
		}
		if err := (content{text: value.Str(r.before)}).put(backup, permsOf(info)); err != nil {
			return err
		}
	}
	return content{text: r.after}.put(path, permsOf(info))
}

// writeInPlace makes a single write, which no other appender's can split.
func writeInPlace(path string, flags int, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if info, statErr := f.Stat(); err == nil && statErr == nil && info.Mode().IsRegular() && flags&os.O_APPEND != 0 {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
