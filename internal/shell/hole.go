package shell

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// held is the marks of text that must stay data.
const held = value.Outside | value.Secret

// A token stands for a hole in a skeleton. It is spelt as an identifier, which
// parses wherever text can stand.
const tokenPrefix = "__natron_"

var (
	token = regexp.MustCompile(tokenPrefix + `(\d+)__`)
	// plainWord means nothing to a shell; plainQuoted, nothing between quotes.
	plainWord   = lazy.Regexp(`^[\w@%+=:,./\x{80}-\x{10FFFF}-]*$`)
	plainQuoted = lazy.Regexp(`^[ \w@%+=:,./\x{80}-\x{10FFFF}-]*$`)
	plainNumber = lazy.Regexp(`^-?\d+$`)
	// quotedWord is what the quote filter makes.
	quotedWord = lazy.Regexp(`^(?:[\w@%+=:,./-]|'[^']*'|"'"|\\')+$`)
)

// hole is a stretch of outside or secret text that has been cut out of a command.
type hole struct {
	text string
	mark value.Mark
}

func (h hole) outside() bool { return h.mark&value.Outside != 0 }

// quoted reports whether the hole is a whole word from the quote filter.
func (h hole) quoted() bool {
	return h.mark&spelling.ShellQuoted != 0 && quotedWord().MatchString(h.text)
}

// unspelt returns the text without the quoting that a filter added and that a
// shell would have removed, had the text been pasted in.
func (h hole) unspelt(q quoting) string {
	switch {
	case q == bare && h.quoted():
		if words, err := Split(value.Str(h.text)); err == nil && len(words) == 1 {
			return words[0].Text()
		}
	case h.mark&spelling.Backslashed != 0:
		return unescape(h.text, q)
	case q == single && h.mark&spelling.Doubled != 0:
		return strings.ReplaceAll(h.text, "''", "'")
	}
	return h.text
}

var (
	bareEscape   = lazy.Regexp(`(?s)\\(.)`)
	doubleEscape = regexp.MustCompile("\\\\([\\\\\"$`])")
)

// unescape removes backslashes as a shell does. A here-document keeps them, so
// that JSON in one stays JSON.
func unescape(text string, q quoting) string {
	switch q {
	case bare:
		return bareEscape().ReplaceAllString(text, "$1")
	case double:
		return doubleEscape.ReplaceAllString(text, "$1")
	case dollarSingle:
		return pyfmt.Unescape(text)
	}
	return text
}

// holes are those of one command, by the number in their tokens.
type holes []hole

// cut adds the holes of s, and returns its skeleton.
func (all *holes) cut(s value.String) (string, error) {
	var skeleton strings.Builder
	for text, m := range pieces(s) {
		switch {
		case m&held == 0 && strings.Contains(text, tokenPrefix):
			return "", fmt.Errorf("a command with outside or secret text may not use the reserved word %s", tokenPrefix)
		case m&held == 0:
			skeleton.WriteString(text)
		case strings.Contains(text, "\x00"):
			return "", errors.New("the command holds a NUL byte, which no program can be given; pass the text on stdin")
		default:
			fmt.Fprintf(&skeleton, "%s%d__", tokenPrefix, len(*all))
			*all = append(*all, hole{text, m})
		}
	}
	return skeleton.String(), nil
}

// pieces is s.Stretches, except that a word from the quote filter stays whole
// even if only a part of it is secret.
func pieces(s value.String) iter.Seq2[string, value.Mark] {
	return func(yield func(string, value.Mark) bool) {
		var word hole
		for text, m := range s.Stretches() {
			if m&spelling.ShellQuoted != 0 {
				word = hole{word.text + text, word.mark | m}
				continue
			}
			if word.mark != 0 && !yield(word.text, word.mark) || !yield(text, m) {
				return
			}
			word = hole{}
		}
		if word.mark != 0 {
			yield(word.text, word.mark)
		}
	}
}

// match is one token in a skeleton.
type match struct{ start, end, hole int }

func tokens(skeleton string) []match {
	var found []match
	for _, at := range token.FindAllStringSubmatchIndex(skeleton, -1) {
		n, _ := strconv.Atoi(skeleton[at[2]:at[3]])
		found = append(found, match{at[0], at[1], n})
	}
	return found
}

// outsideIn returns the holes of outside text whose tokens are in a skeleton.
func (all holes) outsideIn(skeleton string) []hole {
	var found []hole
	for _, m := range tokens(skeleton) {
		if all[m.hole].outside() {
			found = append(found, all[m.hole])
		}
	}
	return found
}

// restore puts the holes back into a skeleton.
func (all holes) restore(skeleton string) value.String {
	var b value.StringBuilder
	end := 0
	for _, m := range tokens(skeleton) {
		b.AddText(skeleton[end:m.start], 0)
		b.AddText(all[m.hole].text, all[m.hole].mark)
		end = m.end
	}
	b.AddText(skeleton[end:], 0)
	return b.Build()
}

// parse reads a skeleton as bash, whose syntax takes in that of sh.
func parse(skeleton string) (*syntax.File, error) {
	tree, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(skeleton), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fmt.Errorf("line %d: %s", fault.Pos.Line(), token.ReplaceAllString(fault.Text, "..."))
	}
	return tree, err
}

// refuse is [guard.Refuse], for a command that may hold only secrets. To trust
// those would be no way out.
func refuse(command value.String, deed string) error {
	if !guard.IsOutside(command) {
		return fmt.Errorf("a secret in the command %s; pass it in env or on stdin", deed)
	}
	return guard.Refuse(command, deed)
}
