package saltyaml

import (
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// DumpOptions are the arguments of Salt's dumper. The zero value gives block
// style, keys in their own order, and non-ASCII text as it is.
type DumpOptions struct {
	// Flow writes every list and map in brackets: default_flow_style=True.
	Flow bool
	// FlowLeaves does so for those that hold only scalars: default_flow_style=None.
	FlowLeaves bool
	SortKeys   bool
	// ASCII escapes every other character, as file.serialize does.
	ASCII bool
	// Indent is from 2, the default, to 9.
	Indent int
	// Width is the column after which lines wrap. It defaults to 80.
	Width int
}

// Dump returns v as Salt's dumper spells it, with a final newline.
//
// Quotes and punctuation are unmarked. The inside of an outside or secret string
// keeps its marks, and gains the spellings that let [Parse] read it back.
func Dump(v value.Value, o DumpOptions) value.String {
	if o.Indent < 2 || o.Indent > 9 {
		o.Indent = 2
	}
	if o.Width < 0 {
		o.Width = math.MaxInt
	}
	o.Width = cmp.Or(o.Width, 80)
	d := dumper{DumpOptions: o, spaced: true, margin: true}
	d.value(v, -1, false)
	d.write("\n", 0)
	return d.out.Build()
}

type dumper struct {
	DumpOptions
	out    value.StringBuilder
	column int
	inFlow bool
	spaced bool // what comes next needs no space before it
	margin bool // the line holds only indentation and the signs "-", "?" and ":"
}

// write adds text that is a line break or has none.
func (d *dumper) write(text string, m value.Mark) {
	d.out.AddText(text, m)
	d.column += utf8.RuneCountInString(text)
	if text == "\n" {
		d.column = 0
	}
}

// attach writes text right after what came before.
func (d *dumper) attach(text string) {
	d.write(text, 0)
	d.spaced, d.margin = false, false
}

// word writes text after a space, where one is needed.
func (d *dumper) word(text string) {
	if !d.spaced {
		d.write(" ", 0)
	}
	d.attach(text)
}

// sign starts an entry of a block collection. A nested one may share its line.
func (d *dumper) sign(text string, indent int) {
	d.startLine(indent)
	d.attach(text)
	d.margin = true
}

func (d *dumper) startLine(indent int) {
	if !d.margin || d.column > indent {
		d.write("\n", 0)
	}
	d.write(strings.Repeat(" ", indent-d.column), 0)
	d.spaced, d.margin = true, true
}

func (d *dumper) wrap(indent int) {
	if d.column > d.Width {
		d.startLine(indent)
	}
}

// value writes v inside a collection indented so far; the root is inside -1.
func (d *dumper) value(v value.Value, outer int, inMap bool) {
	flowIndent, blockIndent := max(outer, 0)+d.Indent, outer+d.Indent
	if outer < 0 {
		blockIndent = 0
	}
	switch v := v.(type) {
	case value.String:
		d.string(v, flowIndent, true)
	case value.List:
		items := v.Items()
		if d.wantsFlow(items) {
			d.flow("[", "]", len(items), flowIndent, func(i int) { d.value(items[i], flowIndent, false) })
			return
		}
		if inMap && !d.margin {
			blockIndent = outer // a list under a key is not indented
		}
		for _, item := range items {
			d.sign("-", blockIndent)
			d.value(item, blockIndent, false)
		}
	case value.Map:
		d.mapping(pyfmt.Entries(v, d.SortKeys), flowIndent, blockIndent)
	default:
		d.word(spell(v))
	}
}

func (d *dumper) wantsFlow(items []value.Value) bool {
	if d.Flow || d.inFlow || len(items) == 0 {
		return true
	}
	for _, item := range items {
		switch item.(type) {
		case value.List, value.Map:
			return false
		}
	}
	return d.FlowLeaves
}

func (d *dumper) flow(opening, closing string, n, indent int, item func(int)) {
	wasInFlow := d.inFlow
	d.word(opening)
	d.inFlow, d.spaced = true, true
	for i := range n {
		if i > 0 {
			d.attach(",")
		}
		d.wrap(indent)
		item(i)
	}
	d.inFlow = wasInFlow
	d.attach(closing)
}

func (d *dumper) mapping(entries []pyfmt.Entry, flowIndent, blockIndent int) {
	values := make([]value.Value, len(entries))
	for i, e := range entries {
		values[i] = e.Value
	}
	if d.wantsFlow(values) {
		d.flow("{", "}", len(entries), flowIndent, func(i int) { d.flowEntry(entries[i], flowIndent) })
		return
	}
	for _, e := range entries {
		if isShort(e.Key) {
			d.startLine(blockIndent)
			d.shortKey(e.Key)
		} else {
			d.sign("?", blockIndent)
			d.value(e.Key, blockIndent, true)
			d.sign(":", blockIndent)
		}
		d.value(e.Value, blockIndent, true)
	}
}

func (d *dumper) flowEntry(e pyfmt.Entry, indent int) {
	if isShort(e.Key) {
		d.shortKey(e.Key)
	} else {
		d.word("?")
		d.value(e.Key, indent, true)
		d.wrap(indent)
		d.word(":")
	}
	d.value(e.Value, indent, true)
}

// isShort reports whether a key can be written without a "?" before it.
func isShort(key value.Value) bool {
	text := pyfmt.Str(key).Text()
	return len(text) <= 128 && !strings.ContainsAny(text, yamlBreaks)
}

func (d *dumper) shortKey(key value.Value) {
	if s, ok := key.(value.String); ok {
		d.string(s, 0, false)
	} else {
		d.word(spell(key))
	}
	d.attach(":")
}

// spell returns null, a boolean or a number as YAML.
func spell(v value.Value) string {
	text := pyfmt.Repr(v).Text()
	switch v.(type) {
	case nil:
		return "null"
	case value.Bool:
		return strings.ToLower(text)
	case value.Float:
		if !strings.Contains(text, ".") {
			return strings.NewReplacer("inf", ".inf", "nan", ".nan", "e", ".0e").Replace(text)
		}
	}
	return text
}
