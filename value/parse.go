package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

const (
	// MaxDepth is how deeply lists and maps may nest in parsed data.
	MaxDepth = 200
	// Converting a number is quadratic in its digits. Python stops here too.
	maxDigits = 4300
)

// SyntaxError says where text stops being JSON.
type SyntaxError struct {
	Line, Column int // from 1
	Cause        string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// ParseJSON reads one JSON value, and gives every string in it the marks m.
// Unlike encoding/json it keeps the order of keys and every digit of an
// integer. It skips a byte order mark. Its error is a [*SyntaxError].
func ParseJSON(text string, m Mark) (Value, error) {
	p := parser{text: strings.TrimPrefix(text, "\ufeff"), mark: m}
	v, err := p.value(0)
	if err == nil && p.peek() != endOfText {
		err = p.unexpected("the end of the text")
	}
	if err != nil {
		before := p.text[:p.at]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		return nil, &SyntaxError{strings.Count(before, "\n") + 1, len([]rune(line)) + 1, err.Error()}
	}
	return v, nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler]. Strings are unmarked.
func (m *Map) UnmarshalJSON(data []byte) error { return unmarshal(data, m) }

// UnmarshalJSON implements [encoding/json.Unmarshaler]. Strings are unmarked.
func (l *List) UnmarshalJSON(data []byte) error { return unmarshal(data, l) }

// UnmarshalJSON implements [encoding/json.Unmarshaler]. The string is unmarked.
func (s *String) UnmarshalJSON(data []byte) error { return unmarshal(data, s) }

func unmarshal[T Value](data []byte, into *T) error {
	v, err := ParseJSON(string(data), 0)
	if err != nil || v == nil {
		return err
	}
	typed, ok := v.(T)
	if !ok {
		return fmt.Errorf("got %s, want %s", TypeName(v), TypeName(*into))
	}
	*into = typed
	return nil
}

const endOfText = -1

type parser struct {
	text string
	at   int
	mark Mark
}

// peek skips white space and returns the next byte.
func (p *parser) peek() int {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return int(c)
		}
	}
	return endOfText
}

func (p *parser) take(c int) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) unexpected(want string) error {
	if rest := p.text[p.at:]; strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") {
		return errors.New("found a comment, which JSON does not allow")
	}
	for _, r := range p.text[p.at:] {
		return fmt.Errorf("found %q where JSON needs %s", r, want)
	}
	return fmt.Errorf("the text ends where JSON needs %s", want)
}

func (p *parser) value(depth int) (Value, error) {
	switch c := p.peek(); {
	case (c == '[' || c == '{') && depth == MaxDepth:
		return nil, fmt.Errorf("lists and maps nest more than %d deep", MaxDepth)
	case c == '[':
		return p.list(depth + 1)
	case c == '{':
		return p.object(depth + 1)
	case c == '"':
		return p.string()
	case c == '-' || '0' <= c && c <= '9':
		return p.number()
	case p.word("true"):
		return Bool(true), nil
	case p.word("false"):
		return Bool(false), nil
	case p.word("null"):
		return nil, nil
	}
	return nil, p.unexpected("a value")
}

func (p *parser) word(w string) bool {
	if !strings.HasPrefix(p.text[p.at:], w) {
		return false
	}
	p.at += len(w)
	return true
}

func (p *parser) list(depth int) (Value, error) {
	p.at++
	var items []Value
	for !p.take(']') {
		if len(items) > 0 && !p.take(',') {
			return nil, p.unexpected("',' or ']'")
		}
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return List{items}, nil
}

func (p *parser) object(depth int) (Value, error) {
	p.at++
	var b MapBuilder
	for first := true; !p.take('}'); first = false {
		if !first && !p.take(',') {
			return nil, p.unexpected("',' or '}'")
		}
		if p.peek() != '"' {
			return nil, p.unexpected("a key in double quotes")
		}
		k, err := p.string()
		if err != nil {
			return nil, err
		}
		if !p.take(':') {
			return nil, p.unexpected("':'")
		}
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		b.Put(k, item)
	}
	return b.Map(), nil
}

func (p *parser) string() (Value, error) {
	start, escaped := p.at, false
	for i := start + 1; i < len(p.text); i++ {
		switch c := p.text[i]; {
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			p.at = i
			return nil, fmt.Errorf("a string holds the control character %q, which JSON needs escaped", c)
		case c == '"':
			text := p.text[start+1 : i]
			if escaped {
				var plain string
				if err := json.Unmarshal([]byte(p.text[start:i+1]), &plain); err != nil {
					return nil, err
				}
				text = plain
			}
			p.at = i + 1
			return MarkedStr(text, p.mark), nil
		}
	}
	return nil, errors.New("this string has no closing quote")
}

func (p *parser) number() (Value, error) {
	rest := p.text[p.at:]
	text := rest[:len(rest)-len(strings.TrimLeft(rest, "+-.0123456789eE"))]
	if len(text) > maxDigits {
		return nil, fmt.Errorf("a number has more than %d digits", maxDigits)
	}
	if !json.Valid([]byte(text)) {
		return nil, fmt.Errorf("%s is not a JSON number", text)
	}
	p.at += len(text)
	if strings.ContainsAny(text, ".eE") {
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinity, as in Python
		return Float(f), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n), nil
	}
	n, _ := new(big.Int).SetString(text, 10)
	return BigInt{n}, nil
}
