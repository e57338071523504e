package renderers

import (
	"fmt"
	"strings"
)

// Error says why a file does not render, and where.
type Error struct {
	// File and Line are in what the user wrote, not in rendered text. Line is 0
	// if no line is to blame.
	File string
	Line int
	// Source is the text of that line, for showing below the message.
	Source string
	Err    error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// errorAt blames a line of the file.
func (s Source) errorAt(line int, err error) *Error {
	e := &Error{File: s.path(), Line: line, Err: err}
	for text := range strings.Lines(s.Text) {
		if line--; line == 0 {
			e.Source = strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\ufffd")
			break
		}
	}
	return e
}
