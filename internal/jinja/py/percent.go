package py

import (
	"fmt"
	"strings"

	"github.com/natron/natron/value"
)

// percent is one use of the % operator on a string.
type percent struct {
	*Thread
	form   value.String
	rest   string // of form, not yet read
	args   Value
	queue  []Value
	markup bool
}

// Percent is Python's form % args.
func (t *Thread) Percent(form, args Value) Value {
	p := percent{Thread: t, form: t.Str(form), args: args, queue: []Value{args}}
	_, p.markup = form.(Markup)
	if tuple, ok := args.(*Tuple); ok {
		p.queue = tuple.Items
	}
	t.Step(p.form.Len() / 8)
	text, b := t.Open(p.form), t.Builder()
	for p.rest = p.form.Text(); strings.Contains(p.rest, "%"); {
		start := p.at() + strings.IndexByte(p.rest, '%')
		if start > p.at() {
			b.Add(text.Slice(p.at(), start))
		}
		p.rest = p.form.Text()[start+1:]
		field := p.field(text)
		b.AddMarked(field, text.Origin(start, p.at()))
	}
	b.Add(text.Slice(p.at(), p.form.Len()))
	switch args.(type) {
	case *Dict, *List: // Python takes these for mappings, whose items need not be used
	default:
		if len(p.queue) > 0 {
			Failf("the format %s leaves %d of its arguments unused", t.Show(form), len(p.queue))
		}
	}
	return KeepMarkup(form, b.Build())
}

func (p *percent) at() int { return p.form.Len() - len(p.rest) }

// span reads any number of the characters in set.
func (p *percent) span(set string) string {
	n := len(p.rest) - len(strings.TrimLeft(p.rest, set))
	read := p.rest[:n]
	p.rest = p.rest[n:]
	return read
}

func (p *percent) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *percent) next() Value {
	if len(p.queue) == 0 {
		Failf("the format %s needs more arguments", p.Show(p.form))
	}
	v := p.queue[0]
	p.queue = p.queue[1:]
	return v
}

func (p *percent) size() int {
	if !p.take("*") {
		return size(p.span("0123456789"), 0)
	}
	n, ok := AsInt(p.next())
	if !ok {
		Failf("a * in the format %s needs an integer", p.Show(p.form))
	}
	CheckString(max(n, -(n + 1)))
	return n
}

// field reads and fills what follows a %.
func (p *percent) field(text Text) value.String {
	if p.Step(8); p.take("%") {
		return value.Str("%")
	}
	if p.take("(") {
		start := p.at()
		name, rest, _ := strings.Cut(p.rest, ")")
		k := text.Slice(start, start+len(name))
		v, ok := p.Item(p.args, k)
		if !ok {
			Need(p.Lacks("the argument of %", p.args, k))
		}
		p.rest, p.queue = rest, []Value{v}
	}
	s := p.spec()
	if p.rest == "" {
		Failf("the format %s ends in the middle of a field", p.Show(p.form))
	}
	s.verb, p.rest = p.rest[0], p.rest[1:]
	return p.convert(p.next(), s)
}

func (p *percent) spec() spec {
	flags := p.span("-+ #0")
	s := spec{alternate: strings.Contains(flags, "#"), width: p.size(), precision: -1}
	if p.take(".") {
		s.precision = max(p.size(), 0)
	}
	p.span("hlL")
	if strings.Contains(flags, "-") || s.width < 0 {
		s.align, s.width = "<", max(s.width, -s.width)
	} else if strings.Contains(flags, "0") {
		s.align, s.fill = "=", "0"
	}
	if strings.Contains(flags, "+") {
		s.sign = "+"
	} else if strings.Contains(flags, " ") {
		s.sign = " "
	}
	return s
}

func (p *percent) convert(v Value, s spec) value.String {
	switch _, isString := AsString(v); {
	case s.verb == 's' || s.verb == 'r' || s.verb == 'a' || s.verb == 'c' && isString:
		if s.fill = ""; p.markup {
			v = p.Escape(v)
		}
		return p.layOutText(p.spell(v, s.verb), s, ">")
	case s.verb == 'd' || s.verb == 'i' || s.verb == 'u':
		if n, ok := Truncate(v); ok {
			v = value.Integer(n)
		}
		s.verb = 'd'
	}
	if strings.IndexByte("cdoxXeEfFgG", s.verb) >= 0 {
		if text, ok := p.layOutNumber(v, s); ok {
			return text
		}
	}
	Failf("a field of the format %s cannot take %s", p.Show(p.form), TypeName(v))
	return value.String{}
}

// spell applies the conversion 'r' or 'a'. Any other is Python's str.
func (t *Thread) spell(v Value, conversion byte) value.String {
	switch conversion {
	case 'r':
		return t.Repr(v)
	case 'a':
		return t.mapCharacters(t.Repr(v), func(r rune) (value.String, bool) {
			form := `\U%08x`
			switch {
			case r < 0x80:
				return value.String{}, false
			case r <= 0xff:
				form = `\x%02x`
			case r <= 0xffff:
				form = `\u%04x`
			}
			return value.Str(fmt.Sprintf(form, r)), true
		})
	}
	return t.Str(v)
}
