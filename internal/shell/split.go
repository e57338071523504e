package shell

import (
	"errors"
	"strings"

	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// Split cuts a command into words at white space, with quotes and backslashes
// but no expansions, as Python's shlex does. Outside and secret text is never
// split, and its quotes are only characters.
func Split(command value.String) ([]value.String, error) {
	var s splitter
	for text, m := range pieces(command) {
		if m&held != 0 {
			s.hole(hole{text, m})
			continue
		}
		for i := range len(text) {
			s.char(text[i : i+1])
		}
	}
	switch {
	case s.quoting != bare:
		return nil, errors.New("the command has a quote that is not closed")
	case s.escaped:
		return nil, errors.New("the command ends with a backslash")
	}
	s.endWord()
	return s.words, nil
}

type splitter struct {
	words   []value.String
	word    *value.StringBuilder // nil between words
	quoting quoting
	escaped bool
}

func (s *splitter) add(text string, m value.Mark) {
	if s.word == nil {
		s.word = &value.StringBuilder{}
	}
	s.word.AddText(text, m)
}

func (s *splitter) endWord() {
	if s.word != nil {
		s.words, s.word = append(s.words, s.word.Build()), nil
	}
}

func (s *splitter) hole(h hole) {
	if s.escaped && s.quoting == double {
		s.add(`\`, 0)
	}
	s.escaped = false
	text := h.unspelt(s.quoting)
	if text != h.text {
		h.mark &^= spelling.All
	}
	s.add(text, h.mark)
}

func (s *splitter) char(c string) {
	switch {
	case s.escaped:
		if s.quoting == double && c != `"` && c != `\` {
			s.add(`\`, 0)
		}
		s.add(c, 0)
		s.escaped = false
	case c == `\` && s.quoting != single:
		s.escaped = true
	case c == `'` && s.quoting != double:
		s.toggle(single)
	case c == `"` && s.quoting != single:
		s.toggle(double)
	case s.quoting == bare && strings.ContainsAny(c, " \t\r\n"):
		s.endWord()
	default:
		s.add(c, 0)
	}
}

func (s *splitter) toggle(q quoting) {
	s.add("", 0) // "" is a word
	if s.quoting == q {
		q = bare
	}
	s.quoting = q
}
