package py

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/value"
)

// StringMethod returns a method of str. Run is nil if there is none of that name.
func StringMethod(name string) Func {
	switch name {
	case "split", "rsplit":
		return Func{"sep maxsplit", split}
	case "splitlines":
		return Func{"keepends", func(c *Call) Value { return NewList(c.Lines(c.Text(), c.Flag(0, false))) }}
	case "partition", "rpartition":
		return Func{"sep", partition}
	case "join":
		return Func{"items", join}
	case "strip", "lstrip", "rstrip":
		return Func{"chars", strip}
	case "removeprefix", "removesuffix":
		return Func{"affix", removeAffix}
	case "replace":
		return Func{"old new count", func(c *Call) Value { return c.Replace(c.Text(), c.String(0), c.String(1), c.IntOr(2, -1)) }}
	case "startswith", "endswith":
		return Func{"affix start end", hasAffix}
	case "find", "rfind", "index", "rindex", "count":
		return Func{"sub start end", find}
	case "lower", "upper", "casefold", "capitalize", "title", "swapcase":
		return Func{"", func(c *Call) Value { return c.Recase(c.Text(), c.Name) }}
	case "center", "ljust", "rjust":
		return Func{"width fillchar", justify}
	case "zfill":
		return Func{"width", zeroFill}
	case "expandtabs":
		return Func{"tabsize", expandTabs}
	case "format":
		return Func{"* **", format}
	case "format_map":
		return Func{"mapping", formatMap}
	case "encode":
		return Func{"encoding errors", func(c *Call) Value { return Bytes{recode(c, true)} }}
	case "maketrans":
		return Func{"from to delete", makeTranslation}
	case "translate":
		return Func{"table", translate}
	case "isalnum", "isalpha", "isascii", "isdecimal", "isdigit", "isnumeric", "isspace", "isprintable", "isidentifier":
		return Func{"", isClass}
	case "islower", "isupper", "istitle":
		return Func{"", func(c *Call) Value { return value.Bool(c.HasCase(c.Text(), c.Name[len("is"):])) }}
	}
	return Func{}
}

// IsSpace is Python's isspace.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }

func strip(c *Call) Value {
	s, unwanted := c.Text(), IsSpace
	if c.Given(0) {
		chars := c.String(0).Text()
		unwanted = func(r rune) bool {
			c.Step(len(chars) / 32)
			return strings.ContainsRune(chars, r)
		}
	}
	start, end := 0, s.Len()
	if c.Name != "rstrip" {
		start = end - len(strings.TrimLeftFunc(s.Text(), unwanted))
	}
	if c.Name != "lstrip" {
		end = start + len(strings.TrimRightFunc(s.Text()[start:], unwanted))
	}
	if text := c.Open(s); start < end {
		return text.Slice(start, end)
	}
	return c.Derive("", s)
}

func removeAffix(c *Call) Value {
	s, affix := c.Text(), c.String(0).Text()
	if c.Name == "removeprefix" {
		return c.Open(s).Slice(s.Len()-len(strings.TrimPrefix(s.Text(), affix)), s.Len())
	}
	return c.Open(s).Slice(0, len(strings.TrimSuffix(s.Text(), affix)))
}

// Replace is Python's replace. What takes the place of marked text is marked too.
func (t *Thread) Replace(s, old, replacement value.String, count int) value.String {
	text, b, done := t.Open(s), t.Builder(), 0
	for from := 0; count != 0 && from <= s.Len(); count-- {
		i := strings.Index(s.Text()[from:], old.Text())
		if i < 0 {
			break
		}
		start, end := from+i, from+i+old.Len()
		if done < start {
			b.Add(text.Slice(done, start))
		}
		t.Step(1)
		b.AddMarked(replacement, text.Origin(start, end))
		if done, from = end, end; start == end {
			_, width := utf8.DecodeRuneInString(s.Text()[end:])
			from += max(width, 1)
		}
	}
	b.Add(text.Slice(done, s.Len()))
	return b.Build()
}

// window returns the part of the receiver that the start and end arguments
// select, and its place in characters: -1 if it starts past the end.
func window(c *Call) (part string, place int) {
	s, _ := AsString(c.Self)
	if !c.Given(1) && !c.Given(2) {
		return s.Text(), 0
	}
	n := c.Len(s)
	r := sliceOf(n, c.ArgOr(1, nil), c.ArgOr(2, nil), nil)
	if c.IntOr(1, 0) > n || r.start > r.stop {
		return "", -1
	}
	return c.sliceString(s, r).Text(), r.start
}

func hasAffix(c *Call) Value {
	text, place := window(c)
	has := strings.HasPrefix
	if c.Name == "endswith" {
		has = strings.HasSuffix
	}
	choices, ok := c.Arg(0).(*Tuple)
	if !ok {
		return value.Bool(has(text, c.String(0).Text()) && place >= 0)
	}
	for choice := range c.Iterate(choices) {
		affix, ok := c.read(choice)
		if !ok {
			c.Failf("the tuple holds %s, not a string", TypeName(choice))
		}
		if has(text, affix.Text()) {
			return value.Bool(place >= 0)
		}
	}
	return value.Bool(false)
}

func find(c *Call) Value {
	text, place := window(c)
	c.Step(len(text) / 8)
	sub, search := c.String(0).Text(), strings.Index
	switch {
	case c.Name == "count" && place < 0:
		return value.Int(0)
	case c.Name == "count":
		return value.Int(strings.Count(text, sub))
	case c.Name[0] == 'r':
		search = strings.LastIndex
	}
	if i := search(text, sub); i >= 0 && place >= 0 {
		return value.Int(place + utf8.RuneCountInString(text[:i]))
	}
	if strings.HasSuffix(c.Name, "index") {
		c.Failf("%s is not in the string", c.Show(c.Arg(0)))
	}
	return value.Int(-1)
}

// pad puts copies of fill on either side of s.
func (t *Thread) pad(s, fill value.String, left, right int) value.String {
	b := t.Builder()
	if left > 0 {
		b.Repeat(fill, left)
	}
	if b.Add(s); right > 0 {
		b.Repeat(fill, right)
	}
	return b.Build()
}

func justify(c *Call) Value {
	s, width, fill := c.Text(), max(c.Int(0), 0), c.StringOr(1, " ")
	if c.Len(fill) != 1 {
		c.Failf("the fill must be one character")
	}
	room, left := max(width-c.Len(s), 0), 0
	switch c.Name {
	case "rjust":
		left = room
	case "center":
		left = room/2 + room&width&1
	}
	return c.pad(s, fill, left, room-left)
}

func zeroFill(c *Call) Value {
	s, sign := c.Text(), 0
	if strings.HasPrefix(s.Text(), "-") || strings.HasPrefix(s.Text(), "+") {
		sign = 1
	}
	text := c.Open(s)
	digits := c.pad(text.Slice(sign, s.Len()), c.Derive("0", s), max(c.Int(0), 0)-c.Len(s), 0)
	return c.Concat(text.Slice(0, sign), digits)
}

func expandTabs(c *Call) Value {
	size, column := c.IntOr(0, 8), 0
	return c.mapCharacters(c.Text(), func(r rune) (value.String, bool) {
		switch column++; r {
		case '\n', '\r':
			column = 0
		case '\t':
			spaces := 0
			if size > 0 {
				spaces = size - (column-1)%size
			}
			column += spaces - 1
			return c.pad(value.String{}, value.Str(" "), spaces, 0), true
		}
		return value.String{}, false
	})
}

// mapCharacters replaces the characters for which f has a replacement.
func (t *Thread) mapCharacters(s value.String, f func(rune) (value.String, bool)) value.String {
	text, b, done := t.Open(s), t.Builder(), 0
	for i := 0; i < s.Len(); {
		t.Step(1)
		r, width := utf8.DecodeRuneInString(s.Text()[i:])
		if replacement, ok := f(r); ok {
			b.Add(text.Slice(done, i))
			done = i + width
			b.AddMarked(replacement, text.Origin(i, done))
		}
		i += width
	}
	b.Add(text.Slice(done, s.Len()))
	return b.Build()
}

// makeTranslation maps to strings where Python maps to their numbers, which
// could not carry marks.
func makeTranslation(c *Call) Value {
	table := &Dict{}
	put := func(k, v Value) {
		if s, ok := AsString(k); ok {
			r, _ := utf8.DecodeRuneInString(s.Text())
			k = value.Int(r)
		}
		table.Put(c.Thread, k, v)
	}
	if d, ok := c.Arg(0).(*Dict); ok {
		for k, v := range d.All(c.Thread) {
			put(k, v)
		}
		return table
	}
	from, to := c.Collect(c.String(0)), c.Collect(c.String(1))
	if len(from) != len(to) {
		c.Failf("the two strings differ in length")
	}
	for i, k := range from {
		put(k, to[i])
	}
	for k := range c.Iterate(c.StringOr(2, "")) {
		put(k, nil)
	}
	return table
}

func translate(c *Call) Value {
	table := c.Arg(0)
	return c.mapCharacters(c.Text(), func(r rune) (value.String, bool) {
		v, ok := c.Item(table, value.Int(r))
		if n, isCode := AsInt(v); isCode {
			return fromCode(string(rune(n))), true
		} else if v == nil {
			return value.String{}, ok
		}
		return c.Str(v), true
	})
}

// recode serves encode and decode. Text is held as UTF-8, so only ASCII and
// Latin-1 have anything to do.
func recode(c *Call, encode bool) value.String {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(c.StringOr(0, "utf8").Text()))
	s, onError, limit := c.Text(), c.StringOr(1, "strict").Text(), rune(unicode.MaxLatin1)
	c.Step(32)
	switch name {
	case "utf8":
		return s
	case "ascii":
		limit = unicode.MaxASCII
	case "latin1", "iso88591":
	default:
		c.Failf("the encoding %s is not supported; utf-8, ascii and latin-1 are", c.Show(c.Arg(0)))
	}
	return c.Rewrite(s, func(text string) string {
		var out []byte
		for len(text) > 0 {
			r, width := rune(text[0]), 1
			if encode {
				r, width = utf8.DecodeRuneInString(text)
			}
			switch text = text[width:]; {
			case r <= limit && encode:
				out = append(out, byte(r))
			case r <= limit:
				out = utf8.AppendRune(out, r)
			case onError == "replace":
				out = append(out, '?')
			case onError != "ignore":
				c.Failf("the text has a character that %s lacks", name)
			}
		}
		return string(out)
	})
}
