package callargs

import (
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

var (
	// A word of several lines is a script, even if it opens with an assignment.
	keyword       = lazy.Regexp(`^([\pL_][\pL\pN_.-]*)=([^=\n].*)?\n?$`)
	groupedDigits = lazy.Regexp(`^\s*[\d_]*_[\d_]*\s*$`)
	jobID         = lazy.Regexp(`^\d{20}$`)
)

// Parse reads the words of a command line as Salt does. An operator typed them,
// so they are not outside text.
func Parse(words []string) (args value.List, kwargs value.Map) {
	bare, kwargs := Keywords(value.Strings(words...))
	items := bare.Items()
	for i, item := range items {
		if word := item.(value.String).Text(); !jobID().MatchString(word) {
			items[i] = ParseValue(word)
		}
	}
	return value.NewList(items...), kwargs
}

// Keywords takes the arguments that are spelt key=value out of a list. Marked text
// spells no key, and is not read as YAML.
func Keywords(list value.List) (args value.List, kwargs value.Map) {
	var bare []value.Value
	var named value.MapBuilder
	for _, item := range list.All() {
		word, _ := item.(value.String)
		key, _, _ := strings.Cut(word.Text(), "=")
		if !isKeyword(word, len(key)) {
			bare = append(bare, item)
		} else if text := word.Slice(len(key)+1, word.Len()); word.Marks() != 0 {
			named.Set(key, text)
		} else {
			named.Set(key, ParseValue(strings.TrimSuffix(text.Text(), "\n")))
		}
	}
	return value.NewList(bare...), named.Map()
}

// isKeyword judges by the author's text alone, so that outside text cannot change the answer.
func isKeyword(word value.String, keyLength int) bool {
	if keyLength == word.Len() {
		return false
	}
	var own strings.Builder
	for text, marks := range word.Stretches() {
		if marks != 0 {
			if own.Len() <= keyLength {
				return false
			}
			text = "x"
		}
		own.WriteString(text)
	}
	return keyword().MatchString(own.String())
}

// ParseValue reads a word as YAML, unless that would lose some of what was typed.
func ParseValue(word string) value.Value {
	text := value.Str(word)
	switch bare := strings.TrimSpace(word); {
	case word == "None":
		return nil
	case bare == "", bare == "---", bare == "...", word == "|", word == "!":
		return text
	case strings.ContainsAny(word, "\t\r\n"), groupedDigits().MatchString(word):
		return text
	}
	doc, err := saltyaml.Parse(text)
	if err != nil {
		return text
	}
	var meant bool
	switch doc.Value.(type) {
	case value.Map:
		meant = word[0] == '{'
	case value.List:
		meant = word[0] == '['
	default:
		meant = !strings.Contains(word, "#")
	}
	if !meant {
		return text
	}
	return doc.Value
}
