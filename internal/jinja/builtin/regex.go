package builtin

import (
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/value"
)

func addRegexFilters(t table) {
	t.add("regex_search", "rgx ignorecase multiline", func(c *py.Call) py.Value { return regexGroups(c, false) })
	t.add("regex_match", "rgx ignorecase multiline", func(c *py.Call) py.Value { return regexGroups(c, true) })
	t.add("regex_replace", "rgx val ignorecase multiline", regexReplace)
	t.add("regex_escape", "", func(c *py.Call) py.Value {
		return c.Rewrite(c.Text(), func(s string) string {
			var b strings.Builder
			for _, char := range []byte(s) {
				if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", char) >= 0 {
					b.WriteByte('\\')
				}
				b.WriteByte(char)
			}
			return b.String()
		})
	})
}

// compile reads the pattern in argument 0, with the two flags from argument i on.
func compile(c *py.Call, i int) *regex.Regexp {
	var flags regex.Flags
	if c.Flag(i, false) {
		flags |= regex.IgnoreCase
	}
	if c.Flag(i+1, false) {
		flags |= regex.Multiline
	}
	re, err := regex.Compile(c.Thread, c.String(0).Text(), flags)
	if err != nil {
		c.Failf("the pattern %s: %w", c.Show(c.Arg(0)), err)
	}
	return re
}

// regexGroups returns the groups of the first match as a tuple, or None.
func regexGroups(c *py.Call, atStart bool) py.Value {
	s, re := c.Text(), compile(c, 1)
	find := re.Search
	if atStart {
		find = re.Match
	}
	match := find(s.Text())
	if match == nil {
		return nil
	}
	var groups []py.Value
	for i := 2; i < len(match); i += 2 {
		if groups = c.Append(groups, nil); match[i] >= 0 {
			groups[len(groups)-1] = c.Derive(s.Text()[match[i]:match[i+1]], s)
		}
	}
	return py.NewTuple(groups...)
}

func regexReplace(c *py.Call) py.Value {
	s, re, replacement := c.Text(), compile(c, 2), c.String(1)
	pieces, err := re.ParseReplacement(replacement.Text())
	if err != nil {
		c.Failf("the replacement %s: %w", c.Show(replacement), err)
	}
	b, text, done := c.Builder(), s.Text(), 0
	for match := range re.All(text) {
		b.Write(text[done:match[0]])
		for _, piece := range pieces {
			b.Write(piece.Expand(text, match))
		}
		done = match[1]
	}
	b.Write(text[done:])
	return value.MarkedStr(b.Build().Text(), c.Origin(s, replacement))
}
