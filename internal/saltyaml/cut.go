package saltyaml

import (
	"errors"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

const (
	// gap stands for a hole in a skeleton. Neither YAML nor JSON allows it.
	gap = '\x00'
	// Digits are cut out of texts up to this size, as reactions are.
	maxDigitsCut = 64 << 10
	// yaml.v3 compares each directive with all before it.
	maxDirectives = 1000
	// yamlBreaks is the characters that end a line in YAML 1.1.
	yamlBreaks = "\n\r\u0085\u2028\u2029"
)

type stretch struct {
	text string
	mark value.Mark
}

// hole is neighbouring stretches that were cut out together.
type hole []stretch

// cut is a text taken apart. Its skeleton has one gap for each hole.
type cut struct {
	skeleton string
	holes    []hole
	breaks   string // the characters that end a line
}

func cutText(text value.String, breaks string, digits bool) cut {
	if !digits && text.Marks()&held == 0 {
		return cut{skeleton: withoutGaps(text.Text()), breaks: breaks}
	}
	c := cutter{digits: digits}
	c.skeleton.Grow(min(text.Len(), maxDigitsCut))
	for text, m := range text.Stretches() {
		switch {
		case m&spelling.Indent != 0:
			c.addIndent(text, m)
		case m&held != 0:
			c.addToHole(stretch{text, m})
		default:
			c.addOwn(text)
		}
	}
	return cut{c.skeleton.String(), c.holes, breaks}
}

// withoutGaps turns the author's NUL into another character that is refused.
func withoutGaps(text string) string { return strings.ReplaceAll(text, string(gap), "\x01") }

type cutter struct {
	skeleton strings.Builder
	holes    []hole
	open     bool // the last thing added was a hole, which may still grow
	digits   bool // cut out digits too
	inSyntax bool // in a word such as &a1, |2 or \x41, whose digits are not text
}

func (c *cutter) addToHole(s stretch) {
	if !c.open {
		c.skeleton.WriteByte(gap)
		c.holes = append(c.holes, nil)
		c.open = true
	}
	last := &c.holes[len(c.holes)-1]
	*last = append(*last, s)
}

// addIndent decides whose white space this is. Between the lines of outside
// text it belongs to that text; anywhere else it is the author's layout.
func (c *cutter) addIndent(text string, m value.Mark) {
	if c.open {
		h := c.holes[len(c.holes)-1]
		switch last := &h[len(h)-1]; {
		case last.mark&spelling.Indent != 0:
			last.text += text
			last.mark |= m
			return
		case m&held != 0 || strings.HasSuffix(last.text, "\n"):
			c.addToHole(stretch{text, m | last.mark})
			return
		}
	}
	if m&held != 0 && strings.Trim(text, " ") != "" {
		c.addToHole(stretch{text, m})
	} else {
		c.addOwn(text)
	}
}

// addOwn adds the author's text.
func (c *cutter) addOwn(text string) {
	text = withoutGaps(text)
	start := 0
	for i := 0; c.digits && i < len(text); i++ {
		switch b := text[i]; {
		case b == ' ' || b == '\n':
			c.inSyntax = false
		case b == '&' || b == '*' || b == '!' || b == '|' || b == '>' || b == '\\':
			c.inSyntax = true
		case isDigit(b) && !c.inSyntax:
			end := i + 1
			for end < len(text) && isDigit(text[end]) {
				end++
			}
			c.skeleton.WriteString(text[start:i])
			c.open = false
			c.addToHole(stretch{text: text[i:end]})
			start, i = end, end-1
		}
	}
	c.skeleton.WriteString(text[start:])
	c.open = false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// checkSize refuses, before any parsing, what would take long to parse.
func (c cut) checkSize() error {
	if len(c.skeleton) > MaxBytes {
		return faultf(1, "the document is larger than the limit of %d MiB", MaxBytes>>20)
	}
	if strings.Count(c.skeleton, "%TAG") > maxDirectives {
		return faultf(1, "the document has more than the limit of %d %%TAG directives", maxDirectives)
	}
	// Each of these announces a value or a placeholder. Counting them inside
	// scalars as well errs on the safe side.
	n := 0
	for _, sign := range []string{",", "[", "{", ":", "- ", "-\n", "-\r", "?", `\/`, bracket} {
		n += strings.Count(c.skeleton, sign)
	}
	if max(n, len(c.holes)) > MaxValues {
		return tooManyValues(1)
	}
	return nil
}

func tooManyValues(line int) error {
	return faultf(line, "the document holds more than the limit of %d values, counting what aliases repeat", MaxValues)
}

// lines iterates over the lines of text, each with its ending.
func lines(text, breaks string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := len(text)
			if i := strings.IndexAny(text, breaks); i >= 0 {
				_, width := utf8.DecodeRuneInString(text[i:])
				if strings.HasPrefix(text[i:], "\r\n") {
					width = 2
				}
				end = i + width
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

// position is a place in the whole text, holes included.
type position struct{ line, offset int }

// positions holds, for each line of a skeleton, where its first word is.
type positions []position

func (p positions) at(line int) position {
	if len(p) == 0 {
		return position{line: 1}
	}
	return p[min(max(line, 1), len(p))-1]
}

func (c cut) positions() positions {
	var all positions
	at, holes := position{line: 1}, c.holes
	for line := range lines(c.skeleton, c.breaks) {
		blanks := len(line) - len(strings.TrimLeft(line, " \t"))
		all = append(all, position{at.line, at.offset + min(blanks, len(line)-1)})
		gaps := strings.Count(line, string(gap))
		if last := line[len(line)-1]; last == '\n' || last == '\r' { // editors show no other of YAML's breaks
			at.line++
		}
		at.offset += len(line)
		for _, h := range holes[:gaps] {
			at.offset--
			for _, s := range h {
				at.line += strings.Count(s.text, "\n")
				at.offset += len(s.text)
			}
		}
		holes = holes[gaps:]
	}
	return all
}

// locate turns a fault in the skeleton into an error in the whole text.
func (c cut) locate(err error) error {
	line := 1
	if f, ok := errors.AsType[*fault](err); ok {
		line = f.line
	}
	c.skeleton = c.skeleton[:min(len(c.skeleton), MaxBytes)]
	at := c.positions().at(line)
	return &Error{Line: at.line, Offset: at.offset, Cause: err.Error()}
}
