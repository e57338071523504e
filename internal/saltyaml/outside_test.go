package saltyaml_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func outside(text string) value.String { return value.MarkedStr(text, value.Outside) }

// fill puts s in place of each $, as a template would.
func fill(template string, s value.String) value.String {
	var b value.StringBuilder
	for i, own := range strings.Split(template, "$") {
		if i > 0 {
			b.Add(s)
		}
		b.AddText(own, 0)
	}
	return b.Build()
}

// indent does what the filter of that name does.
func indent(s value.String, width int) value.String {
	var b value.StringBuilder
	at := 0
	for line := range strings.Lines(s.Text()) {
		if at > 0 && line != "\n" {
			b.AddText(strings.Repeat(" ", width), spelling.Indent)
		}
		b.Add(s.Slice(at, at+len(line)))
		at += len(line)
	}
	return b.Build()
}

func parse(t require.TestingT, text value.String) value.Value {
	doc, err := saltyaml.ParseYAML(text, memory{})
	require.NoError(t, err, "%q", text.Text())
	return doc.Value
}

// awkward generates text that is mostly YAML's, JSON's and Python's syntax.
func awkward() *rapid.Generator[string] {
	pieces := rapid.SliceOfN(rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		" ", "  ", "\n", "\r", "\t", ": ", " #", "- ", "'", `"`, `\`, `\n`, "[", "}", ",", "*a", "&a ", "!x ", "|", "<<", "---",
		"null", "\x00", "\xff", "\u2028", "\ufdd0", "\ufdd00\ufdd0", "🚀", "several words to make a line wrap ",
	})), 0, 12)
	return rapid.Map(pieces, func(pieces []string) string { return strings.Join(pieces, "") })
}

func TestAnyTextIsOneScalarAndArrivesWhole(t *testing.T) {
	const template = `# $
- $ # $
- a $ b
- "a $"
- '$ b'
- [$, {$: $}]
- $: $
- |+
  a
  $
- >-
  $
- &x $
- *x
`
	rapid.Check(t, func(t *rapid.T) {
		s := value.MarkedStr(awkward().Draw(t, "text"), value.Secret)
		pair := func() value.Value {
			var b value.MapBuilder
			b.Put(s, s)
			return b.Map()
		}
		want := value.NewList(s, fill("a $ b", s), fill("a $", s), fill("$ b", s), value.NewList(s, pair()), pair(), fill("a\n$\n", s), s, s, s)
		require.Equal(t, want, parse(t, fill(template, s)))

		doc, err := saltyaml.ParseJSON(fill(`[$, "a $", {$: $}, {"$": "$"}]`, s), nil)
		require.NoError(t, err)
		require.Equal(t, value.NewList(s, fill("a $", s), pair(), pair()), doc.Value)
	})
}

func TestSpellingsKeepTheirMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := outside(awkward().Draw(t, "text"))
		var b value.MapBuilder
		b.Put(s, value.NewList(s, value.Int(1)))
		data := b.Map()
		for _, spelt := range []value.String{
			pyfmt.Repr(data),
			pyfmt.JSON(data, pyfmt.JSONOptions{}),
			pyfmt.JSON(data, pyfmt.JSONOptions{ASCII: true, HTMLSafe: true}),
			saltyaml.Dump(data, saltyaml.DumpOptions{Flow: true}),
			indent(saltyaml.Dump(data, saltyaml.DumpOptions{}), 2),
		} {
			got := parse(t, fill("k:\n  $", spelt))
			require.True(t, value.Identical(value.NewMap(value.F("k", data)), got), "%q gives %v", spelt.Text(), got)
		}
		require.Equal(t, s, parse(t, saltyaml.DoubleQuoted(s)))
		require.Equal(t, s, parse(t, saltyaml.SingleQuoted(s)))

		asJSON := pyfmt.JSON(data, pyfmt.JSONOptions{})
		require.Equal(t, value.NewList(asJSON, asJSON), parse(t, fill("- '$'\n- |-\n  $\n", asJSON)))
	})
}

func TestDumpOfMixedTextReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		own := func() value.String { return value.Str(strings.ToValidUTF8(awkward().Draw(t, "own"), "")) }
		secret := value.MarkedStr(strings.ToValidUTF8(awkward().Draw(t, "secret"), "")+"x", value.Secret)
		list := value.NewList(value.Concat(own(), secret, own()))
		o := saltyaml.DumpOptions{Flow: rapid.Bool().Draw(t, "flow"), Width: 10}
		require.Equal(t, list, parse(t, saltyaml.Dump(list, o)))
	})
}

func TestIndentedTextReadsAsIfYAMLSawItsLines(t *testing.T) {
	line := rapid.SampledFrom([]string{"", "a", "b: c", "  deeper", "# d"})
	rapid.Check(t, func(t *rapid.T) {
		text := "first\n" + strings.Join(rapid.SliceOfN(line, 0, 4).Draw(t, "lines"), "\n") + "\nlast" + strings.Repeat("\n", rapid.IntRange(0, 2).Draw(t, "end"))
		header := rapid.SampledFrom([]string{"|", "|-", "|+", ">", ">-", "|2", "&a !!str | # c"}).Draw(t, "header")
		width := rapid.IntRange(4, 6).Draw(t, "width")
		template := "k:\n  v: " + header + "\n    $\n  w: 1\n"
		want := parse(t, fill(template, indent(value.Str(text), width)))
		got := parse(t, fill(template, indent(outside(text), width)))
		require.Equal(t, want, value.Unmarked(got, value.Outside))
	})
}

func TestOutsideTextTakesATypeOnlyWhereNothingIsLost(t *testing.T) {
	for _, text := range []string{"80", "-3", "0", "1.5", "true", "True", "False", "20240101120000123456"} {
		assert.Equal(t, parse(t, value.Str(text)), parse(t, outside(text)))
		assert.Equal(t, outside(text), parse(t, fill(`"$"`, outside(text))))
		secret := value.MarkedStr(text, value.Secret)
		assert.Equal(t, secret, parse(t, secret))
		assert.Equal(t, secret, parse(t, fill("!!int $", secret)))
	}
	for _, text := range []string{"0123456", "1.10", "yes", "TRUE", "1_000", "null", "~", "", "+1", "-0", "12:30", "0x1F", " 1", ".inf", "0x_"} {
		assert.Equal(t, outside(text), parse(t, outside(text)))
	}
	assert.Equal(t, value.Int(7), parse(t, fill("!!int $", outside("007"))))
}

func TestOutsideText(t *testing.T) {
	merge := parse(t, fill("$: {a: 1}", outside("<<")))
	assert.Equal(t, "{'<<': {'a': 1}}", pyfmt.Repr(merge).Text())

	word := value.MarkedStr(`'a b'`, value.Outside|spelling.ShellQuoted)
	assert.Equal(t, value.NewList(word, word), parse(t, fill(`[$, "$"]`, word)))

	escaped := pyfmt.JSON(outside("a\nb"), pyfmt.JSONOptions{})
	assert.Equal(t, fill("echo $", escaped), parse(t, fill("echo $", escaped)))

	for text, want := range map[string]string{"": "", "a": "a\n", "a\n": "a\n", "a\n\n": "a\n\n"} {
		assert.Equal(t, want, pyfmt.Str(parse(t, fill("|\n  $\n", outside(text)))).Text())
	}
}

func TestOutsideTextIsRefused(t *testing.T) {
	for template, want := range map[string]string{
		"a: 1\n$: 2":      `line 2: the key "a" is already in this map`,
		"a: 1\nb: &$ c":   "line 2: outside or secret text cannot name",
		"a: &a 1\nb: *$":  "line 2: outside or secret text cannot name",
		"a: 1\nb: !!$ c":  "line 2: outside or secret text cannot name",
		"a: 1\nb: !<$> c": "line 2: outside or secret text cannot name",
		"a: 1\n$\nb: 2":   "line 2: this line is neither",
	} {
		_, err := saltyaml.Parse(fill(template, outside("a")))
		require.ErrorContains(t, err, want, template)
	}
	_, err := saltyaml.ParseJSON(fill(`{"a": 1, "$": 2}`, outside("a")), nil)
	require.ErrorContains(t, err, `the key "a" is already in this map`)

	_, err = saltyaml.Parse(fill("$: 1\n$: 2", value.MarkedStr("hunter2", value.Secret)))
	assert.EqualError(t, err, `line 2: the key "********" is already in this map`)
}

// FuzzParse checks that nothing panics, that a cache changes nothing, that
// outside text never decides the structure, and that a dump reads back.
func FuzzParse(f *testing.F) {
	f.Add("a: &a {b: [$, '$', \"\\/$\"], c: 0644}\n<<: *a\nd: >-\n  $ 12\n? e\n: !!str x?y\n", "x: [y")
	f.Add(`{"a": [$, "$\ud83d\ude80", 1.5e+3]}`, "\"\n")
	f.Fuzz(func(t *testing.T, template, text string) {
		filled := fill(template, indent(value.MarkedStr(text+"x", value.Secret), 2))
		if doc, err := saltyaml.ParseJSON(filled, nil); err == nil {
			require.Positive(t, doc.Line(value.Int(0)))
		}
		doc, err := saltyaml.Parse(filled)
		cached, cachedErr := saltyaml.ParseYAML(filled, memory{})
		require.Equal(t, err, cachedErr)
		if err != nil {
			return
		}
		require.Positive(t, doc.Line(value.Int(0)))
		require.Equal(t, pyfmt.Repr(doc.Value), pyfmt.Repr(cached.Value))
		if other, err := saltyaml.Parse(fill(template, value.MarkedStr("x", value.Secret))); err == nil && !strings.Contains(template, "<<") {
			require.Equal(t, shape(other.Value), shape(doc.Value))
		}
		again := parse(t, saltyaml.Dump(doc.Value, saltyaml.DumpOptions{FlowLeaves: true}))
		require.Equal(t, pyfmt.Repr(value.Unmarked(doc.Value, value.Secret)).Text(), pyfmt.Repr(value.Unmarked(again, value.Secret)).Text())
	})
}

// shape spells the lists and maps in v, and nothing of its scalars.
func shape(v value.Value) string {
	var b strings.Builder
	switch v := v.(type) {
	case value.List:
		for _, item := range v.All() {
			b.WriteString("[" + shape(item) + "]")
		}
	case value.Map:
		for _, item := range v.All() {
			b.WriteString("{" + shape(item) + "}")
		}
	}
	return b.String()
}
