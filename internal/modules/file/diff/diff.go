// Package diff shows how a file changes, in the unified form that Salt reports,
// without giving secrets away.
package diff

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/natron/natron/value"
)

const (
	// MaxBytes is the size of the largest file whose lines are compared.
	MaxBytes = 1 << 20
	// maxLines bounds the stretch that is compared, as the time is at least quadratic in it.
	maxLines = 4000
	context  = 3
	tooLarge = "Replace large file"
)

// Unified returns the diff from before to after, or a few words if either is
// binary or too large. Lines keep the marks they have in after. If a line that is
// added holds a secret, those that are removed are secret too: they may hold its
// forerunner.
func Unified(before string, after value.String) value.String {
	return compare(before, after, "")
}

// Spaced is [Unified] as file.append reports it: the lines have no endings, and
// an empty line follows each heading.
func Spaced(before string, after value.String) value.String {
	return compare(before, after, "\n")
}

func compare(before string, after value.String, separator string) value.String {
	switch was, is := IsText(before), IsText(after.Text()); {
	case !was && !is:
		return value.Str("Replace binary file")
	case !was:
		return value.Str("Replace binary file with text file")
	case !is:
		return value.Str("Replace text file with binary file")
	case len(before) > MaxBytes || after.Len() > MaxBytes:
		return value.Str(tooLarge)
	}
	c := comparison{separator: separator}
	c.before, c.after = c.split(value.Str(before)), c.split(after)
	if c.narrow(); max(len(c.before), len(c.after)) > maxLines {
		return value.Str(tooLarge)
	}
	return c.format(difflib.NewMatcher(texts(c.before), texts(c.after)).GetGroupedOpCodes(context))
}

// IsText judges a file by its first bytes: text has no NUL, and is UTF-8 or mostly ASCII.
func IsText(content string) bool {
	head := content[:min(len(content), 512)]
	odd := 0
	for _, r := range head {
		switch r {
		case 0:
			return false
		case utf8.RuneError:
			odd++
		}
	}
	return odd*10 <= len(head)*3
}

type comparison struct {
	before, after []value.String
	skipped       int // lines dropped from the start of both
	separator     string
}

func (c *comparison) split(s value.String) []value.String {
	var lines []value.String
	start := 0
	for line := range strings.Lines(s.Text()) {
		end := start + len(line)
		if c.separator != "" {
			line = strings.TrimRight(line, "\r\n")
		}
		lines = append(lines, s.Slice(start, start+len(line)))
		start = end
	}
	return lines
}

// narrow drops what long files share at each end, so that a small change to one
// is still shown.
func (c *comparison) narrow() {
	if max(len(c.before), len(c.after)) <= maxLines {
		return
	}
	shorter := min(len(c.before), len(c.after))
	head, tail := 0, 0
	for head < shorter && c.before[head].Text() == c.after[head].Text() {
		head++
	}
	for head+tail < shorter && c.before[len(c.before)-1-tail].Text() == c.after[len(c.after)-1-tail].Text() {
		tail++
	}
	c.skipped, tail = max(head-context, 0), max(tail-context, 0)
	c.before, c.after = c.before[c.skipped:len(c.before)-tail], c.after[c.skipped:len(c.after)-tail]
}

func (c *comparison) format(hunks [][]difflib.OpCode) value.String {
	var removed value.Mark
	for _, op := range slices.Concat(hunks...) {
		if op.Tag != 'e' {
			removed |= value.Concat(c.after[op.J1:op.J2]...).Marks() & value.Secret
		}
	}
	var b value.StringBuilder
	add := func(sign string, lines []value.String, m value.Mark) {
		for _, line := range lines {
			b.AddText(c.separator+sign, 0)
			// The line's end stays visible, so that a masked diff keeps its shape.
			body := len(strings.TrimSuffix(line.Text(), "\n"))
			b.Add(line.Slice(0, body).Marked(m))
			b.AddText(line.Text()[body:], 0)
		}
	}
	b.AddText("--- \n"+c.separator+"+++ \n", 0)
	for _, hunk := range hunks {
		first, last := hunk[0], hunk[len(hunk)-1]
		b.AddText(fmt.Sprintf("%s@@ -%s +%s @@\n", c.separator, c.span(first.I1, last.I2), c.span(first.J1, last.J2)), 0)
		for _, op := range hunk {
			if op.Tag == 'e' {
				add(" ", c.after[op.J1:op.J2], 0)
				continue
			}
			add("-", c.before[op.I1:op.I2], removed)
			add("+", c.after[op.J1:op.J2], 0)
		}
	}
	return b.Build()
}

func (c *comparison) span(start, end int) string {
	switch n := end - start; n {
	case 0:
		return fmt.Sprintf("%d,0", c.skipped+start)
	case 1:
		return fmt.Sprint(c.skipped + start + 1)
	default:
		return fmt.Sprintf("%d,%d", c.skipped+start+1, n)
	}
}

func texts(lines []value.String) []string {
	plain := make([]string, len(lines))
	for i, line := range lines {
		plain[i] = line.Text()
	}
	return plain
}
