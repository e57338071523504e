package py

import (
	"strconv"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

var (
	fieldForm  = lazy.Regexp(`(?s)^([^.\[!:]*)((?:\.[^.\[!:]+|\[[^\]]+\])*)(?:!([rsa]))?(?::(.*))?$`)
	lookupForm = lazy.Regexp(`\.[^.\[]+|\[[^\]]+`)
)

// formatter is one call of str.format.
type formatter struct {
	*Call
	named Value
	auto  int // the argument that the next {} takes
}

func format(c *Call) Value {
	named := &Dict{}
	for _, kw := range c.Kwargs {
		named.Put(c.Thread, kw.Name, kw.Value)
	}
	f := formatter{Call: c, named: named}
	return f.expand(c.Text())
}

func formatMap(c *Call) Value {
	f := formatter{Call: c, named: c.Arg(0)}
	return f.expand(c.Text())
}

func (f *formatter) expand(form value.String) value.String {
	f.Enter()
	defer f.Leave()
	text, s, b, done := f.Open(form), form.Text(), f.Builder(), 0
	for n := strings.IndexAny(s, "{}"); n >= 0; n = strings.IndexAny(s[done:], "{}") {
		start := done + n
		if start+1 < len(s) && s[start+1] == s[start] {
			b.Add(text.Slice(done, start+1))
			done = start + 2
			continue
		}
		if n > 0 {
			b.Add(text.Slice(done, start))
		}
		if done = fieldEnd(s, start); done < 0 {
			f.Failf("%s has a brace without its partner; write it twice to print it", f.Show(form))
		}
		b.AddMarked(f.field(text.Slice(start+1, done-1)), text.Origin(start, done))
	}
	b.Add(text.Slice(done, len(s)))
	return b.Build()
}

// fieldEnd returns the offset after the brace that closes the one at start, or -1.
func fieldEnd(s string, start int) int {
	for i, depth := start, 0; i < len(s) && s[start] == '{'; i++ {
		switch s[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// field fills what stood between braces: a name, look-ups, a conversion and a spec.
func (f *formatter) field(field value.String) value.String {
	f.Step(16 + field.Len())
	m := fieldForm().FindStringSubmatchIndex(field.Text())
	if m == nil {
		f.Failf("%s is not a field of a format", f.Show(field))
	}
	text := f.Open(field)
	v := f.argument(text.Slice(m[2], m[3]))
	for _, at := range lookupForm().FindAllStringIndex(field.Text()[m[4]:m[5]], -1) {
		name := text.Slice(m[4]+at[0]+1, m[4]+at[1])
		if n, err := strconv.Atoi(name.Text()); err == nil {
			v = f.lookUp(v, value.Int(n))
		} else {
			v = f.lookUp(v, name)
		}
	}
	if m[6] >= 0 {
		v = f.spell(v, field.Text()[m[6]])
	}
	if m[8] < 0 {
		return f.Str(v)
	}
	spec := f.expand(text.Slice(m[8], m[9]))
	b := f.Builder()
	b.AddMarked(f.Format(v, spec), f.Origin(spec))
	return b.Build()
}

func (f *formatter) argument(name value.String) Value {
	i, err := strconv.Atoi(name.Text())
	if name.Len() == 0 {
		i, err = f.auto, nil
		f.auto++
	}
	if err != nil || i < 0 {
		return f.lookUp(f.named, name)
	}
	return f.Arg(i)
}

func (f *formatter) lookUp(v, k Value) Value {
	item, ok := f.Item(v, k)
	if !ok {
		f.Failf("there is nothing called %s", f.Show(k))
	}
	return item
}
