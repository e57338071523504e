package pyfmt_test

import (
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON(text, 0)
	require.NoError(t, err)
	return v
}

func TestRepr(t *testing.T) {
	for text, want := range map[string]string{
		`[null, true, false, 1, 2.0, 1e16, 20240101120000123456]`: `[None, True, False, 1, 2.0, 1e+16, 20240101120000123456]`,
		`{"b": [], "a": {}}`:                               `{'b': [], 'a': {}}`,
		`["it's", "say \"x\"", "both ' \""]`:               `["it's", 'say "x"', 'both \' "']`,
		`"\t\n\r\\ \u0000 \u00a0 é \u200b 🚀 \udb40\udc01"`: `'\t\n\r\\ \x00 \xa0 é \u200b 🚀 \U000e0001'`,
	} {
		assert.Equal(t, want, pyfmt.Repr(parse(t, text)).Text())
	}
	assert.Equal(t, "it's", pyfmt.Str(value.Str("it's")).Text())
	assert.Equal(t, "None", pyfmt.Str(nil).Text())
}

func TestOutsideTextCannotRespellTheAuthorsQuote(t *testing.T) {
	s := value.Concat(value.Str("echo '"), value.MarkedStr(`"`, value.Outside), value.Str("'"))
	assert.Equal(t, `"echo '\"'"`, pyfmt.Repr(s).Text())
}

func TestJSON(t *testing.T) {
	v := parse(t, `{"b": ["<é🚀'\n\u007f", 1.0], "a": {}}`)
	for want, o := range map[string]pyfmt.JSONOptions{
		"{\"b\": [\"<é🚀'\\n\x7f\", 1.0], \"a\": {}}":                  {},
		`{"a":{},"b":["<\u00e9\ud83d\ude80'\n\u007f",1.0]}`:           {SortKeys: true, ASCII: true, ItemSeparator: ",", KeySeparator: ":"},
		"{\"b\": [\"\\u003cé🚀\\u0027\\n\x7f\", 1.0], \"a\": {}}":      {HTMLSafe: true},
		"{\n \"b\": [\n  \"<é🚀'\\n\x7f\",\n  1.0\n ],\n \"a\": {}\n}": {Indent: 1},
		"{\n\"b\": [\n\"<é🚀'\\n\x7f\",\n1.0\n],\n\"a\": {}\n}":        {Lines: true},
	} {
		assert.Equal(t, want, pyfmt.JSON(v, o).Text())
	}

	var b value.MapBuilder
	b.Put(value.Int(10), value.Float(math.NaN()))
	b.Put(value.Float(2.5), value.Float(math.Inf(-1)))
	b.Put(value.Bool(true), nil)
	assert.Equal(t, `{"true": null, "2.5": -Infinity, "10": NaN}`, pyfmt.JSON(b.Map(), pyfmt.JSONOptions{SortKeys: true}).Text())
}

func TestTheInsideOfAStringIsOneStretchThatUnescapes(t *testing.T) {
	pieces := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`\`, `'`, `"`, `\u`, "\xff", "\xed\xa0", "dc80", "🚀"})))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "pieces"), "")
		s := value.MarkedStr(text, value.Secret)
		for _, spelt := range []value.String{
			pyfmt.Repr(s), pyfmt.JSON(s, pyfmt.JSONOptions{}), pyfmt.JSON(s, pyfmt.JSONOptions{ASCII: true, HTMLSafe: true}),
		} {
			var marks []value.Mark
			for _, m := range spelt.Stretches() {
				marks = append(marks, m)
			}
			require.Equal(t, []value.Mark{0, value.Secret | spelling.Backslashed, 0}, marks)
			require.Equal(t, text, pyfmt.Unescape(spelt.Text()[1:spelt.Len()-1]))
		}
	})
}

func TestUnescapeLeavesWhatIsNoEscape(t *testing.T) {
	const text = `\q \x4 \uzzzz \UFFFFFFFF \`
	assert.Equal(t, text, pyfmt.Unescape(text))
}
