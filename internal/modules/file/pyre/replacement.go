package pyre

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2"

	"github.com/natron/natron/value"
)

// Replacement is what takes the place of each match.
type Replacement []piece

// piece is literal text, or a group if that is not negative.
type piece struct {
	text  value.String
	group int
}

// Literal returns a replacement in which a backslash means nothing.
func Literal(text value.String) Replacement { return Replacement{{text, -1}} }

// token matches plain text, an octal escape, a group by number, a group by name,
// or another escape.
var token = regexp.MustCompile(`(?s)[^\\]+|\\(?:(0[0-7]{0,2}|[1-3][0-7]{2})|([1-9]\d?)|g<(\w+)>|(.?))`)

// Template reads a replacement with Python's escapes: \1, \g<name>, \n and so on.
func (p *Pattern) Template(repl value.String) (Replacement, error) {
	var r Replacement
	for text, mark := range repl.Stretches() {
		if mark&value.Outside != 0 {
			r = append(r, piece{value.MarkedStr(text, mark), -1})
			continue
		}
		for _, m := range token.FindAllStringSubmatch(text, -1) {
			literal, group, ok := p.read(m)
			if !ok {
				return nil, fmt.Errorf("repl: `%s` is neither an escape nor a group of the pattern; to keep backslashes, set backslash_literal", value.MarkedStr(m[0], mark))
			}
			r = append(r, piece{value.MarkedStr(literal, mark), group})
		}
	}
	return r, nil
}

func (p *Pattern) read(m []string) (literal string, group int, ok bool) {
	octal, name, other := m[1], m[2]+m[3], m[4]
	switch {
	case m[0][0] != '\\':
		return m[0], -1, true
	case octal != "":
		b, _ := strconv.ParseUint(octal, 8, 8)
		return string([]byte{byte(b)}), -1, true
	case name != "":
		if n, err := strconv.Atoi(name); err == nil {
			return "", n, n <= p.groups
		}
		group, ok = p.names[name]
		return "", group, ok
	case other == "":
		return "", -1, false
	}
	if i := strings.Index(`abfnrtv\`, other); i >= 0 {
		return "\a\b\f\n\r\t\v\\"[i : i+1], -1, true
	}
	return m[0], -1, escapedMark.MatchString(m[0])
}

func (r Replacement) expand(b *value.StringBuilder, text string, m *regexp2.Match) {
	for _, piece := range r {
		if piece.group < 0 {
			b.Add(piece.text)
		} else if g := m.GroupByNumber(piece.group); g != nil {
			b.AddText(text[g.Index:g.Index+g.Length], 0)
		}
	}
}
