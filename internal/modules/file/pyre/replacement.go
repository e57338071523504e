package pyre

import (
	"fmt"

	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/value"
)

// Replacement is what takes the place of each match.
type Replacement []piece

// piece is literal text, or a group of the match.
type piece struct {
	text  value.String
	group *regex.Piece
}

// Literal returns a replacement in which a backslash means nothing.
func Literal(text value.String) Replacement { return Replacement{{text: text}} }

// Template reads a replacement with Python's escapes: \1, \g<name>, \n and so on.
func (p *Pattern) Template(repl value.String) (r Replacement, err error) {
	err = p.shared.Use(maxSteps, func(re *regex.Regexp) error {
		for text, mark := range repl.Stretches() {
			if mark&value.Outside != 0 {
				r = append(r, piece{text: value.MarkedStr(text, mark)})
				continue
			}
			parts, err := re.ParseReplacement(text)
			if err != nil {
				return fmt.Errorf("repl `%.200s`: %w; to keep backslashes, set backslash_literal", repl, err)
			}
			for _, part := range parts {
				if literal, ok := part.Literal(); ok {
					r = append(r, piece{text: value.MarkedStr(literal, mark)})
				} else {
					r = append(r, piece{group: &part})
				}
			}
		}
		return nil
	})
	return r, err
}

// Replace replaces the first count matches, or all if count is 0, and returns how many it did.
func (p *Pattern) Replace(text string, with Replacement, count, maxSize int) (result value.String, n int, err error) {
	var b value.StringBuilder
	done := 0
	err = p.shared.Use(maxSteps, func(re *regex.Regexp) error {
		for match := range re.All(text) {
			b.AddText(text[done:match[0]], 0)
			with.expand(&b, text, match)
			if b.Len() > maxSize {
				return fmt.Errorf("the result would be larger than %d MiB", maxSize>>20)
			}
			done = match[1]
			if n++; n == count {
				break
			}
		}
		return nil
	})
	if err != nil {
		return result, 0, err
	}
	b.AddText(text[done:], 0)
	return b.Build(), n, nil
}

func (r Replacement) expand(b *value.StringBuilder, text string, match []int) {
	for _, piece := range r {
		if piece.group == nil {
			b.Add(piece.text)
		} else {
			b.AddText(piece.group.Expand(text, match), 0)
		}
	}
}
