package shell

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// These errors are deeds for [refuse].
var (
	errNoSite     = errors.New("stands where the shell takes no data, such as in the name of a variable")
	errBackquoted = errors.New("cannot be kept as data among the escapes within `...`, for which $(...) serves")
)

var (
	userName   = lazy.Regexp(`^[a-zA-Z_][\w.-]*$`)
	rangeStart = lazy.Regexp(`\{[\w.-]*$`)
)

// variable names the shell variable that holds a hole's text.
func variable(hole int) string { return "natron_text_" + strconv.Itoa(hole) }

// fill replaces each token in a skeleton with what yields the hole's text.
func fill(skeleton string, found *places, all holes) (string, error) {
	skeleton, err := unquoteDocuments(skeleton, found.verbatim)
	if err != nil {
		return "", err
	}
	sites := map[int]site{}
	for _, s := range found.sites {
		sites[s.hole] = s
	}
	var b strings.Builder
	end := 0
	for _, m := range tokens(skeleton) {
		s, ok := sites[m.hole]
		before := skeleton[end:m.start]
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		switch {
		case !ok:
			return "", errNoSite
		case backslashes > 0 && s.backquoted:
			return "", errBackquoted
		case backslashes%2 == 1:
			before += s.disarm()
		}
		b.WriteString(before + s.filling(all[m.hole]))
		end = m.end
	}
	return b.String() + skeleton[end:], nil
}

// disarm returns what uses up a backslash before the hole, which would
// otherwise escape the start of the reference.
func (s site) disarm() string {
	switch s.quoting {
	case bare:
		return "\n" // the two vanish, as a backslash before a letter does
	case single, comment:
		return ""
	}
	return `\`
}

func (s site) filling(h hole) string {
	// With the ?, a function that is exported to another shell fails there
	// instead of going on with no text.
	reference := "${" + variable(s.hole) + "?}"
	switch {
	case s.quoting == comment:
		return ""
	case s.quoting == bare && h.mark&value.Secret == 0 && s.expandsEarly(h.text):
		return h.text
	case s.quoting == bare && s.backquoted:
		// In "`a \"b\"`" the parser and the shell differ on whether b is quoted.
		// This form is right either way.
		return `${0+"` + reference + `"}`
	case s.quoting == bare:
		return `"` + reference + `"`
	case s.quoting == single:
		return `'"` + reference + `"'`
	case s.quoting == dollarSingle:
		return `'"` + reference + `"$'`
	}
	return reference
}

// expandsEarly reports whether text completes ~user or {1..9}. A shell expands
// those before variables, so the text has to be written out.
func (s site) expandsEarly(text string) bool {
	if s.before == "~" {
		return userName().MatchString(text)
	}
	inRange := strings.HasSuffix(s.before, "..") || strings.HasPrefix(s.after, "..")
	return inRange && rangeStart().MatchString(s.before) && plainNumber().MatchString(text)
}

// verbatim is a here-document in which nothing is expanded.
type verbatim struct {
	*syntax.Redirect
	backquoted bool
}

// edit replaces a part of a skeleton.
type edit struct {
	start, end int
	text       string
}

// unquoteDocuments turns verbatim here-documents into ones that expand
// references, and nothing else.
func unquoteDocuments(skeleton string, documents []verbatim) (string, error) {
	var edits []edit
	for _, d := range documents {
		more, err := d.unquote(skeleton)
		if err != nil {
			return "", err
		}
		edits = append(edits, more...)
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(b.start, a.start) })
	for _, e := range edits {
		skeleton = skeleton[:e.start] + e.text + skeleton[e.end:]
	}
	return skeleton, nil
}

func (d verbatim) unquote(skeleton string) ([]edit, error) {
	const delimiter = tokenPrefix + "end"
	body, start := d.Hdoc.Lit(), int(d.Hdoc.Pos().Offset())
	escaped := strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`").Replace(body)
	if d.backquoted && escaped != body {
		return nil, errBackquoted
	}
	old := variables{}.expand(d.Word)
	rest, hasBody := strings.CutPrefix(skeleton[start:], body)
	rest, hasEnd := strings.CutPrefix(strings.TrimLeft(rest, "\t"), old)
	if !hasBody || !hasEnd || token.MatchString(old) {
		return nil, errNoSite
	}
	return []edit{
		{int(d.Word.Pos().Offset()), int(d.Word.End().Offset()), delimiter},
		{start, len(skeleton) - len(rest), escaped + delimiter},
	}, nil
}
