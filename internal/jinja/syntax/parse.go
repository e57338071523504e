package syntax

import (
	"fmt"
	"strings"
)

// Limits on a template's source.
const (
	MaxSource  = 64 << 20
	MaxTokens  = 2_000_000
	MaxNesting = 200
)

// Options are Jinja's settings for the white space around tags.
type Options struct {
	// TrimBlocks removes the newline after a tag.
	TrimBlocks bool
	// LstripBlocks removes the indentation before a tag.
	LstripBlocks bool
	// Omit is a line of text, with its newline, that is left out where it first
	// appears. The lines after it keep their numbers.
	Omit string
}

// Error is a mistake in a template's source.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// failf abandons the parse. Parse recovers.
func failf(line Pos, format string, args ...any) {
	panic(&Error{int(line), fmt.Sprintf(format, args...)})
}

// Clean drops a byte order mark, and turns every line end into LF.
func Clean(text string) string {
	text = strings.TrimPrefix(text, "\ufeff")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Parse reads a template. As in Jinja, one final newline is not part of the
// body. The error is an [*Error].
func Parse(text string, o Options) (file *File, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	if len(text) > MaxSource {
		failf(1, "the template is larger than %d MiB, the limit", MaxSource>>20)
	}
	p := parser{file: &File{Text: Clean(text)}, blocks: map[string]bool{}}
	p.tokens = lex(strings.TrimSuffix(p.file.Text, "\n"), o)
	p.file.Body, _ = p.body(token{})
	return p.file, nil
}

type parser struct {
	file   *File
	tokens []token
	at     int
	depth  int
	blocks map[string]bool
	macros []*Macro // those that enclose this point
	inLoop bool
}

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEOF {
		p.at++
	}
	return t
}

func (t token) is(word string) bool {
	return t.text == word && (t.kind == tokenName || t.kind == tokenOperator)
}

// sees reports whether these names or operators come next.
func (p *parser) sees(words ...string) bool {
	for i, word := range words {
		if !p.tokens[p.at+i].is(word) {
			return false
		}
	}
	return true
}

// take consumes these names or operators if they all come next.
func (p *parser) take(words ...string) bool {
	if !p.sees(words...) {
		return false
	}
	p.at += len(words)
	return true
}

func (p *parser) expect(word string) {
	if !p.take(word) {
		p.unexpected(`"` + word + `"`)
	}
}

func (p *parser) expectKind(k kind, want string) token {
	if p.peek().kind != k {
		p.unexpected(want)
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName, "a name").text }

func (p *parser) unexpected(want string) {
	t := p.peek()
	if t.kind == tokenEOF {
		failf(t.line, "the template ends where it needs %s", want)
	}
	failf(t.line, "found %.40q where the template needs %s", t.text, want)
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxNesting {
		failf(p.peek().line, "tags and expressions nest more than %d deep, the limit", MaxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

// sourceFrom returns what was written from offset to the last token read.
func (p *parser) sourceFrom(offset int) string {
	last := p.tokens[p.at-1]
	return p.file.Text[offset : last.offset+len(last.text)]
}

// guard marks the filters read since there were n as being under a condition.
func (p *parser) guard(n int) {
	for _, f := range p.file.Filters[n:] {
		f.Guarded = true
	}
}

// commaList reads items up to closer. A comma may follow the last.
func (p *parser) commaList(closer string, item func()) {
	for !p.take(closer) {
		item()
		if !p.take(",") && !p.sees(closer) {
			p.unexpected(`"," or "` + closer + `"`)
		}
	}
}
