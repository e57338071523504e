package pyre

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

var (
	escapedMark = regexp.MustCompile(`^\\[^0-9A-Za-z]`)
	hexEscape   = regexp.MustCompile(`^\\x([0-9A-Fa-f]{2})`)
	namedGroup  = regexp.MustCompile(`^\(\?P<(\w+)>`)
	namedAgain  = regexp.MustCompile(`^\(\?P=(\w+)\)`)
	condition   = regexp.MustCompile(`^\(\?\((\w+)\)`)
	inlineFlags = regexp.MustCompile(`^\(\?([aiLmsux]+)\)`)
	atMost      = regexp.MustCompile(`^\{,(\d*)\}`)
	comment     = regexp.MustCompile(`^\(\?#[^)]*\)`)
	restOfLine  = regexp.MustCompile(`^#.*`)
	classStart  = regexp.MustCompile(`^\[\^?\]?`)
)

// disarm spells each byte of outside text as an escape, which is literal wherever it stands.
func disarm(pattern value.String) (string, error) {
	var b strings.Builder
	for text, m := range pattern.Stretches() {
		if m&value.Outside == 0 {
			b.WriteString(text)
			continue
		}
		for i := 0; i < len(text); i++ {
			if escapedMark.MatchString(text[i:]) {
				i++
			} else if strings.IndexByte(`\^$*+?()[]{}|`, text[i]) >= 0 {
				return "", guard.Refuse(pattern, "would bring an operator into a regular expression, unless `| regex_escape` made it literal")
			}
			fmt.Fprintf(&b, `\x%02x`, text[i])
		}
	}
	return b.String(), nil
}

// translator turns Python's syntax into that of regexp2, which is .NET's. Named
// groups become plain ones, as .NET would number them after all the others.
type translator struct {
	rest             string
	verbose, inClass bool
	groups           int
	names            map[string]int
}

func (t *translator) translate() string {
	var b strings.Builder
	for t.rest != "" {
		switch {
		case t.rest[0] == '\\':
			b.WriteString(t.escape())
		case t.inClass:
			b.WriteString(t.member())
		case t.rest[0] == '(':
			b.WriteString(t.group())
		default:
			b.WriteString(t.other())
		}
	}
	return b.String()
}

// take consumes a match of re, and returns it with its groups, or nil.
func (t *translator) take(re *regexp.Regexp) []string {
	m := re.FindStringSubmatch(t.rest)
	if m != nil {
		t.rest = t.rest[len(m[0]):]
	}
	return m
}

func (t *translator) next() string {
	if t.rest == "" {
		return ""
	}
	b := t.rest[0]
	t.rest = t.rest[1:]
	return string(widen(b))
}

func (t *translator) escape() string {
	if m := t.take(hexEscape); m != nil {
		b, _ := strconv.ParseUint(m[1], 16, 8)
		return fmt.Sprintf(`\u%04x`, widen(byte(b)))
	}
	switch escape := t.next() + t.next(); escape {
	case `\Z`:
		return `\z`
	case `\<`, `\'`: // .NET starts a reference with these
		return escape[1:]
	default:
		return escape
	}
}

func (t *translator) member() string {
	c := t.next()
	if c == "[" {
		return `\[` // neither a POSIX class nor a subtraction
	}
	t.inClass = c != "]"
	return c
}

func (t *translator) group() string {
	if m := t.take(namedGroup); m != nil {
		t.groups++
		t.names[m[1]] = t.groups
		return "("
	}
	if m := t.take(namedAgain); m != nil {
		return `\k<` + t.number(m[1]) + ">"
	}
	if m := t.take(condition); m != nil {
		return "(?(" + t.number(m[1]) + ")"
	}
	if m := t.take(inlineFlags); m != nil {
		t.verbose = t.verbose || strings.Contains(m[1], "x")
		if kept := strings.NewReplacer("a", "", "L", "", "u", "").Replace(m[1]); kept != "" {
			return "(?" + kept + ")"
		}
		return ""
	}
	if t.take(comment) != nil {
		return ""
	}
	if !strings.HasPrefix(t.rest, "(?") {
		t.groups++
	}
	return t.next()
}

func (t *translator) number(name string) string {
	if n, ok := t.names[name]; ok {
		return strconv.Itoa(n)
	}
	return name
}

func (t *translator) other() string {
	if m := t.take(classStart); m != nil {
		t.inClass = true
		return strings.Replace(m[0], "]", `\]`, 1)
	}
	if m := t.take(atMost); m != nil {
		return "{0," + m[1] + "}"
	}
	if t.verbose && t.take(restOfLine) != nil {
		return ""
	}
	c := t.next()
	if c == "$" {
		return `(?:$|(?=\n\z))` // in RE2 mode it would not match before a final newline
	}
	return c
}
