package pyre_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/value"
)

func sub(pattern value.String, repl, text string) (string, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return "", err
	}
	with, err := re.Template(value.Str(repl))
	if err != nil {
		return "", err
	}
	result, _, err := re.Replace(text, with, 0, 1<<20)
	return result.Text(), err
}

// Each want is what Python's re.sub gives for the same bytes.
func TestReplace(t *testing.T) {
	for _, c := range []struct{ pattern, repl, text, want string }{
		{`(?P<a>x)(y)(?P=a)`, `\2\1\g<a>\g<0>`, "xyx", "yxxxyx"},
		{`(?P<q>")?\w+(?(q)")`, `_`, `"a" b`, "_ _"},
		{`(a)|b`, `[\1]`, "ab", "[a][]"},
		{`(?<!#)on(?=\s)`, `off`, "#on on ", "#on off "},
		{`a$`, `b`, "a\na\n", "a\nb\n"},
		{`(?m)a$`, `b`, "a\na\n", "b\nb\n"},
		{`a\Z`, `b`, "a\n", "a\n"},
		{`xa{,2}`, `_`, "xaaa", "_a"},
		{`[]$[]+|[^]\w]`, `_`, "a]$[b-", "a_b_"},
		{"(?x) (a) # (not a group\n (b)", `\2`, "ab", "b"},
		{`x*`, `-`, "axb", "-a--b-"},
		{`\w+`, `$1\t\101\.`, "é", "é"},
		{`a`, `$1\t\101\.\\`, "a", "$1\tA\\.\\"},
		{`(?i)É|\xe9|\<b`, `e`, "É é \xe9 <B", "e é e e"},
	} {
		got, err := sub(value.Str(c.pattern), c.repl, c.text)
		require.NoError(t, err, c.pattern)
		assert.Equal(t, c.want, got, c.pattern)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ pattern, repl, want string }{
		{`(a`, ``, "a ( has no )"},
		{`(a)`, `\2`, `\2`},
		{`a`, `\g<name>`, `\g<name>`},
		{`a`, `C:\dir`, "backslash_literal"},
		{`a`, `end\`, "backslash_literal"},
		{``, strings.Repeat("x", 1<<20), "larger than 1 MiB"},
	} {
		_, err := sub(value.Str(c.pattern), c.repl, "a")
		require.ErrorContains(t, err, c.want)
	}
	_, err := pyre.ParseFlags([]string{"8", "sticky"})
	require.ErrorContains(t, err, `"sticky"`)
}

func TestOutsideTextIsLiteralWhereverItStands(t *testing.T) {
	for _, c := range []struct{ before, outside, after, text, want string }{
		{``, `a.c`, ``, "abc a.c", "abc _"},
		{`[`, `a-c`, `]`, "ab-", "_b_"},
		{`(?x)`, `a #b`, ``, "a a #b", "a _"},
		{`a{`, `2`, `}`, "aa a{2}", "aa _"},
	} {
		got, err := sub(value.Concat(value.Str(c.before), value.MarkedStr(c.outside, value.Outside), value.Str(c.after)), "_", c.text)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.outside)
	}
}
