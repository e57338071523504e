package saltyaml

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// jsonWord matches a string, or a run of anything but punctuation and space.
var jsonWord = lazy.Regexp(`"(?:[^"\\]|\\.)*"?|[^\s",:\[\]{}]+`)

// jsonCompiler turns the tokens of valid JSON into nodes.
type jsonCompiler struct {
	swapped
	bare    map[int]bool // the holes that stand outside quotes
	decoder *json.Decoder
	// line is the line at the offset seen.
	line, seen int
}

func compileJSON(skeleton string) (*node, error) {
	c := jsonCompiler{bare: map[int]bool{}, line: 1}
	c.swapped = swap(c.quoteBareHoles(strings.TrimPrefix(skeleton, "\ufeff")))
	if _, err := value.ParseJSON(c.text, 0); err != nil {
		if e, ok := errors.AsType[*value.SyntaxError](err); ok {
			return nil, &fault{e.Line, strings.ReplaceAll(e.Cause, `'\ufdd0'`, "text")}
		}
		return nil, err
	}
	c.decoder = json.NewDecoder(strings.NewReader(c.text))
	c.decoder.UseNumber()
	return c.compile()
}

// quoteBareHoles makes a string of each word with a gap in it. Such a word is
// later typed as an unquoted YAML scalar is.
func (c *jsonCompiler) quoteBareHoles(skeleton string) string {
	if strings.IndexByte(skeleton, gap) < 0 {
		return skeleton
	}
	holes := 0
	return jsonWord().ReplaceAllStringFunc(skeleton, func(word string) string {
		gaps := strings.Count(word, string(gap))
		holes += gaps
		if gaps == 0 || word[0] == '"' {
			return word
		}
		c.bare[holes-1] = true
		return `"` + strings.ReplaceAll(word, `\`, `\\`) + `"`
	})
}

func (c *jsonCompiler) compile() (*node, error) {
	token, err := c.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := int(c.decoder.InputOffset())
	c.line += strings.Count(c.text[c.seen:end], "\n")
	c.seen = end
	switch token := token.(type) {
	case json.Delim:
		return c.collection(token)
	case string:
		s := &scalar{parts: c.restore(token, true), style: doubleQuoted}
		for _, p := range s.parts {
			if p.text == "" && c.bare[p.hole] {
				s.style = plain
			}
		}
		n := &node{line: c.line, scalar: s}
		return n, n.finish()
	case json.Number:
		v, err := value.ParseJSON(token.String(), 0)
		return constant(c.line, v), err
	case bool:
		return constant(c.line, value.Bool(token)), nil
	}
	return constant(c.line, nil), nil
}

func (c *jsonCompiler) collection(opening json.Delim) (*node, error) {
	n := &node{kind: listNode, line: c.line}
	for c.decoder.More() {
		item, err := c.compile()
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	if _, err := c.decoder.Token(); err != nil {
		return nil, err
	}
	if opening == '{' {
		n.kind, n.items = mapNode, lastWins(n.items)
	}
	return n, n.finish()
}

// lastWins lets the author repeat a key, as Python does. A key with a hole in
// it is left for the filler, which refuses to let it replace another.
func lastWins(items []*node) []*node {
	kept := items[:0]
	places := map[value.Value]int{}
	for i := 0; i < len(items); i += 2 {
		k, v := items[i], items[i+1]
		if place, ok := places[k.value]; ok && k.fixed {
			kept[place], kept[place+1] = k, v
			continue
		}
		places[k.value] = len(kept)
		kept = append(kept, k, v)
	}
	return kept
}
