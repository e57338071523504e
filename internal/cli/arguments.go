package cli

import (
	"regexp"
	"strings"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

var (
	keyword       = regexp.MustCompile(`(?s)^([\pL_][\pL\pN_.-]*)=([^=].*)?$`)
	groupedDigits = regexp.MustCompile(`^\s*[\d_]*_[\d_]*\s*$`)
	jobID         = regexp.MustCompile(`^\d{20}$`)
)

// parseArguments reads a function's arguments as Salt does. An operator typed
// them, so they are not outside text.
func parseArguments(words []string) (args value.List, kwargs value.Map) {
	var bare []value.Value
	var named value.MapBuilder
	for _, word := range words {
		// A word of several lines is a script, even if it opens with an assignment.
		if name, text, ok := cutKeyword(strings.TrimSuffix(word, "\n")); ok && !strings.Contains(text, "\n") {
			named.Set(name, parseValue(text))
		} else if jobID.MatchString(word) {
			bare = append(bare, value.Str(word))
		} else {
			bare = append(bare, parseValue(word))
		}
	}
	return value.NewList(bare...), named.Map()
}

func cutKeyword(word string) (name, text string, ok bool) {
	match := keyword.FindStringSubmatch(word)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

// parseValue reads a word as YAML, unless that would lose some of what was typed.
func parseValue(word string) value.Value {
	text := value.Str(word)
	switch bare := strings.TrimSpace(word); {
	case word == "None":
		return nil
	case bare == "", bare == "---", bare == "...", word == "|", word == "!":
		return text
	case strings.ContainsAny(word, "\t\r\n"), groupedDigits.MatchString(word):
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
