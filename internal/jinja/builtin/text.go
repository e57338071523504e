package builtin

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func addTextFilters(t table) {
	for _, name := range []string{"lower", "upper", "capitalize"} {
		t.add(name, "", func(c *py.Call) py.Value { return py.KeepMarkup(c.Self, c.Recase(printed(c), c.Name)) })
	}
	t.add("title", "", title)
	t.add("string", "", func(c *py.Call) py.Value { return py.KeepMarkup(c.Self, c.Str(c.Self)) })
	t.add("trim", "chars", func(c *py.Call) py.Value { return viaMethod(c, "strip", c.Args...) })
	t.add("center", "width", func(c *py.Call) py.Value { return viaMethod(c, "center", c.ArgOr(0, value.Int(80))) })
	t.add("replace", "old new count", func(c *py.Call) py.Value {
		return c.Replace(printed(c), c.Str(c.Arg(0)), c.Str(c.Arg(1)), c.IntOr(2, -1))
	})
	t.add("format", "* **", format)
	t.add("indent", "width first blank", indent)
	t.add("truncate", "length killwords end leeway", truncate)
	t.add("wordcount", "", wordCount)
	t.add("wordwrap", "width break_long_words wrapstring break_on_hyphens", wordWrap)
	t.add("default", "default_value boolean", orDefault)
	t.add("d", "default_value boolean", orDefault)
}

func viaMethod(c *py.Call, name string, args ...py.Value) py.Value {
	inner := c.NewCall(name, c.Str(c.Self))
	inner.Args = args
	return py.KeepMarkup(c.Self, py.StringMethod(name).Invoke(inner))
}

func title(c *py.Call) py.Value {
	return c.Capitalize(printed(c), func(r rune) bool { return py.IsSpace(r) || strings.ContainsRune("-({[<", r) })
}

func orDefault(c *py.Call) py.Value {
	if !py.IsDefined(c.Self) || c.Flag(1, false) && !py.Truth(c.Self) {
		return c.ArgOr(0, value.String{})
	}
	return c.Self
}

func format(c *py.Call) py.Value {
	form := py.KeepMarkup(c.Self, c.Str(c.Self))
	if len(c.Kwargs) == 0 {
		return c.Percent(form, py.NewTuple(c.Args...))
	}
	if len(c.Args) > 0 {
		c.Failf("takes positional or keyword arguments, not both")
	}
	return c.Percent(form, c.Fill(&py.Dict{}))
}

// indent marks the white space that it puts inside or before outside or secret
// text, so that YAML can take it away again as it would the author's own. Text
// keeps its other spellings, which hold once that is done.
func indent(c *py.Call) py.Value {
	margin, ok := py.AsString(c.ArgOr(0, nil))
	if !ok {
		margin = c.Binary("*", value.Str(" "), value.Int(c.IntOr(0, 4))).(value.String)
	}
	x := indenter{out: c.Builder(), margin: margin, blank: c.Flag(2, false), pending: c.Flag(1, false), first: true}
	x.isSpace = c.Origin(margin) == 0 && strings.Trim(margin.Text(), " \t") == ""
	for text, m := range c.Text().Stretches() {
		x.add(text, m)
	}
	if x.first || x.blank {
		x.addMargin(0)
	}
	return py.KeepMarkup(c.Self, x.out.Build())
}

type indenter struct {
	out     py.Builder
	margin  value.String
	isSpace bool // the margin is the author's own white space
	blank   bool // empty lines get a margin too

	first   bool
	pending bool       // this line is yet to get its margin
	newline value.Mark // of the line end before it
}

func (x *indenter) add(text string, m value.Mark) {
	if text == "" {
		x.out.AddText("", m)
	}
	for text != "" {
		end, next := py.LineEnd(text)
		if end > 0 || x.blank || x.first {
			x.addMargin(m)
		}
		if end > 0 {
			x.out.AddText(text[:end], m)
		}
		if end < next {
			x.out.AddText("\n", m)
			x.pending, x.first, x.newline = true, false, m
		}
		text = text[next:]
	}
}

// addMargin starts a line whose text carries m.
func (x *indenter) addMargin(m value.Mark) {
	if !x.pending {
		return
	}
	x.pending = false
	if m = (m | x.newline) &^ spelling.All; m != 0 && x.isSpace {
		m |= spelling.Indent
	}
	x.out.AddMarked(x.margin, m)
}

func truncate(c *py.Call) py.Value {
	s, length, end, leeway := c.Text(), c.IntOr(0, 255), c.StringOr(2, "..."), c.IntOr(3, 5)
	if length < c.Len(end) || leeway < 0 {
		c.Failf("the length must be at least that of the ending, and the leeway at least 0")
	}
	if c.Len(s)-leeway <= length {
		return c.Self
	}
	kept := c.Slice(s, nil, value.Int(length-c.Len(end)), nil).(value.String)
	if i := strings.LastIndexByte(kept.Text(), ' '); i >= 0 && !c.Flag(1, false) {
		kept = c.Open(kept).Slice(0, i)
	}
	return py.KeepMarkup(c.Self, c.Concat(kept, end))
}

func isLetter(r rune) bool { return r == '_' || unicode.IsLetter(r) }

func wordCount(c *py.Call) py.Value {
	n := 0
	for range strings.FieldsFuncSeq(printed(c).Text(), func(r rune) bool { return !isLetter(r) && !unicode.IsNumber(r) }) {
		n++
	}
	return value.Int(n)
}

func wordWrap(c *py.Call) py.Value {
	s := c.Text()
	w := wrapper{width: c.IntOr(0, 79), breakWords: c.Flag(1, true), breakHyphens: c.Flag(3, true)}
	if w.width <= 0 {
		c.Failf("the width must be at least 1")
	}
	var lines []py.Value
	for _, line := range c.Lines(s, false) {
		paragraph := line.(value.String)
		c.Step(paragraph.Len())
		text, before := c.Open(paragraph), len(lines)
		for at := 0; at < paragraph.Len(); {
			start, end, next := w.line(c.Thread, paragraph.Text()[at:], len(lines) > before)
			if start < end {
				lines = c.Append(lines, text.Slice(at+start, at+end))
			}
			at += next
		}
		if len(lines) == before {
			lines = c.Append(lines, text.Slice(0, 0))
		}
	}
	b := c.Builder()
	b.AddMarked(c.Join(c.StringOr(2, "\n"), py.NewList(lines), c.Str), c.Origin(s))
	return b.Build()
}

// wrapper fills lines as Python's textwrap does.
type wrapper struct {
	width                    int
	breakWords, breakHyphens bool
}

// line returns the bounds of the line that s starts with, and where the next starts.
func (w wrapper) line(t *py.Thread, s string, continued bool) (start, end, next int) {
	if continued {
		start = len(s) - len(strings.TrimLeft(s, " \t"))
	}
	room := w.width
	for next = start; next < len(s); {
		piece := s[next:]
		if w.breakWords { // only a line's worth of a long word matters
			piece = piece[:min(len(piece), py.Times(w.width, utf8.UTFMax)+16)]
		}
		piece = piece[:w.pieceLength(piece)]
		t.Step(len(piece) / 4)
		n := utf8.RuneCountInString(piece)
		if n > room {
			if n > w.width && (w.breakWords || next == start) {
				next += w.head(piece, room)
			}
			break
		}
		next, room = next+len(piece), room-n
	}
	return start, start + len(strings.TrimRight(s[start:next], " \t")), next
}

// pieceLength measures the run of spaces, the word, or the part of a hyphenated
// word that s starts with.
func (w wrapper) pieceLength(s string) int {
	if n := len(s) - len(strings.TrimLeft(s, " \t")); n > 0 {
		return n
	}
	letters := 0
	for i, r := range s {
		switch {
		case r == ' ' || r == '\t':
			return i
		case r == '-' && w.breakHyphens && letters >= 2 && startsWithTwoLetters(s[i+1:]):
			return i + 1
		case isLetter(r):
			letters++
		default:
			letters = 0
		}
	}
	return len(s)
}

func startsWithTwoLetters(s string) bool {
	first, width := utf8.DecodeRuneInString(s)
	second, _ := utf8.DecodeRuneInString(strings.TrimPrefix(s[width:], "-"))
	return isLetter(first) && isLetter(second)
}

// head returns how much of a word that is longer than a line goes into room.
func (w wrapper) head(word string, room int) int {
	if !w.breakWords {
		return len(word)
	}
	n := 0
	for range room {
		_, width := utf8.DecodeRuneInString(word[n:])
		n += width
	}
	if i := strings.LastIndexByte(word[:n], '-'); w.breakHyphens && i > 0 && strings.Trim(word[:i], "-") != "" {
		return i + 1
	}
	return n
}
