package saltyaml

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lazy"
)

// blockHeader matches from the start of a block scalar to its first text, and
// captures its indicators and that text's indentation.
var blockHeader = lazy.Regexp(`^(?:[!&]\S*|\s|#.*\n)*[|>]([-+0-9]*).*\n(?: *\r?\n)*( *)`)

// compiler turns what yaml.v3 parsed into nodes.
type compiler struct {
	swapped
	anchors map[*yaml.Node]*node // nil while the anchored node is being compiled
	values  int                  // so far, with aliases expanded
	starts  []int                // of each line, once a block scalar has needed them
}

func compileYAML(skeleton string) (*node, error) {
	c := compiler{swapped: swap(strings.TrimPrefix(skeleton, "\ufeff")), anchors: map[*yaml.Node]*node{}}
	root, err := decode(c.text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return constant(1, nil), nil
	}
	return c.compile(root, false)
}

func (c *compiler) compile(y *yaml.Node, inFlow bool) (n *node, err error) {
	if y.Anchor != "" {
		c.anchors[y] = nil
	}
	c.values++
	switch y.Kind {
	case yaml.AliasNode:
		n, err = c.alias(y)
	case yaml.ScalarNode:
		n, err = c.scalar(y, inFlow)
	default:
		n, err = c.collection(y)
	}
	if err == nil && c.values > MaxValues {
		err = tooManyValues(y.Line)
	}
	if y.Anchor != "" {
		c.anchors[y] = n
	}
	return n, err
}

func (c *compiler) alias(y *yaml.Node) (*node, error) {
	target := c.anchors[y.Alias]
	if target == nil {
		return nil, faultf(y.Line, "the alias *%s is inside what it repeats", y.Value)
	}
	c.values += target.values - 1
	n := *target
	n.line = y.Line
	return &n, nil
}

func (c *compiler) collection(y *yaml.Node) (*node, error) {
	n := &node{kind: listNode, line: y.Line, items: make([]*node, 0, len(y.Content))}
	known := y.Tag == "!!seq"
	if y.Kind == yaml.MappingNode {
		n.kind, known = mapNode, y.Tag == "!!map" || y.Tag == "!!omap"
	}
	if !known {
		return nil, faultf(y.Line, "the tag %s is not supported on a list or map like this", y.Tag)
	}
	for i, child := range y.Content {
		afterKey := n.kind == mapNode && i%2 == 1 && child.Line == y.Content[i-1].Line
		if y.Style&yaml.FlowStyle == 0 && !afterKey && child.Style == 0 && mimicsSyntax(child.Value) {
			return nil, &fault{child.Line, noBreakCause}
		}
		item, err := c.compile(child, y.Style&yaml.FlowStyle != 0)
		if err != nil {
			return nil, err
		}
		switch {
		case n.kind == listNode:
		case i%2 == 0 && item.kind != scalarNode:
			return nil, faultf(child.Line, "a list or map cannot be a key; was {{ ... }} left unrendered?")
		case i%2 == 1 && y.Content[i-1].Tag == "!!merge":
			n.items = n.items[:len(n.items)-1]
			if err := n.merge(item); err != nil {
				return nil, err
			}
			continue
		}
		n.items = append(n.items, item)
	}
	return n, n.finish()
}

// merge records the value of a << key.
func (n *node) merge(from *node) error {
	maps := []*node{from}
	if from.kind == listNode {
		maps = from.items
	}
	for _, m := range slices.Backward(maps) {
		if m.kind != mapNode {
			return faultf(m.line, "<< merges a map or a list of maps, and this is neither")
		}
		n.merges = append(n.merges, m)
	}
	return nil
}

func (c *compiler) scalar(y *yaml.Node, inFlow bool) (*node, error) {
	s := &scalar{}
	if y.Style&yaml.TaggedStyle != 0 {
		s.tag = y.Tag
	}
	switch {
	case y.Style&yaml.DoubleQuotedStyle != 0:
		s.style = doubleQuoted
	case y.Style&yaml.SingleQuotedStyle != 0:
		s.style = singleQuoted
	case y.Style&yaml.LiteralStyle != 0:
		s.style = literal
	case y.Style&yaml.FoldedStyle != 0:
		s.style = folded
	case inFlow && strings.HasSuffix(y.Value, ":"):
		return nil, faultf(y.Line, "a colon between brackets needs a space after it")
	}
	s.parts = c.restore(y.Value, s.style == doubleQuoted)
	if s.isBlock() && s.hasHoles() {
		c.measureBlock(y, s)
	}
	n := &node{line: y.Line, scalar: s}
	return n, n.finish()
}

// measureBlock finds a block scalar's indentation and chomping, which yaml.v3
// applies and does not report.
func (c *compiler) measureBlock(y *yaml.Node, s *scalar) {
	if c.starts == nil {
		at := 0
		for line := range lines(c.text, yamlBreaks) {
			c.starts = append(c.starts, at)
			at += len(line)
		}
	}
	rest, column := c.text[c.starts[y.Line-1]:], y.Column
	for i := range rest {
		if column--; column == 0 {
			rest = rest[i:]
			break
		}
	}
	header := blockHeader().FindStringSubmatch(rest)
	if header == nil {
		return
	}
	s.chomp = strings.Trim(header[1], "0123456789")
	blank := y.Value[:len(y.Value)-len(strings.TrimLeft(y.Value, " \n"))]
	kept := len(blank) - strings.LastIndexByte(blank, '\n') - 1
	s.indent = max(len(header[2])-kept, 0)
}
