package slsutil

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const maxBannerWidth = 1000

// The default words are Salt's, or every file with a banner would change on its first run.
type bannerArgs struct {
	Width      int           `arg:"width" default:"72" help:"the length of each line"`
	Comment    value.String  `arg:"commentchar" default:"#" help:"what starts and ends each line"`
	Border     value.String  `arg:"borderchar" default:"#" help:"the character of the first and last lines"`
	BlockStart *value.String `arg:"blockstart" help:"a line to put before, such as /*"`
	BlockEnd   *value.String `arg:"blockend" help:"a line to put after"`
	Title      value.String  `arg:"title" default:"THIS FILE IS MANAGED BY SALT - DO NOT EDIT" help:"the centred heading"`
	Text       value.String  `arg:"text" default:"The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning." help:"the paragraph below it"`
	Newline    bool          `arg:"newline" help:"end with a newline"`
}

func banner(_ context.Context, _ *orchestrate.Call, a bannerArgs) (orchestrate.Result, error) {
	comment := a.Comment.Text()
	left, right := strings.TrimRight(comment, " \t"), strings.TrimSpace(comment)
	room := a.Width - length(left) - length(right) - 2
	if room <= 0 || a.Width > maxBannerWidth {
		return orchestrate.Result{}, fmt.Errorf("width is %d; want more than %d, and at most %d", a.Width, a.Width-room, maxBannerWidth)
	}
	border := comment + strings.Repeat(fmt.Sprintf("%.1s", a.Border.Text()), room+2) + right
	spacer := comment + spaces(a.Width-2*length(comment)) + comment
	row := func(indent int, line string) string {
		return left + " " + spaces(indent) + line + spaces(room-indent-length(line)) + " " + right
	}

	marks := a.Comment.Marks() | a.Border.Marks() | a.Title.Marks() | a.Text.Marks()
	var lines []string
	edge := func(line *value.String) {
		if line != nil {
			lines, marks = append(lines, line.Text()), marks|line.Marks()
		}
	}
	edge(a.BlockStart)
	lines = append(lines, border, spacer)
	for _, line := range wrap(a.Title.Text(), room) {
		// Python gives an odd space to the left only if the width is odd.
		spare := room - length(line)
		lines = append(lines, row(spare/2+spare&room&1, line))
	}
	lines = append(lines, spacer)
	for _, line := range wrap(a.Text.Text(), room) {
		lines = append(lines, row(0, line))
	}
	lines = append(lines, border)
	edge(a.BlockEnd)
	if a.Newline {
		lines = append(lines, "")
	}
	return orchestrate.Return(value.MarkedStr(strings.Join(lines, "\n"), marks&(value.Outside|value.Secret))), nil
}

// wrap fills lines with words, which may part after a hyphen, and cuts those that no line can hold.
func wrap(text string, width int) []string {
	var lines []string
	var line []rune
	flush := func(n int) {
		lines, line = append(lines, strings.TrimSpace(string(line[:n]))), line[n:]
	}
	for word := range strings.FieldsSeq(text) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		for _, piece := range pieces([]rune(word)) {
			if len(line) > 0 && len(line)+len(piece) > width && (len(piece) <= width || len(line) >= width) {
				flush(len(line))
			}
			for line = append(line, piece...); len(line) > width; {
				flush(width)
			}
		}
	}
	if len(line) > 0 {
		flush(len(line))
	}
	return lines
}

// pieces parts a word after each hyphen that has two letters on either side.
func pieces(word []rune) (parts [][]rune) {
	for i := 2; i+2 < len(word); i++ {
		if word[i] == '-' && hyphenated().MatchString(string(word[i-2:i+3])) {
			parts, word, i = append(parts, word[:i+1]), word[i+1:], 1
		}
	}
	return append(parts, word)
}

var hyphenated = lazy.Regexp(`\pL\pL-\pL\pL`)

func length(s string) int { return utf8.RuneCountInString(s) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
