package saltyaml

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

var (
	libraryPrefix = lazy.Regexp(`^yaml: (line \d+: )?`)
	holeInName    = regexp.MustCompile(`(^|[\s,\[{])[&*!]\S*` + bracket)
	tabInIndent   = lazy.Regexp(`^[ -]*\t`)
)

// decode parses the only document in text, and returns nil if there is none.
func decode(text string) (*yaml.Node, error) {
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	d := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	err := d.Decode(&first)
	if err == nil {
		err = d.Decode(&second)
	}
	switch {
	case err == nil:
		return nil, faultf(second.Line, "a second document starts here, and a file may hold only one")
	case !errors.Is(err, io.EOF):
		return nil, explain(libraryPrefix().ReplaceAllString(err.Error(), ""), d, text)
	case len(first.Content) == 0:
		return nil, nil
	}
	return first.Content[0], nil
}

// checkCharacters finds what yaml.v3 would refuse without saying where.
func checkCharacters(text string) error {
	for i, r := range text {
		cause := ""
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			cause = "this line is not valid UTF-8; save it as UTF-8"
		case r == '\t' || r == '\n' || r == '\r' || r == 0x85:
		case r < ' ' || r >= 0x7f && r < 0xa0 || r == 0xfffe || r == 0xffff:
			cause = "this line holds a control character, which YAML allows only as an escape in double quotes"
		}
		if cause != "" {
			line := 0
			for range lines(text[:i+1], yamlBreaks) {
				line++
			}
			return &fault{line, cause}
		}
	}
	return nil
}

// explain puts a problem that yaml.v3 reported into plain words, at the line to fix.
func explain(problem string, d *yaml.Decoder, text string) error {
	found := markedLine(d, "parser", "parser", "problem_mark")
	opened := markedLine(d, "parser", "parser", "context_mark")
	source := lineOf(text, found)
	character := characterAt(source, marked(d, "column", "parser", "parser", "problem_mark"))
	line, cause := found, problem
	switch problem {
	case "could not find expected ':'":
		line, cause = opened, "this line is neither `key: value` nor a list item"
	case "found unexpected end of stream", "found unexpected document indicator":
		line, cause = opened, "a quote opens here and never closes"
	case "did not find expected ',' or ']'":
		line, cause = opened, "the list that opens here lacks a comma or its closing ]"
	case "did not find expected ',' or '}'":
		line, cause = opened, "the map that opens here lacks a comma or its closing }"
	case "did not find expected key", "did not find expected '-' indicator", "did not find expected <document start>":
		cause = "this does not line up with the keys or items above it, or follows a finished value; check its indentation and quotes"
	case "mapping values are not allowed in this context":
		cause = "a key cannot start here; check the indentation, or quote a value that holds `: `"
	case "block sequence entries are not allowed in this context":
		cause = "a list item cannot start here; give it a line of its own, or quote the value"
	case "did not find expected node content":
		cause = "a value is missing here"
	case "did not find expected comment or line break":
		cause = "text after | or > belongs on the next line; quote a value that starts with either"
	case "found unknown escape character":
		cause = `a backslash in double quotes starts no known escape; write \\, or use single quotes`
	case "found character that cannot start any token":
		cause = fmt.Sprintf("a key or value cannot start with %s unless it is quoted", character)
		if tabInIndent().MatchString(source) {
			cause = tabCause
		}
	case "found a tab character that violates indentation", "found a tab character where an indentation space is expected":
		cause = tabCause
	case "did not find expected alphabetic or numeric character", "did not find expected whitespace or line break",
		"did not find expected tag URI", "did not find the expected '>'":
		cause = "*, & and ! start the name of an alias, anchor or tag; quote a value that starts with one"
		if holeInName.MatchString(source) {
			cause = "outside or secret text cannot name an alias, anchor or tag; quote the value, or use `| trusted`"
		}
	}
	switch {
	case strings.HasPrefix(problem, "did not find expected ','") && strings.Contains(source, "$[[") && character == `"["`:
		line, cause = found, "$[[ ... ]] needs quotes around it inside { } or [ ]"
	case strings.HasPrefix(problem, "exceeded max depth"):
		return tooDeep(opened)
	case strings.HasPrefix(problem, "unknown anchor"):
		line = markedLine(d, "parser", "event", "start_mark")
		cause = fmt.Sprintf("%s; quote a value that starts with *", strings.TrimSuffix(problem, " referenced"))
	}
	// The parser may stumble only on the next line.
	for _, n := range []int{line, line - 1} {
		if n > 0 && noBreakSpace().MatchString(lineOf(text, n)) {
			return &fault{n, noBreakCause}
		}
	}
	return &fault{line, cause}
}

// noBreakSpace finds one in the indent, or after a dash or the first key.
var noBreakSpace = lazy.Regexp(`^[ -]*([\w.]+:)?\x{a0}`)

// mimicsSyntax reports whether an unquoted text looks like an indent, an item or a key, and is none only for its no-break space.
func mimicsSyntax(text string) bool {
	return strings.Contains(text, "\u00a0") && noBreakSpace().MatchString(text)
}

const (
	noBreakCause = "this line has a no-break space (U+00A0), as text copied from a web page may; YAML needs a plain one"
	tabCause     = "this line is indented with a tab; YAML needs spaces"
)

func tooDeep(line int) error {
	return faultf(line, "lists and maps nest more than the limit of %d deep", value.MaxDepth)
}

// markedLine reads a position from the decoder's private state. The line in
// yaml.v3's messages will not do: it is often where the enclosing map starts,
// and sometimes missing or one short.
func markedLine(d *yaml.Decoder, path ...string) int { return marked(d, "line", path...) }

// marked returns the line or the column of a position, counted from 1.
func marked(d *yaml.Decoder, axis string, path ...string) int {
	v := reflect.ValueOf(d)
	for _, name := range append(path, axis) {
		if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
			return 1
		}
		v = v.FieldByName(name)
	}
	if !v.CanInt() {
		return 1
	}
	return int(v.Int()) + 1
}

func characterAt(line string, column int) string {
	switch runes := []rune(line); {
	case column > len(runes):
		return "this character"
	case runes[column-1] == '\t':
		return "a tab"
	default:
		return fmt.Sprintf(`"%c"`, runes[column-1])
	}
}

func lineOf(text string, n int) string {
	for line := range lines(text, yamlBreaks) {
		if n--; n == 0 {
			return line
		}
	}
	return ""
}
