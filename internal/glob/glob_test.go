package glob

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatchAgreesWithFnmatch(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"", "", "a"},
		{"salt/*/start", "salt/minion/web1/start", "salt/start"},
		{"a*b*b", "abb", "ab"},
		{"*a?c*", "aabcd", "aa"},
		{"*[0-9]x*", "a1b2xc", "a1bx"},
		{"?", "é", "ab"},
		{"*?", "\n", ""},
		{"[dw]*[!2m]", "web1", "web2"},
		{"[]]", "]", "[]]"},
		{"[!]]", "a", "]"},
		{"[a-]", "-", "b"},
		{"[^a]", "^", "b"},
		{"[!z-a]", "m", ""},
		{"[a", "[a", "a"},
		{"[]", "[]", ""},
		{`a\*`, `a\b`, "a*"},
		{"Web*", "Web1", "web1"},
	} {
		assert.True(t, Match(c.pattern, c.yes), "%q should match %q", c.pattern, c.yes)
		assert.False(t, Match(c.pattern, c.no), "%q should not match %q", c.pattern, c.no)
	}
}

func TestStarsDoNotBacktrack(t *testing.T) {
	assert.False(t, Match(strings.Repeat("*a", 200)+"*b*", strings.Repeat("a", 1<<20)))
}

func TestPrefix(t *testing.T) {
	for pattern, want := range map[string]string{
		"": " true", "web1": "web1 true", "a[b": "a[b true", "web*": "web false", "a?": "a false", "?": " false", "*": " false",
	} {
		literal, whole := Compile(pattern).Prefix()
		assert.Equal(t, want, fmt.Sprint(literal, " ", whole), pattern)
	}
}

func FuzzEscapedTextMatchesOnlyItself(f *testing.F) {
	f.Add("a[*]?[!b]\xff")
	f.Fuzz(func(t *testing.T, s string) {
		assert.True(t, Match(Escape(s), s))
		assert.False(t, Match(Escape(s), s+"x"))
	})
}
