package py

import (
	"strings"
	"unicode"

	"github.com/natron/natron/value"
)

func isCased(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) || unicode.IsTitle(r) }

// Recase applies "lower", "upper", "casefold", "capitalize", "title" or "swapcase".
func (t *Thread) Recase(s value.String, how string) value.String {
	switch how {
	case "lower":
		return t.Rewrite(s, strings.ToLower)
	case "upper":
		return t.Rewrite(s, func(s string) string { return strings.ToUpper(strings.ReplaceAll(s, "ß", "SS")) })
	case "casefold":
		return t.Recase(t.Recase(s, "upper"), "lower")
	case "capitalize":
		return t.Capitalize(s, func(rune) bool { return false })
	case "title":
		return t.Capitalize(s, func(r rune) bool { return !isCased(r) })
	}
	return t.mapRunes(s, func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	})
}

func (t *Thread) mapRunes(s value.String, f func(rune) rune) value.String {
	t.Step(s.Len() / 4)
	return t.Rewrite(s, func(s string) string { return strings.Map(f, s) })
}

// Capitalize puts s in lower case, but for its first letter and those that
// follow the end of a word.
func (t *Thread) Capitalize(s value.String, endsWord func(rune) bool) value.String {
	first := true
	return t.mapRunes(s, func(r rune) rune {
		wasFirst := first
		if first = endsWord(r); wasFirst {
			return unicode.ToTitle(r)
		}
		return unicode.ToLower(r)
	})
}

// HasCase reports whether s has letters, all in "lower", "upper" or "title" case.
func (t *Thread) HasCase(s value.String, how string) bool {
	return strings.ContainsFunc(s.Text(), isCased) && t.Recase(s, how).Text() == s.Text()
}

func isClass(c *Call) Value {
	text, class := c.Text().Text(), unicode.IsDigit
	c.Step(len(text) / 4)
	switch c.Name {
	case "isalpha":
		class = unicode.IsLetter
	case "isalnum":
		class = func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	case "isnumeric":
		class = unicode.IsNumber
	case "isspace":
		class = IsSpace
	case "isascii":
		text, class = text+"a", func(r rune) bool { return r <= unicode.MaxASCII }
	case "isprintable":
		text, class = text+"a", unicode.IsPrint
	case "isidentifier":
		if strings.IndexFunc(text, unicode.IsDigit) == 0 {
			return value.Bool(false)
		}
		class = func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	}
	return value.Bool(text != "" && strings.TrimLeftFunc(text, class) == "")
}
