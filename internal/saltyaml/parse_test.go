package saltyaml_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// memory is a cache that forgets nothing.
type memory map[string]*saltyaml.Skeleton

func (m memory) Get(text string) (*saltyaml.Skeleton, bool) { return m[text], m[text] != nil }

func (m memory) Put(text string, s *saltyaml.Skeleton, _ int) { m[text] = s }

// recorded reads answers that Salt 3006 gave to generated input.
func recorded[T any](t *testing.T, name string) (cases []T) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cases))
	return cases
}

func TestReadsWhatSaltReads(t *testing.T) {
	for _, c := range recorded[struct{ Text, Repr string }](t, "loaded.json") {
		for _, cache := range []saltyaml.Cache{nil, memory{}} {
			doc, err := saltyaml.ParseYAML(value.Str(c.Text), cache)
			if c.Repr == "" {
				require.Error(t, err, "%q", c.Text)
				continue
			}
			require.NoError(t, err, "%q", c.Text)
			assert.Equal(t, c.Repr, pyfmt.Repr(doc.Value).Text(), "%q", c.Text)
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":          "None",
		"# nothing": "None",
		"[yes, No, on, OFF, y, yEs, ~, None, '1']":               "[True, False, True, False, 'y', 'yEs', None, 'None', '1']",
		"[0644, -0644, 089, 0o17, 0x1F, 0b11, 1_000, 12:30]":     "[644, -420, '089', '0o17', 31, 3, 1000, 750]",
		"[20240101120000123456, 1e3, 1.5e+3, 1.10, -.inf]":       "[20240101120000123456, '1e3', 1500.0, 1.1, -inf]",
		"[2024-01-01, !!str 1, !!int '5', !!float 2, !!bool oN]": "['2024-01-01', '1', 5, 2.0, True]",
		"[!!binary aGk=, !!null x]":                              "['hi', None]",
		`["a\/b", 'a\/b', "a\\/b", "\ud83d\ude80"]`:              `['a/b', 'a\\/b', 'a\\/b', '🚀']`,
		"[http://x/y?z, a ? b, {? k : v}]":                       "['http://x/y?z', 'a ? b', {'k': 'v'}]",
		"\ufeffa: 1\r\nb: |\r\n  x\r\n":                          `{'a': 1, 'b': 'x\n'}`,
		"%YAML 1.1\n---\na: &a1 |2\n    x1\nb: *a1\n...\n":       `{'a': '  x1\n', 'b': '  x1\n'}`,
		"a: &a {x: 1, y: 2}\nb: {y: 3, <<: [*a, {z: 4}]}":        "{'a': {'x': 1, 'y': 2}, 'b': {'z': 4, 'x': 1, 'y': 3}}",
		"'<<': {a: 1}": "{'<<': {'a': 1}}",
		"[\ufdd00\ufdd0, \"\\uFDD00\\U0000fdd0\", \\ufdd0]": `['\ufdd00\ufdd0', '\ufdd00\ufdd0', '\\ufdd0']`,
	} {
		for _, cache := range []saltyaml.Cache{nil, memory{}} {
			doc, err := saltyaml.ParseYAML(value.Str(text), cache)
			require.NoError(t, err, text)
			assert.Equal(t, want, pyfmt.Repr(doc.Value).Text(), text)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":                `line 3: the key "a" is already in this map`,
		"1: a\n0x1: b":                    `line 2: the key 1 is already in this map`,
		"a: 1\n---\nb: 2":                 "line 2: a second document",
		"x: 0\na:\n    b: 1\n  c: 2":      "line 4: this does not line up",
		"a: b: c":                         "line 1: a key cannot start here",
		"a:\u00a01\nb: 2":                 "line 1: this line has a no-break space",
		"a: 1\nb:\u00a02\nc: 3":           "line 2: this line has a no-break space",
		"a:\n  - b\n  -\u00a0c\nd: 1":     "line 3: this line has a no-break space",
		"a:\n  b:\u00a01":                 "line 2: this line has a no-break space",
		"a:\n\u00a0\u00a0b: 1":            "line 2: this line has a no-break space",
		"a:\n  -\u00a0b":                  "line 2: this line has a no-break space",
		"a:\n  - b:\u00a01":               "line 2: this line has a no-break space",
		"a: - b":                          "line 1: a list item cannot start here",
		"a:\n\tb: 1":                      "line 2: this line is indented with a tab",
		"a: 1\n\tb: 1":                    "line 2: this line is indented with a tab",
		"a: 1\nb\nc: 2":                   "line 2: this line is neither",
		"a: 1\nb: 'x\nc: 2\n":             "line 2: a quote opens here",
		"a: 1\nb: [x\nc: 2\n":             "line 2: the list that opens here",
		"a: 1\nb: {x: 1\nc: 2\n":          "line 2: the map that opens here",
		"a: 1\nb: {x: $[[ y ]]}":          "line 2: $[[ ... ]] needs quotes",
		"a: [x,\n  v$[[ y ]]]":            "line 2: $[[ ... ]] needs quotes",
		"a: {x: '$[[ y ]]' z: 1}":         "line 1: the map that opens here",
		"a: 1\nb: {x:}":                   "line 2: a colon between brackets",
		"a: 1\nb: \"C:\\dir\"":            "line 2: a backslash",
		"a: 1\ntgt: *":                    "line 2: *, & and ! start",
		"a: 1\ntgt: *web":                 "line 2: unknown anchor 'web'",
		"a: 1\nb: @x":                     `line 2: a key or value cannot start with "@"`,
		"a: 1\n`b`: 2":                    "line 2: a key or value cannot start with \"`\"",
		"é: [ü, %x]":                      `line 1: a key or value cannot start with "%"`,
		"a: 1\nb: > c":                    "line 2: text after | or >",
		"a: 1\nb: {{ x }}":                "line 2: a list or map cannot be a key",
		"a: 1\nb: !py x":                  "line 2: the tag !py is not supported",
		"a: 1\nb: !!set {x}":              "line 2: the tag !!set is not supported",
		"a: 1\nb: !!int x":                "line 2: this is not an integer",
		"a: 1\nb: &b [*b]":                "line 2: the alias *b is inside what it repeats",
		"a: 1\n<<: 2":                     "line 2: << merges a map",
		"<<:\n- {a: 1}\n- {a: 2}":         `line 2: the key "a" is in two of the maps`,
		"a: 1\nb: \x00":                   "line 2: this line holds a control character",
		"a: 1\nb: caf\xe9":                "line 2: this line is not valid UTF-8; save it as UTF-8",
		"a: " + strings.Repeat("1", 5000): "line 1: a number has more than the limit of 4300 digits",
	} {
		for _, cache := range []saltyaml.Cache{nil, memory{}} {
			_, err := saltyaml.ParseYAML(value.Str(text), cache)
			require.ErrorAs(t, err, new(*saltyaml.Error), "%.40q", text)
			assert.ErrorContains(t, err, want, "%.40q", text)
		}
	}
}

// aliases repeats first, ten times over at each level.
func aliases(first, level string, levels int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "a0: &a0 %s\n", first)
	for i := range levels {
		fmt.Fprintf(&b, "a%d: &a%[1]d "+level+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	deepened := "- &a " + strings.Repeat("[", 150) + strings.Repeat("]", 150) + "\n- " + strings.Repeat("[", 150) + "*a" + strings.Repeat("]", 150)
	for name, c := range map[string]struct {
		text value.String
		want string
	}{
		"alias bomb":            {value.Str(aliases("x", "[%s]", 30)), "500000 values"},
		"merge bomb":            {value.Str(aliases("{}", "{<<: [%s]}", 30)), "500000 values"},
		"repeated text":         {value.Str(aliases(long, "[%s]", 3)), "128 MiB"},
		"repeated outside text": {fill(aliases("$", "[%s]", 3), outside(long)), "128 MiB"},
		"huge":                  {value.Str(strings.Repeat(long, 9)), "8 MiB"},
		"many":                  {value.Str("[" + strings.Repeat("a,", 1<<20) + "]"), "500000 values"},
		"directives":            {value.Str(strings.Repeat("%TAG !a! b\n", 2000)), "1000 %TAG"},
		"deep flow":             {value.Str(strings.Repeat("[", 20_000)), "200 deep"},
		"deep block":            {value.Str(strings.Repeat("- ", 201) + "a"), "200 deep"},
		"deep through aliases":  {value.Str(deepened), "200 deep"},
	} {
		_, err := saltyaml.Parse(c.text)
		assert.ErrorContains(t, err, "limit of "+c.want, name)
	}
}

func TestLine(t *testing.T) {
	text := fill("base: &base\n  x: $\nstep:\n  <<: *base\n\n  list:\n    - a\n    - {b: 1,\n       c: 2}\n  $: 1\n",
		outside("two\nlines"))
	doc, err := saltyaml.Parse(text)
	require.NoError(t, err)
	step, list := value.Str("step"), value.Str("list")
	assert.Equal(t, 1, doc.Line())
	assert.Equal(t, 4, doc.Line(step))
	assert.Equal(t, 2, doc.Line(step, value.Str("x")), "a merged key")
	assert.Equal(t, 8, doc.Line(step, list, value.Int(0)))
	assert.Equal(t, 10, doc.Line(step, list, value.Int(1), value.Str("c")))
	assert.Equal(t, 11, doc.Line(step, value.Str("two\nlines")))
	assert.Equal(t, 7, doc.Line(step, list, value.Int(9), step), "as far as the path exists")
	assert.Equal(t, strings.Index(text.Text(), "list:"), doc.Offset(step, list))
}

func TestEveryKindOfLineEndCounts(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text := "a: 1" + end + end + "b: 2" + end
		doc, err := saltyaml.Parse(value.Str(text))
		require.NoError(t, err)
		assert.Equal(t, 3, doc.Line(value.Str("b")), "%q", end)

		_, err = saltyaml.Parse(value.Str(text + "c: d: e"))
		require.ErrorContains(t, err, "line 4:", "%q", end)
	}
}

func TestJSON(t *testing.T) {
	doc, err := saltyaml.ParseJSON(value.Str("\ufeff{\"a\": 1,\n\"b\": [\"yes\", \"\\/?\", 1e3,\n null, true], \"a\": 20240101120000123456}"), nil)
	require.NoError(t, err)
	assert.Equal(t, "{'a': 20240101120000123456, 'b': ['yes', '/?', 1000.0, None, True]}", pyfmt.Repr(doc.Value).Text())
	assert.Equal(t, 3, doc.Line(value.Str("b"), value.Int(3)))

	_, err = saltyaml.ParseJSON(value.Str("{\n\"a\": 1,\n}"), nil)
	assert.ErrorContains(t, err, "line 3: found '}' where JSON needs a key")
}

func TestLoadParsesOutsideTextAndKeepsItMarked(t *testing.T) {
	for _, load := range []func(value.String) (value.Value, error){saltyaml.Load, saltyaml.LoadJSON} {
		v, err := load(outside(`{"a": ["b", 1]}`))
		require.NoError(t, err)
		assert.Equal(t, value.Marked(value.NewMap(value.F("a", value.NewList(value.Str("b"), value.Int(1)))), value.Outside), v)

		_, err = load(value.MarkedStr("*hunter2", value.Secret))
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "*")
	}
}

func TestEventsShareASkeleton(t *testing.T) {
	cache := memory{}
	for n := range 200 {
		doc, err := saltyaml.ParseYAML(fill(fmt.Sprintf("run_%d: {n: %[1]d, v: $}\n", n), outside(strings.Repeat("x", n))), cache)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("{'run_%d': {'n': %[1]d, 'v': '%s'}}", n, strings.Repeat("x", n)), pyfmt.Repr(doc.Value).Text())
	}
	assert.Len(t, cache, 1)
}

func BenchmarkParse(b *testing.B) {
	for _, states := range []int{1, 1000, 10_000} {
		var text strings.Builder
		for i := range states {
			fmt.Fprintf(&text, "step_%d:\n  cmd.run:\n    - name: echo hello\n    - timeout: 30\n", i)
		}
		b.Run(fmt.Sprint(states), func(b *testing.B) {
			for b.Loop() {
				if _, err := saltyaml.Parse(value.Str(text.String())); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestANoBreakSpaceWithinAValueIsText(t *testing.T) {
	const text = "Note:\u00a0x"
	got, err := saltyaml.Load(value.Str("a: " + text + "\nb:\n  - '" + text + "'\n  - 10\u00a0km"))
	require.NoError(t, err)
	want := value.NewMap(value.F("a", value.Str(text)), value.F("b", value.Strings(text, "10\u00a0km")))
	assert.True(t, value.Equal(want, got), "got %v", got)
}
