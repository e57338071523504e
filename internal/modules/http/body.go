package http

import (
	"encoding/json"
	"errors"
	"html"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

var (
	jsonStart     = lazy.Regexp(`^\s*(\{|\[\s*["{\[])`)
	formStart     = lazy.Regexp(`^[\w.\[\]-]+=`)
	jsonFormStart = lazy.Regexp(`^\w+=\{`) // as in Slack's payload={...}
)

// buildBody spells data as its content type asks. In a text, that applies to
// the outside stretches alone.
func buildBody(data value.Value, contentType string) (string, error) {
	contentType = strings.ToLower(contentType)
	switch data := data.(type) {
	case nil:
		return "", nil
	case value.String:
		return escapeBody(data, contentType).Text(), nil
	case value.Map:
		if !strings.Contains(contentType, "json") {
			return encodeForm(data), nil
		}
	case value.List:
		if !strings.Contains(contentType, "json") {
			return "", errors.New("a list can be sent only with a Content-Type of JSON")
		}
	}
	return pyfmt.JSON(data, pyfmt.JSONOptions{}).Text(), nil
}

// escapeBody goes by the content type, or without one by how the author's text begins.
func escapeBody(body value.String, contentType string) value.String {
	authors := mapOutside(body, func(string) string { return "" }).Text()
	untyped := contentType == "" || strings.Contains(contentType, formType)
	switch {
	case strings.TrimSpace(authors) == "":
		return body // passed on whole, so there is no structure to break
	case strings.Contains(contentType, "json"), untyped && jsonStart().MatchString(authors):
		return escapeJSON(body)
	case strings.Contains(contentType, "xml"):
		return mapOutside(body, html.EscapeString)
	case untyped && jsonFormStart().MatchString(authors):
		return mapOutside(escapeJSON(body), escape)
	case untyped && formStart().MatchString(authors):
		return escapeForm(body)
	}
	return body
}

// escapeJSON keeps each outside stretch within its string, or makes it one scalar.
func escapeJSON(body value.String) value.String {
	var b value.StringBuilder
	inString, escaped := false, false
	for text, m := range body.Stretches() {
		if m&value.Outside != 0 {
			if escaped {
				b.AddText(`\`, 0)
			}
			b.AddText(jsonData(text, m, inString), m)
			escaped = false
			continue
		}
		b.AddText(text, m)
		for _, c := range text {
			if c == '"' && !escaped {
				inString = !inString
			}
			escaped = inString && c == '\\' && !escaped
		}
	}
	return b.Build()
}

func jsonData(text string, m value.Mark, inString bool) string {
	if m&spelling.Backslashed != 0 {
		if inString && json.Valid([]byte(`"`+text+`"`)) {
			return text
		}
		text = pyfmt.Unescape(text)
	}
	quoted := string(value.JSON(value.Str(text)))
	switch {
	case inString:
		return quoted[1 : len(quoted)-1]
	case json.Valid([]byte(text)) && !strings.ContainsAny(text, `"{[`):
		return text // a number, true, false or null
	}
	return quoted
}
