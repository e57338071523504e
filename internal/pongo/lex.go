package pongo

import (
	"regexp"
	"strings"
)

const blanks = " \t\r\n"

var (
	opening     = regexp.MustCompile(`\{[{%#]`)
	endComment  = regexp.MustCompile(`\{%-?\s*endcomment\s*-?%\}`)
	endVerbatim = regexp.MustCompile(`\{%-?\s*endverbatim\s*-?%\}`)

	// nextWord matches the end of a tag, a name or number, a string, or a symbol.
	nextWord = regexp.MustCompile(`^(?:-?[%}]\}|\w+|"(?:[^"\\\n]|\\["\\])*"|'(?:[^'\\\n]|\\["\\])*'` +
		`|[=!<>]=|<>|&&|\|\||[-+*/^%<>()\[\],.!|:=])`)
)

type pieceKind uint8

const (
	textPiece  pieceKind = iota
	printPiece           // {{ words }}
	tagPiece             // {% words %}
)

type piece struct {
	kind  pieceKind
	line  int
	text  string
	words []string // strings keep their quotes
}

type lexer struct {
	file   *Template
	rest   string
	line   int
	words  int
	pieces []piece
}

func (t *Template) lex(text string) ([]piece, error) {
	l := lexer{file: t, rest: text, line: 1}
	for {
		at := opening.FindStringIndex(l.rest)
		if at == nil {
			l.text(len(l.rest), false)
			return l.pieces, nil
		}
		kind, trim := l.rest[at[0]+1], strings.HasPrefix(l.rest[at[1]:], "-")
		l.text(at[0], trim && kind != '#')
		var err error
		switch kind {
		case '#':
			err = l.comment()
		case '{':
			err = l.tag(printPiece, "}}")
		default:
			err = l.tag(tagPiece, "%}")
		}
		if l.words++; err == nil && l.words > maxWords {
			err = t.errorf(l.line, "the template's tags have more than the limit of %d words", maxWords)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *lexer) skip(n int) {
	l.line += strings.Count(l.rest[:n], "\n")
	l.rest = l.rest[n:]
}

func (l *lexer) skipBlanks() { l.skip(len(l.rest) - len(strings.TrimLeft(l.rest, blanks))) }

func (l *lexer) text(n int, trim bool) {
	text := l.rest[:n]
	if trim {
		text = strings.TrimRight(text, blanks)
	}
	if text != "" {
		l.pieces = append(l.pieces, piece{line: l.line, text: text})
	}
	l.skip(n)
}

func (l *lexer) comment() error {
	end := strings.Index(l.rest[2:], "#}")
	if end < 0 {
		return l.file.errorf(l.line, "this comment has no closing #}")
	}
	l.skip(end + 4)
	return nil
}

func (l *lexer) tag(kind pieceKind, closing string) error {
	p := piece{kind: kind, line: l.line}
	l.rest = strings.TrimPrefix(l.rest[2:], "-")
	for {
		l.skipBlanks()
		word := nextWord.FindString(l.rest)
		l.skip(len(word))
		switch {
		case strings.TrimPrefix(word, "-") == closing:
			if word != closing {
				l.skipBlanks()
			}
			return l.add(p)
		case l.rest == "" || strings.HasSuffix(word, "}") || word == "" && l.line > p.line:
			return l.file.errorf(p.line, "this tag has no closing %s", closing)
		case word == "" && strings.ContainsAny(l.rest[:1], `"'`):
			return l.file.errorf(l.line, `a string must end on its line, and has only the escapes \" and \\`)
		case word == "":
			return l.file.errorf(l.line, "pongo2 has no use for %.1q in a tag", l.rest[:min(len(l.rest), 4)])
		case len(p.words) == maxTagWords:
			return l.file.errorf(p.line, "this tag has more than the limit of %d words", maxTagWords)
		}
		p.words = append(p.words, word)
		l.words++
	}
}

// add keeps a tag, unless it starts a stretch that is not template code.
func (l *lexer) add(p piece) error {
	if p.kind != tagPiece || len(p.words) != 1 || p.words[0] != "comment" && p.words[0] != "verbatim" {
		l.pieces = append(l.pieces, p)
		return nil
	}
	closing := endComment
	if p.words[0] == "verbatim" {
		closing = endVerbatim
	}
	end := closing.FindStringIndex(l.rest)
	if end == nil {
		return l.file.errorf(p.line, "this %s has no end%[1]s", p.words[0])
	}
	if closing == endVerbatim {
		l.text(end[0], false)
	} else {
		l.skip(end[0])
	}
	trim := strings.HasSuffix(l.rest[:end[1]-end[0]], "-%}")
	l.skip(end[1] - end[0])
	if trim {
		l.skipBlanks()
	}
	return nil
}
