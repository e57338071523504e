package saltyaml

import (
	"strconv"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/pyfmt"
)

// A placeholder is a number between two of these. Unicode sets the character
// aside for such use; where an author writes it anyway, that is swapped too.
const bracket = "\ufdd0"

// oddEscape matches the escapes that the parser must not see: \/ and surrogate
// pairs, which JSON writes and yaml.v3 refuses, and spellings of bracket.
var oddEscape = lazy.Regexp(`^\\(?:/|(?:u|U0000)(?i:fdd0)|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))`)

// part is a piece of a scalar: the author's text, or else a hole.
type part struct {
	text string
	hole int
}

// swapped is a skeleton as the parser sees it, and what its placeholders replace.
type swapped struct {
	text  string
	parts []part
}

// swap puts placeholders in place of gaps, and of what Salt's parser accepts
// and yaml.v3 does not.
func swap(skeleton string) swapped {
	var out strings.Builder
	var parts []part
	start, holes := 0, 0
	for i := 0; i < len(skeleton); i++ {
		var p part
		switch rest := skeleton[i:]; {
		case rest[0] == gap:
			p.hole = holes
			holes++
		case strings.HasPrefix(rest, `\\`):
			i++
			continue
		case rest[0] == '\\':
			if p.text = oddEscape().FindString(rest[:min(len(rest), 12)]); p.text == "" {
				continue
			}
		case rest[0] == '?' && continuesScalar(skeleton[:i]):
			p.text = "?"
		case strings.HasPrefix(rest, bracket):
			p.text = bracket
		default:
			continue
		}
		out.WriteString(skeleton[start:i])
		out.WriteString(bracket + strconv.Itoa(len(parts)) + bracket)
		parts = append(parts, p)
		start = i + max(len(p.text), 1)
		i = start - 1
	}
	if parts == nil {
		return swapped{text: skeleton}
	}
	out.WriteString(skeleton[start:])
	return swapped{out.String(), parts}
}

// continuesScalar reports whether a ? after this text is part of a scalar, as in
// [http://host/?query], rather than the sign of a key.
func continuesScalar(before string) bool {
	word := strings.TrimRight(before, " \t")
	signs := "\n\r,[{"
	if len(word) < len(before) {
		signs += "-?:"
	}
	return word != "" && strings.IndexByte(signs, word[len(word)-1]) < 0
}

// restore splits the text of a parsed scalar into the author's text and holes.
func (s swapped) restore(text string, doubleQuoted bool) []part {
	var parts []part
	var own strings.Builder
	flush := func() {
		if own.Len() > 0 {
			parts = append(parts, part{text: own.String()})
			own.Reset()
		}
	}
	for i, piece := range strings.Split(text, bracket) {
		if i%2 == 0 {
			own.WriteString(piece)
			continue
		}
		n, _ := strconv.Atoi(piece) // only swap writes brackets
		switch p := s.parts[n]; {
		case p.text == "":
			flush()
			parts = append(parts, p)
		case doubleQuoted:
			own.WriteString(pyfmt.Unescape(p.text))
		default:
			own.WriteString(p.text)
		}
	}
	flush()
	return parts
}
